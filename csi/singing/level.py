"""A clip's level. Each clip is standardised alone, whatever it is batched with."""

from collections.abc import Callable, Iterable

import numpy as np

from csi.audio.tones import holds_tones

FAINT = 1e-4  # a spread of -80 dBFS, above the dither of 16 bits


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
    return (samples - mean) / spread if spread else np.zeros_like(samples)
