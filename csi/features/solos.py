"""Whether a track is one voice or instrument alone, from its stored CQT."""

import numpy as np

from csi.features.chroma import is_chroma
from csi.features.layout import BINS

RUMBLE = 12  # bins under C2, which may hold a microphone's
HARMONICS = 0, 12, 19, 24, 28, 31, 34, 36  # semitones above a note
LOWEST_VOICE = 15  # bin: 78 Hz
ONE_VOICE = 0.93  # the share of power in one note's harmonics that one in a hundred rendered songs reaches
ACCOMPANIED = 0.82  # nine in ten rendered songs stay under it, as do 75 of 81 real songs and 8 of 655 solo clips
OTHER_NOTES = 0.004  # the share of power in other notes that one in a hundred rendered songs stays under
PEAK = 3  # a note has so many times the power of the bins two semitones from it


def _shares(cqt: np.ndarray) -> tuple[float, float]:
    """Of a typical loud frame's power: one note's harmonics, each with its two neighbours; and other notes."""
    power = np.square(cqt.astype(np.float32))
    power[:, :RUMBLE] = 0
    totals = power.sum(1)
    loud = totals >= max(np.median(totals), 1e-12)
    if is_chroma(cqt) or not loud.any():
        return 0.0, 1.0
    shares = power[loud] / totals[loud, None]
    combs = np.zeros((BINS, BINS + HARMONICS[-1] + 1), np.float32)
    for note in range(LOWEST_VOICE, BINS):
        combs[note, note + np.add.outer(HARMONICS, [-1, 0, 1])] = 1
    held = shares @ combs[:, :BINS].T
    notes = held.argmax(1)
    elsewhere = (combs[notes, :BINS] == 0) & (np.abs(np.arange(BINS) - notes[:, None]) > 2)
    peaks = shares > PEAK * np.maximum(np.roll(shares, 2, 1), np.roll(shares, -2, 1))
    return float(np.median(held.max(1))), float(np.median((shares * (peaks & elsewhere)).sum(1)))


def one_note_share(cqt: np.ndarray) -> float:
    return _shares(cqt)[0]


def sounds_solo(cqt: np.ndarray, is_midi: bool = False) -> bool:
    """A voice that slides or breathes spills power around its harmonics, but adds no other notes, as a band does.

    A MIDI file's notes ring into each other.
    """
    one_note, others = _shares(cqt)
    return one_note >= ONE_VOICE or (one_note >= ACCOMPANIED and (is_midi or others <= OTHER_NOTES))
