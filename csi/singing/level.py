"""A clip's level. Each clip is standardised alone, whatever it is batched with."""

from collections.abc import Iterable

import numpy as np

QUIET = 1e-4  # a frame under -80 dBFS is silent, however far standardising has raised it


def level_of(blocks: Iterable[np.ndarray]) -> tuple[float, float]:
    """The mean and spread by which a clip is standardised."""
    count, total, squares = np.sum([(len(b), b.sum(dtype=float), np.square(b, dtype=float).sum()) for b in blocks], 0)
    mean = total / max(1, count)
    return float(mean), float(np.sqrt(max(QUIET**2, squares / max(1, count) - mean**2)))
