"""What a library keeps of a track's melodies, and how it gets that from a MIDI file or a solo recording."""

from typing import NamedTuple

import numpy as np

from csi.channels.melody.contours import contour_in
from csi.channels.melody.melodies import MELODY_NOTE, lines_of, melodies_of, slots_of
from csi.channels.melody.solos import solo_melody
from csi.channels.melody.windows import melody_windows
from csi.corpus.tracks import Track
from csi.models.contour import BITS, Encoder
from csi.notes import is_midi, read_parts

# A note as it is aligned: its seconds until the next, and whether it ends its line.
STEP = np.dtype([("pitch", "<f2"), ("slot", "<f2"), ("last", "?")])
# A window's middle note, the seconds of the window before that note, and its seconds in all.
WINDOW = np.dtype([("note", "<u4"), ("before", "<f2"), ("length", "<f2")])
ARRAYS = MELODY_NOTE, STEP, WINDOW, np.dtype((np.uint8, BITS // 8))  # of `Melodies`


class Melodies(NamedTuple):
    """The notes and names show a match. A search holds the rest in memory, for all tracks."""

    notes: np.ndarray  # in seconds from the track's start
    steps: np.ndarray  # one for each note
    windows: np.ndarray
    codes: np.ndarray  # one for each window
    names: list[str]  # of a MIDI file's parts; a recording has none


def melodies_from(notes: np.ndarray, names: list[str], encoder: Encoder) -> Melodies:
    steps = np.zeros(len(notes), STEP)
    steps["pitch"] = notes["pitch"]
    for line in lines_of(notes):
        steps["slot"][line], steps["last"][line.stop - 1] = slots_of(notes[line]), True
    shapes, starts, lengths = melody_windows(notes)
    edges, lasts = np.append(0, steps["slot"].cumsum(dtype=float)), np.flatnonzero(steps["last"])
    middles = np.minimum(np.searchsorted(edges, edges[starts] + lengths / 2), lasts[np.searchsorted(lasts, starts)])
    windows = np.zeros(len(starts), WINDOW)
    windows["note"], windows["before"], windows["length"] = middles, edges[middles] - edges[starts], lengths
    return Melodies(notes, steps, windows, encoder.codes(shapes), names)


def read_melodies(track: Track, encoder: Encoder) -> Melodies:
    """Raises `UnusableAudio`."""
    assert track.path
    if not is_midi(track.path):
        return melodies_from(solo_melody(contour_in(track.path, track.start, track.end)), [], encoder)
    notes, names = read_parts(track.path, track.start, track.end)
    return melodies_from(melodies_of(notes), names, encoder)
