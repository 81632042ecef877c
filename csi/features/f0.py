"""Fundamental frequency in Hz, 0 where unvoiced: by Praat's autocorrelation method, or of the lead singer alone.

Value `i` describes the moment `(i + 0.5) * STEP` seconds, so that five values lie within each stored CQT frame.
"""

import numpy as np

from csi.features import autocorrelation
from csi.features.layout import F0_PER_FRAME, FRAME_SECONDS
from csi.settings import imported

STEP = FRAME_SECONDS / F0_PER_FRAME


def fast(samples: np.ndarray, rate: float, frames: int) -> np.ndarray:
    """Analyse only the moments of the grid, at a low sample rate."""
    import soxr

    # The frames are centred in the sound, so they fall on the grid when the sound is a whole number of steps.
    length = round(frames * FRAME_SECONDS * autocorrelation.RATE)
    low = soxr.resample(samples, rate, autocorrelation.RATE)[:length]
    return autocorrelation.pitch(np.pad(low, (0, length - len(low))), STEP).astype(np.float16)


def voice(samples: np.ndarray, rate: float, frames: int) -> np.ndarray:
    """The pitch that the shipped transcriber hears sung. In a mix, the other methods often follow the bass."""
    return imported("csi.singing.lead:f0")(samples, rate, frames)


def reference(samples: np.ndarray, rate: float, frames: int) -> np.ndarray:
    """Praat at its defaults, which analyse every 10 ms."""
    import parselmouth

    pitch = parselmouth.Sound(samples, rate).to_pitch()
    # The nearest of Praat's frames: interpolating would invent pitches between voiced and unvoiced ones.
    times = (np.arange(frames * F0_PER_FRAME) + 0.5) * STEP
    nearest = np.rint((times - pitch.xs()[0]) / pitch.dt).astype(int)
    return pitch.selected_array["frequency"].take(nearest, mode="clip").astype(np.float16)
