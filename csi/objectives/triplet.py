"""The triplet loss with hard mining, as in MOVE (Yesiler, Serrà and Gómez, ICASSP 2020)."""

import torch
from torch import Tensor

from csi.objectives import settings_of
from csi.objectives.distances import squared_distances, versions_and_strangers
from csi.objectives.objective import Batch, Losses, Objective, Sizes
from csi.settings import Run


def hard_triplet_loss(embedding: Tensor, works: Tensor, margin: float) -> Tensor:
    """Each crop is an anchor, whose farthest version should be nearer than its nearest stranger by the margin."""
    distances = squared_distances(embedding)
    versions, strangers = versions_and_strangers(works)
    farthest_version = distances.masked_fill(~versions, 0).amax(1)
    nearest_stranger = distances.masked_fill(~strangers, torch.inf).amin(1)
    return (farthest_version - nearest_stranger + margin).relu().mean()


class Triplet(Objective):
    def __init__(self, run: Run, sizes: Sizes) -> None:
        super().__init__(run, sizes)
        settings = settings_of(run)
        self.versions, self.margin = settings.versions, settings.margin

    def losses(self, embedding: Tensor, batch: Batch) -> Losses:
        return {"task": hard_triplet_loss(embedding, batch["work"], self.margin)}
