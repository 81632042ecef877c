"""The pairs of a batch, for the objectives that learn a distance."""

import torch
from torch import Tensor


def squared_distances(rows: Tensor) -> Tensor:
    """(rows, rows): the squared Euclidean distance, divided by the dimension."""
    squares = rows.square().sum(1)
    return (squares[:, None] + squares - 2 * rows @ rows.T).clamp_min(0) / rows.shape[1]


def versions_and_strangers(works: Tensor) -> tuple[Tensor, Tensor]:
    """Two masks of (crops, crops): other crops of the same work, and crops of other works."""
    same = works[:, None] == works
    return same & ~torch.eye(len(works), dtype=torch.bool, device=works.device), ~same
