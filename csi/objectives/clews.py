"""CLEWS: contrastive learning from weakly labelled segments (Serrà, Araz, Bogdanov and Mitsufuji, ICML 2025).

Only whole tracks have labels, so the distances between two crops' segments are first reduced to one distance.
Two versions are as far apart as the mean of their best `pairs` of segments, and two strangers as their closest ones.
The loss is mean(d+) + log(epsilon + mean(exp(-gamma d-))), over all pairs of versions and of strangers in a batch.
"""

import torch
from torch import Tensor

from csi.objectives import settings_of
from csi.objectives.distances import squared_distances, versions_and_strangers
from csi.objectives.objective import Batch, Losses, Objective, Sizes
from csi.settings import Run


def best_pairs(distances: Tensor, pairs: int) -> Tensor:
    """The mean of the closest pairs of segments, taken without replacement: (..., segments, segments) -> (...)."""
    rows, columns = (torch.arange(size, device=distances.device) for size in distances.shape[-2:])
    chosen = []
    for _ in range(min(pairs, len(rows), len(columns))):
        least, place = distances.flatten(-2).min(-1)
        chosen.append(least)
        place = place[..., None, None]
        used = (rows[:, None] == place // len(columns)) | (columns == place % len(columns))
        distances = distances.masked_fill(used, torch.inf)
    return torch.stack(chosen).mean(0)


def mean_where(values: Tensor, mask: Tensor) -> Tensor:
    """Zero if the mask is empty. Unlike indexing, it never waits for a GPU."""
    return (values * mask).sum() / mask.sum().clamp_min(1)


def clews_loss(segments: Tensor, works: Tensor, pairs: int, gamma: float, epsilon: float) -> Tensor:
    """Of (crops, segments, dim). Versions are as far apart as their best pairs, and strangers as their closest."""
    crops, count, _ = segments.shape
    distances = squared_distances(segments.flatten(0, 1)).view(crops, count, crops, count).transpose(1, 2)
    versions, strangers = versions_and_strangers(works)
    alignment = mean_where(best_pairs(distances, pairs), versions)
    potential = mean_where(torch.exp(-gamma * distances.amin((2, 3))), strangers)
    return alignment + torch.log(epsilon + potential)


class Clews(Objective):
    reads = "windows"

    def __init__(self, run: Run, sizes: Sizes) -> None:
        super().__init__(run, sizes)
        self.settings = settings_of(run)
        self.versions = self.settings.versions

    def losses(self, embedding: Tensor, batch: Batch) -> Losses:
        settings = self.settings
        return {"task": clews_loss(embedding[:, 1:], batch["work"], settings.pairs, settings.gamma, settings.epsilon)}
