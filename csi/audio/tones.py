"""Whether a sound holds tones, at whatever level. This tells a faint recording from dither and hiss."""

from collections.abc import Iterable

import numpy as np

FRAME_SECONDS = 0.1  # so a bin is 10 Hz wide
LOWEST, HIGHEST = 3, 259  # bins in which tones are sought
BAND = 32  # bins
PEAK = 20  # times its band's median power, which noise hardly ever reaches
TONAL = 0.05  # the least share of the power that lies in peaks


def holds_tones(blocks: Iterable[tuple[np.ndarray, int]]) -> bool:
    """From pieces of mono samples, each with its rate."""
    in_peaks = total = 0.0
    for samples, rate in blocks:
        size = max(round(FRAME_SECONDS * rate), 2 * HIGHEST)
        frames = samples[: len(samples) // size * size].reshape(-1, size).astype(float)
        frames -= frames.mean(1, keepdims=True)
        power = np.abs(np.fft.rfft(frames * np.hanning(size))) ** 2
        bands = power[:, LOWEST:HIGHEST].reshape(-1, BAND)
        in_peaks += bands[bands > PEAK * np.median(bands, 1, keepdims=True)].sum()
        total += power.sum()
    return bool(in_peaks > TONAL * total)
