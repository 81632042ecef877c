"""What many songs have in common, which a segment should get little credit for sharing.

Two twelve-bar blues, or two vamps on one chord, are close without being one song. So segments are whitened, and each is
then shortened by how near it lies to a cohort of segments from other songs. Products of such rows are weighted cosines.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

SIZE = 256  # directions kept; the rest hold under 1% of the variance
SHRINKAGE = 0.01  # of the largest variance, added to each
NEAREST = 10
POWER = 0.75
EVERY = 3  # neighbouring segments overlap, so the cohort takes only some


class Commonplace(nn.Module):
    def __init__(self, mean: Tensor, whitening: Tensor, cohort: Tensor) -> None:
        super().__init__()
        self.mean, self.whitening, self.cohort = nn.Buffer(mean), nn.Buffer(whitening), nn.Buffer(cohort)

    @staticmethod
    def fit(tracks: Sequence[np.ndarray]) -> "Commonplace":
        """From the unweighted segments of some hundreds of different songs."""
        music = [torch.from_numpy(rows[rows.any(1)]) for rows in tracks]
        mean = torch.cat(music).mean(0)
        variances, directions = torch.linalg.eigh(torch.cat(music).T.cov())
        whitening = (directions / (variances + SHRINKAGE * variances.max()).sqrt())[:, -SIZE:]
        cohort = (torch.cat([rows[1::EVERY] for rows in music]) - mean) @ whitening
        return Commonplace(mean, whitening, (127 * normalize(cohort, torch.inf)).round().to(torch.int8))

    def forward(self, segments: Tensor) -> Tensor:
        rows = normalize((normalize(segments) - self.mean) @ self.whitening)
        nearness = (rows @ normalize(self.cohort.float()).T).topk(NEAREST).values.mean(1, keepdim=True)
        return rows * (1 - nearness).clamp(0.01, 1) ** POWER
