"""Softmax cross-entropy over works, as the base models are trained (Eq. 17)."""

import math

from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from csi.objectives.objective import Batch, Losses, Objective, Sizes
from csi.settings import Run


class Classification(Objective):
    def __init__(self, run: Run, sizes: Sizes) -> None:
        super().__init__(run, sizes)
        self.guessing = math.log(sizes.works)
        self.heads["classifier"] = nn.Sequential(nn.Dropout(sizes.dropout), nn.Linear(sizes.embedding, sizes.works))

    def losses(self, embedding: Tensor, batch: Batch) -> Losses:
        return {"task": cross_entropy(self.heads["classifier"](embedding), batch["work"])}
