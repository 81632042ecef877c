"""Chroma: how strong each of the 12 pitch classes is, from C, in each frame.

A data set that has only chroma stores it in place of the CQT, repeated in every octave. Folding the octaves gives it
back, and since no recording's CQT repeats exactly, it can be told from one.
"""

import numpy as np

from csi.features.layout import BINS

CLASSES = 12
OCTAVES = BINS // CLASSES
POOL = 2  # stored frames in one of the 0.464 s on which Qmax works
LEVELS = 255  # so that a frame is 12 bytes, and distances between frames are exact
SILENCE = 1e-3  # of the track's maximum: -60 dB

# The steps of the harmonic pitch class profile (HPCP; Gómez, 2006).
LOWEST_BIN = 4  # E1, the first note above 40 Hz
ENVELOPE_BINS, ENVELOPE_FLOOR = 12, 0.03  # an octave to either side; 30 dB below the frame's maximum
HARMONICS, DECAY = 8, 0.6


def in_every_octave(chroma: np.ndarray) -> np.ndarray:
    """(frames, 12) -> (frames, 84)."""
    return np.tile(chroma, OCTAVES)


def is_chroma(stored: np.ndarray) -> bool:
    """Silence, or a level that is the same in all bins, repeats too, but says nothing of pitch classes."""
    return np.array_equal(stored[:, CLASSES:], stored[:, :-CLASSES]) and bool((stored != stored[:, :1]).any())


def _whitened_peaks(cqt: np.ndarray) -> np.ndarray:
    """The energy of each local maximum, against that of the bins around it, so that timbre and mix count for less."""
    beside = np.pad(cqt, ((0, 0), (1, 1)))
    is_peak = (cqt > beside[:, :-2]) & (cqt >= beside[:, 2:]) & (np.arange(BINS) >= LOWEST_BIN)
    weights = (1 - np.abs(np.arange(BINS)[:, None] - np.arange(BINS)) / (ENVELOPE_BINS + 1)).clip(0)
    energy = np.square(cqt)
    envelope = energy @ (weights / weights.sum(0)) + ENVELOPE_FLOOR**2 * energy.max(1, keepdims=True)
    return np.divide(energy, envelope, out=np.zeros_like(energy), where=is_peak)


def _fundamentals() -> np.ndarray:
    """(84, 12): a peak counts for its own pitch class, and less for each note of which it could be a harmonic."""
    bins, shares = np.arange(BINS), np.zeros((BINS, CLASSES))
    for harmonic in range(1, HARMONICS + 1):
        shares[bins, (bins - round(CLASSES * np.log2(harmonic))) % CLASSES] += DECAY ** (harmonic - 1)
    return shares


def _to_maximum(frames: np.ndarray) -> np.ndarray:
    return frames / frames.max(1, keepdims=True).clip(1e-12)


def chroma_frames(stored: np.ndarray) -> np.ndarray:
    """(frames of 0.464 s, 12) uint8, each with a maximum of `LEVELS`. Stored chroma is only averaged and scaled.

    Silent frames are left out, since they would match each other. If none is left, there is one row of zeros.
    """
    cqt = stored[: len(stored) // POOL * POOL].astype(np.float64)
    sounding = cqt.reshape(-1, POOL * BINS).max(1) > SILENCE * cqt.max(initial=0)
    profile = cqt[:, :CLASSES] if is_chroma(stored) else _to_maximum(_whitened_peaks(cqt) @ _fundamentals())
    frames = _to_maximum(profile.reshape(-1, POOL, CLASSES).mean(1)[sounding])
    return np.rint(LEVELS * frames).astype(np.uint8) if len(frames) else np.zeros((1, CLASSES), np.uint8)


def chroma_of(cqt: np.ndarray) -> np.ndarray:
    """The CQT's peaks, folded into pitch classes. Each frame has zero mean and a length of 127."""
    root = np.sqrt(cqt.astype(np.float32))
    peaks = (2 * root - np.roll(root, 1, 1) - np.roll(root, -1, 1)).clip(0)
    peaks[:, [0, -1]] = 0
    classes = peaks.reshape(len(root), -1, CLASSES).sum(1)
    classes -= classes.mean(1, keepdims=True)
    return np.rint(127 * classes / (np.linalg.norm(classes, axis=1, keepdims=True) + 1e-6)).astype(np.int8)
