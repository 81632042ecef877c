"""Whitening and cohort weighting: a segment gets little credit for what many songs have in common.

Two twelve-bar blues, or two vamps on one chord, are close without being one song. So segments are whitened, and each is
then shortened by how near it lies to a cohort of segments from other songs. Products of such rows are weighted cosines.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from csi.models.model import Whitening

SIZE = 256  # directions kept; the rest hold under 1% of the variance
SHRINKAGE = 0.01  # of the largest variance, added to each
NEAREST = 10
POWER = 0.75
EVERY, FROM_A_SONG = 3, 6  # neighbouring segments overlap, so the cohort takes only some, and about so many


def _spaced(rows: Tensor) -> Tensor:
    return rows[min(1, len(rows) - 1) :: max(EVERY, len(rows) // FROM_A_SONG)]


def fit_whitening(tracks: Sequence[np.ndarray]) -> Whitening:
    """From the unweighted segments of some hundreds of different songs."""
    music = [torch.from_numpy(rows[rows.any(1)]) for rows in tracks]
    mean = torch.cat(music).mean(0)
    variances, directions = torch.linalg.eigh(torch.cat(music).T.cov())
    spreads = (variances + SHRINKAGE * variances.max()).clamp_min(1e-12).sqrt()  # a collapsed model has none
    matrix = (directions / spreads)[:, -SIZE:]
    cohort = (torch.cat([_spaced(rows) for rows in music]) - mean) @ matrix
    return Whitening(mean, matrix, (127 * normalize(cohort, torch.inf)).round().to(torch.int8))


def weighted(segments: Tensor, whitening: Whitening) -> Tensor:
    rows = normalize((normalize(segments) - whitening.mean) @ whitening.matrix)
    nearness = (rows @ normalize(whitening.cohort.float()).T).topk(NEAREST).values.mean(1, keepdim=True)
    return rows * (1 - nearness).clamp(0.01, 1) ** POWER
