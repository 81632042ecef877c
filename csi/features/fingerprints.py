"""What a library keeps of a recording's own sound. It comes from the CQT alone, whatever the model.

Its bits tell one recording from every other, as in Haitsma and Kalker's audio fingerprint (ISMIR 2002): each is the
sign of a change of level in both time and frequency, which a codec, a filter or hiss seldom turns. Its chroma tells key
and tempo, which a model is trained to ignore.
"""

from typing import NamedTuple

import numpy as np

from csi.features.chroma import CLASSES, is_chroma
from csi.features.layout import BINS

LOWEST, BITS = 12, 64  # bins from C2, one bit each
APART = 2  # frames, and bins, between the levels that are compared
SPAN = APART + 2  # frames of the CQT that decide one frame's bits
HARMONICS = 0, 12, 19, 24, 28, 31, 34, 36  # semitones above a note
LOWEST_VOICE = 15  # bin: 78 Hz
ONE_VOICE = 0.93  # the share of power in one note's harmonics that one in a hundred rendered songs reaches
ACCOMPANIED = 0.82  # nine in ten rendered songs stay under it, as do 75 of 81 real songs and 8 of 655 solo clips


class Fingerprint(NamedTuple):
    bits: np.ndarray  # (frames - `SPAN` + 1,) uint64; 0 where nothing changes
    chroma: np.ndarray  # (frames, 12) int8
    solo: bool  # one voice or instrument, with no accompaniment


def bits_of(cqt: np.ndarray) -> np.ndarray:
    if is_chroma(cqt) or len(cqt) < SPAN:
        return np.zeros(0, "<u8")
    heard = cqt[:, LOWEST - APART : LOWEST + BITS].astype(np.float32)
    level = np.log(heard[1:] + heard[:-1] + 1e-4)  # two frames, since a copy's may fall between the original's
    change = level[APART:] - level[:-APART]
    return np.packbits((change[:, APART:] > change[:, :-APART]).ravel()).view("<u8")


def chroma_of(cqt: np.ndarray) -> np.ndarray:
    """The CQT's peaks, folded into pitch classes. Each frame has zero mean and a length of 127."""
    root = np.sqrt(cqt.astype(np.float32))
    peaks = (2 * root - np.roll(root, 1, 1) - np.roll(root, -1, 1)).clip(0)
    peaks[:, [0, -1]] = 0
    classes = peaks.reshape(len(root), -1, CLASSES).sum(1)
    classes -= classes.mean(1, keepdims=True)
    return np.rint(127 * classes / (np.linalg.norm(classes, axis=1, keepdims=True) + 1e-6)).astype(np.int8)


def one_note_share(cqt: np.ndarray) -> float:
    """How much of a typical loud frame's power the harmonics of a single note hold, each with its two neighbours."""
    power = np.square(cqt.astype(np.float32))
    power[:, :LOWEST] = 0  # a microphone's rumble
    totals = power.sum(1)
    loud = totals >= max(np.median(totals), 1e-12)
    if is_chroma(cqt) or not loud.any():
        return 0.0
    combs = np.zeros((BINS, BINS + HARMONICS[-1] + 1), np.float32)
    for note in range(LOWEST_VOICE, BINS):
        combs[note, note + np.add.outer(HARMONICS, [-1, 0, 1])] = 1
    return float(np.median((power[loud] @ combs[:, :BINS].T).max(1) / totals[loud]))


def fingerprint_of(cqt: np.ndarray) -> Fingerprint:
    if not len(cqt):
        return Fingerprint(np.zeros(0, "<u8"), np.zeros((0, CLASSES), np.int8), False)
    return Fingerprint(bits_of(cqt), chroma_of(cqt), one_note_share(cqt) >= ONE_VOICE)
