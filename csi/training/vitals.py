"""What training records beside its losses, to show which term steers the encoder and whether it has collapsed.

What a step records stays on the device, and nothing here changes a weight or draws a random number.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from csi.metrics.collapse import is_collapsed
from csi.metrics.ranking import cosine, rank
from csi.objectives.objective import Losses

WARN_ABOVE = 0.999  # an epoch's mean `batch_cosine`. Scores call a model collapsed later, at `COLLAPSED_ABOVE`


class Validation(NamedTuple):
    score: float  # MAP
    collapsed: bool


def validated(vectors: np.ndarray, works: Sequence[str], roles: Sequence[str]) -> Validation:
    return Validation(rank(cosine(vectors), works, roles).means()["map"], is_collapsed(vectors))


def batch_cosine(embedding: Tensor) -> Tensor:
    """The mean cosine between a batch's crops. It is found from their spread, so that rows of zeros give 1 too."""
    return 1 - normalize(embedding.detach().flatten(1), dim=1).var(0).sum()


def gradient_shares(losses: Losses, embedding: Tensor) -> dict[str, Tensor]:
    """The length of each term's gradient at the embedding, over the sum of those lengths. A lone term gets none."""
    if len(losses) == 1:
        return {}
    lengths = {}
    for name, loss in losses.items():
        [gradient] = torch.autograd.grad(loss, embedding, retain_graph=True, materialize_grads=True)
        lengths[name] = gradient.norm()
    total = torch.stack(list(lengths.values())).sum().clamp_min(1e-30)
    return {f"share_{name}": length / total for name, length in lengths.items()}
