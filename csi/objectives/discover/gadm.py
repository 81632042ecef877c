"""Gradient-based adversarial disentanglement (DisCover, Eq. 10 to 16). Embeddings are (batch, dim)."""

import math

import torch
from torch import Tensor
from torch.nn.functional import cosine_similarity, normalize, softplus

from csi.objectives.discover import Distance
from csi.objectives.objective import partners


def transition_cost(one: Tensor, other: Tensor, distance: Distance) -> Tensor:
    """h(x, x+) for each row (Eq. 10 and 16)."""
    if distance == "cosine":
        return 1 - cosine_similarity(one, other, dim=1)
    return torch.linalg.vector_norm(one - other, ord=2 if distance == "euclidean" else 1, dim=1)


def unit_length(rows: Tensor, distance: Distance) -> Tensor:
    """Rows of length 1, as that distance measures length. Every cost between them is then from 0 to 2."""
    return normalize(rows, p=1 if distance == "manhattan" else 2, dim=1)


@torch.enable_grad()
def transition_gradient(one: Tensor, other: Tensor, distance: Distance) -> Tensor:
    """The gradient of the cost with respect to `one`, as a constant (Eq. 11)."""
    free = one.detach().requires_grad_()
    return torch.autograd.grad(transition_cost(free, other.detach(), distance).sum(), free)[0]


def transition_mask(gradient: Tensor, ratio: float) -> Tensor:
    """Weights that damp the elements with the highest gradient (Eq. 12).

    The top `ratio` of each row get one minus their softmax; the rest get one.
    """
    top = gradient.topk(math.ceil(round(ratio * gradient.shape[1], 6)), dim=1)
    return torch.ones_like(gradient).scatter(1, top.indices, 1 - top.values.softmax(1))


def pair_masks(paired: Tensor, distance: Distance, ratio: float) -> Tensor:
    """The mask of each row of a paired batch, against its other version."""
    return transition_mask(transition_gradient(paired, partners(paired), distance), ratio)


def decompose(paired: Tensor, distance: Distance, ratio: float) -> Tensor:
    """x-hat for both halves of a paired batch (Eq. 13)."""
    return paired * pair_masks(paired, distance, ratio)


def discriminator_loss(masked_logits: Tensor, plain_logits: Tensor) -> Tensor:
    """-log D(x-hat) - log(1 - D(x)): the discriminator learns masked against unmasked (Eq. 14, sign mended)."""
    return softplus(-masked_logits).mean() + softplus(plain_logits).mean()


def alignment_loss(plain_logits: Tensor) -> Tensor:
    """-log D(x): the encoder learns to pass unmasked off as masked (Eq. 15, sign mended, non-saturating)."""
    return softplus(-plain_logits).mean()
