"""Whether a track is one voice or instrument alone, from its stored CQT."""

import numpy as np

from csi.features.chroma import is_chroma
from csi.features.layout import BINS

RUMBLE = 12  # bins under C2, which may hold a microphone's
HARMONICS = 0, 12, 19, 24, 28, 31, 34, 36  # semitones above a note
LOWEST_VOICE = 15  # bin: 78 Hz
ONE_VOICE = 0.93  # the share of power in one note's harmonics that one in a hundred rendered songs reaches
ACCOMPANIED = 0.82  # nine in ten rendered songs stay under it, as do 75 of 81 real songs and 8 of 655 solo clips


def one_note_share(cqt: np.ndarray) -> float:
    """How much of a typical loud frame's power the harmonics of a single note hold, each with its two neighbours."""
    power = np.square(cqt.astype(np.float32))
    power[:, :RUMBLE] = 0
    totals = power.sum(1)
    loud = totals >= max(np.median(totals), 1e-12)
    if is_chroma(cqt) or not loud.any():
        return 0.0
    combs = np.zeros((BINS, BINS + HARMONICS[-1] + 1), np.float32)
    for note in range(LOWEST_VOICE, BINS):
        combs[note, note + np.add.outer(HARMONICS, [-1, 0, 1])] = 1
    return float(np.median((power[loud] @ combs[:, :BINS].T).max(1) / totals[loud]))
