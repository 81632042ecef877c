"""Short stretches of a melody or a hum, in a form that has no key and no tempo: `POINTS` pitches around their mean."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from csi.channels.melody.melodies import lines_of, slots_of

POINTS = 48
NOTES = 9  # a melody's window spans so many notes, within the next two limits
SHORTEST, LONGEST = 2.8, 6.0  # seconds
APART = 0.2  # of a window's length, between the starts of two windows
REPEAT = 14  # notes; a passage that begins with the same ones as an earlier passage gets no window of its own
OVERHANG = 0.35  # of a window's length, by which it may reach past a hum's ends
WIDEST = 12  # semitones from a window's mean


class Windows(NamedTuple):
    shapes: np.ndarray  # (windows, POINTS)
    starts: np.ndarray  # a melody's are notes, and a hum's are seconds
    lengths: np.ndarray  # seconds


def centred(pitches: np.ndarray, heard: np.ndarray | bool = True) -> np.ndarray:
    """A window is flat where it is not `heard`, as beyond a hum's end."""
    shapes = (pitches - pitches.mean(1, keepdims=True, where=heard)) * heard
    return shapes.clip(-WIDEST, WIDEST).astype(np.float32)


def moments(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """(windows, POINTS) seconds."""
    return starts[:, None] + lengths[:, None] * (np.arange(POINTS) + 0.5) / POINTS


def window_lengths(edges: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Of windows that begin at these notes of a line. `edges` are the times of its notes and of its end."""
    spans = edges[np.minimum(starts + NOTES, len(edges) - 1)] - edges[starts]
    return spans.clip(SHORTEST, LONGEST)


def _passages(line: np.ndarray) -> np.ndarray:
    """For each note, a number that stands for the intervals and the rhythm that follow it."""
    steps = np.rint(np.diff(line["pitch"].astype(float), append=0)) * 64 + np.rint(3 * np.log2(slots_of(line)))
    ahead = sliding_window_view(np.pad(steps, (0, REPEAT - 1)), REPEAT)
    return ahead.astype(np.int64) @ (np.int64(1_000_003) ** np.arange(REPEAT))


def melody_windows(melodies: np.ndarray) -> Windows:
    found, seen = [Windows(np.zeros((0, POINTS), np.float32), np.zeros(0, int), np.zeros(0))], set()
    for place in lines_of(melodies):
        line = melodies[place]
        edges = np.append(0, slots_of(line).cumsum())
        lengths = window_lengths(edges, np.arange(len(line)))
        starts, free_from = [], 0.0
        for note, (passage, time, length) in enumerate(zip(_passages(line).tolist(), edges, lengths, strict=False)):
            if passage not in seen and time >= free_from and (not note or time + 0.8 * length <= edges[-1]):
                starts.append(note)
                free_from = time + APART * length
            seen.add(passage)
        notes = np.searchsorted(edges[:-1], moments(edges[starts], lengths[starts]), "right") - 1
        shapes = centred(line["pitch"][notes].astype(np.float32))
        found.append(Windows(shapes, place.start + np.array(starts, int), lengths[starts]))
    every = Windows(*map(np.concatenate, zip(*found, strict=True)))
    moves = np.ptp(every.shapes, axis=1) > 0.7  # one repeated note is no tune
    return Windows(*(each[moves] for each in every))
