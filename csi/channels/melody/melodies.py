"""A track's melodies: one line of notes for each part of a MIDI file, or a single line for a solo recording.

They are kept as one array of `MELODY_NOTE`, part after part and in the order of time. Times are seconds.
"""

import numpy as np

from csi.notes import Notes
from csi.notes.parts import LEGATO

MELODY_NOTE = np.dtype([("onset", "<f4"), ("offset", "<f4"), ("pitch", "<f2"), ("part", "<u2")])
TOGETHER = 0.06  # seconds within which notes are one chord, or a grace note and its note
FEWEST_NOTES, FEWEST_PITCHES = 6, 2  # of a part that has a tune
LONGEST_SLOT = 2.0  # seconds; people cut long notes and rests short


def _top_line(part: Notes) -> Notes:
    """The highest note of each chord, unless a higher one is held right through its beginning."""
    chords = np.cumsum(np.diff(part["onset"], prepend=-np.inf) >= TOGETHER)
    order = np.lexsort((part["pitch"], chords))
    tops = part[order[np.diff(chords, append=chords[-1] + 1) > 0]]
    kept, held_pitch, held_until = [], -1, -1.0
    for number, (onset, offset, pitch) in enumerate(tops[["onset", "offset", "pitch"]].tolist()):
        if pitch >= held_pitch or held_until < onset + max(LEGATO, (offset - onset) / 2):
            kept.append(number)
            held_pitch, held_until = pitch, offset
    return tops[kept]


def as_melody(onsets: np.ndarray, offsets: np.ndarray, pitches: np.ndarray, part: int = 0) -> np.ndarray:
    """Empty if these notes are too few or too alike to be a tune."""
    line = np.zeros(len(onsets), MELODY_NOTE)
    line["onset"], line["pitch"], line["part"] = onsets, pitches, part
    line["offset"] = np.minimum(offsets, np.append(onsets[1:], np.inf))
    return line if len(line) >= FEWEST_NOTES and len(np.unique(np.rint(pitches))) >= FEWEST_PITCHES else line[:0]


def melodies_of(notes: Notes) -> np.ndarray:
    """Of every part but the drums."""
    pitched, lines = notes[~notes["drum"]], [np.zeros(0, MELODY_NOTE)]
    for part in np.unique(pitched["part"]):
        top = _top_line(pitched[pitched["part"] == part])
        lines.append(as_melody(top["onset"], top["offset"], top["pitch"], part))
    return np.concatenate(lines)


def lines_of(melodies: np.ndarray) -> list[slice]:
    """Where each part's notes lie."""
    edges = np.flatnonzero(np.diff(melodies["part"].astype(int), prepend=-1, append=-1)).tolist()
    return list(map(slice, edges[:-1], edges[1:]))


def slots_of(line: np.ndarray) -> np.ndarray:
    """The seconds from each note to the next, as a singer would take them. The last note has its own length."""
    return np.diff(line["onset"], append=line["offset"][-1]).clip(TOGETHER, LONGEST_SLOT)
