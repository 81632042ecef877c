"""A sound's level, and whether it is silent. Tones tell a faint recording from dither and hiss."""

from collections.abc import Callable, Iterable

import numpy as np

FAINT = 1e-4  # a spread of -80 dBFS, above the dither of 16 bits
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


def level_of(read: Callable[[], Iterable[np.ndarray]], rate: int) -> tuple[float, float]:
    """The mean and spread of the blocks that `read` gives. A silent clip, faint and with no tones, has no spread."""
    sums = [(len(block), block.sum(dtype=float), np.square(block, dtype=float).sum()) for block in read()]
    count, total, squares = np.sum(sums, 0)
    mean = total / max(1, count)
    spread = np.sqrt(max(0, squares / max(1, count) - mean**2))
    if spread < FAINT and not holds_tones((block, rate) for block in read()):
        spread = 0
    return float(mean), float(spread)


def standardised(samples: np.ndarray, mean: float, spread: float) -> np.ndarray:
    """Each clip is standardised alone, whatever it is batched with."""
    return (samples - mean) / spread if spread else np.zeros_like(samples)
