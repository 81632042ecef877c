"""InfoNCE: each crop must pick its other version out of the batch. Further crops of its own work are left out.

Where the encoder gives segments, each must do the same, scoring a crop by its closest segment, as search does.
"""

import math

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize

from csi.objectives import settings_of
from csi.objectives.objective import Batch, Losses, Objective, Sizes, partners
from csi.settings import Run


def info_nce(vectors: Tensor, works: Tensor, temperature: float) -> Tensor:
    """`vectors` is (crops, segments, dim), of a paired batch."""
    crops, segments, _ = vectors.shape
    flat = normalize(vectors, dim=2).flatten(0, 1)
    closest = (flat @ flat.T).view(crops, segments, crops, segments).amax(3)
    rows = torch.arange(crops, device=works.device)
    wanted = partners(rows)[:, None]
    left_out = (works[:, None] == works) & (rows != wanted)
    logits = (closest / temperature).masked_fill(left_out[:, None], -torch.inf)
    return cross_entropy(logits.flatten(0, 1), wanted.expand(-1, segments).flatten())


class Contrastive(Objective):
    versions, reads, decoupled = 2, "segments", True

    def __init__(self, run: Run, sizes: Sizes) -> None:
        super().__init__(run, sizes)
        self.temperature = settings_of(run).temperature
        self.guessing = math.log(run.training.batch_size // 2 * 2 - 1)  # the other crops of a paired batch

    def losses(self, embedding: Tensor, batch: Batch) -> Losses:
        terms = {"task": info_nce(embedding[:, :1], batch["work"], self.temperature)}
        if embedding.shape[1] > 1:
            terms["segments"] = info_nce(embedding[:, 1:], batch["work"], self.temperature)
        return terms
