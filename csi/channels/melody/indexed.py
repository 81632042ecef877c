"""What a library keeps of a track's melodies, and how it gets that from a MIDI file or a solo recording."""

from typing import NamedTuple

import numpy as np

from csi.channels.melody.contours import contour_in
from csi.channels.melody.melodies import lines_of, melodies_of, slots_of
from csi.channels.melody.solos import solo_melody
from csi.channels.melody.windows import melody_windows
from csi.corpus.tracks import Track
from csi.models.contour import load_encoder
from csi.notes import is_midi, read_parts

# A note as it is aligned: its seconds until the next, and whether it ends its line.
STEP = np.dtype([("pitch", "<f2"), ("slot", "<f2"), ("last", "?")])
# A window's middle note, the seconds of the window before that note, and its seconds in all.
WINDOW = np.dtype([("note", "<u4"), ("before", "<f2"), ("length", "<f2")])


class Melodies(NamedTuple):
    """For showing a match."""

    notes: np.ndarray  # of `MELODY_NOTE`, in seconds from the track's start
    names: list[str]  # of a score's parts; a recording has none


class Searchable(NamedTuple):
    """For finding one. A search holds these of all tracks in memory."""

    steps: np.ndarray  # of `STEP`, one for each note
    windows: np.ndarray  # of `WINDOW`
    codes: np.ndarray  # one for each window


def searchable(notes: np.ndarray, encoder: str) -> Searchable:
    steps = np.zeros(len(notes), STEP)
    steps["pitch"] = notes["pitch"]
    for line in lines_of(notes):
        steps["slot"][line], steps["last"][line.stop - 1] = slots_of(notes[line]), True
    shapes, starts, lengths = melody_windows(notes)
    edges, lasts = np.append(0, steps["slot"].cumsum(dtype=float)), np.flatnonzero(steps["last"])
    middles = np.minimum(np.searchsorted(edges, edges[starts] + lengths / 2), lasts[np.searchsorted(lasts, starts)])
    windows = np.zeros(len(starts), WINDOW)
    windows["note"], windows["before"], windows["length"] = middles, edges[middles] - edges[starts], lengths
    return Searchable(steps, windows, load_encoder(encoder).codes(shapes))


def read_melodies(track: Track, encoder: str) -> tuple[Melodies, Searchable]:
    """Raises `UnusableAudio`."""
    assert track.path
    if is_midi(track.path):
        notes, names = read_parts(track.path, track.start, track.end)
        found = Melodies(melodies_of(notes), names)
    else:
        found = Melodies(solo_melody(contour_in(track.path, track.start, track.end)), [])
    return found, searchable(found.notes, encoder)
