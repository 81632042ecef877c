"""The CQT that CLEWS reads: nnAudio's at 16 kHz, with a hop of 20 ms, averaged over five hops."""

import functools
from typing import Any

import numpy as np

from csi.features.layout import BINS

HOP, POOLED_HOPS = 320, 5
CHUNK = 3_000  # hops in one convolution: a minute


@functools.cache
def _transform(rate: int) -> Any:
    from nnAudio.features import CQT1992v2

    return CQT1992v2(rate, HOP, n_bins=BINS, center=False, verbose=False)


def cqt16k(samples: np.ndarray, rate: int) -> np.ndarray:
    """(frames, 84) magnitudes, scaled to a maximum of 1. The track is mirrored at its ends, as nnAudio would do."""
    import torch

    device = "cuda" if torch.cuda.is_available() else "cpu"
    transform = _transform(rate).to(device)
    padded = torch.from_numpy(np.pad(samples, transform.kernel_width // 2, "reflect"))
    span = (CHUNK - 1) * HOP + transform.kernel_width
    pieces = (padded[start : start + span] for start in range(0, len(samples) + 1, CHUNK * HOP))
    magnitude = torch.cat([transform(piece.to(device))[0].cpu() for piece in pieces], 1)
    pooled = torch.nn.functional.avg_pool1d(magnitude, POOLED_HOPS).T.contiguous().numpy()
    return pooled / max(pooled.max(), 1e-30)
