"""Knowledge-guided disentanglement (DisCover, Eq. 1 to 9). All tensors are (batch, dim)."""

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from csi.objectives.objective import partners, perceptron


class Estimator(nn.Module):
    """q(z | x): a diagonal Gaussian over a factor, given the embedding."""

    def __init__(self, embedding: int, factor: int) -> None:
        super().__init__()
        self.mean = perceptron(embedding, factor)
        self.log_variance = perceptron(embedding, factor).append(nn.Tanh())

    def forward(self, embedding: Tensor) -> tuple[Tensor, Tensor]:
        return self.mean(embedding), self.log_variance(embedding)


def information_bound(mean: Tensor, log_variance: Tensor, factor: Tensor) -> Tensor:
    """vCLUB's bound on the mutual information (Eq. 3 and 4). It can be negative.

    The mean over j of (z_j - m_i)^2 is (m_i - mean z)^2 + var z, so no batch x batch tensor is needed.
    """
    unpaired = (mean - factor.mean(0)) ** 2 + factor.var(0, correction=0)
    return ((unpaired - (factor - mean) ** 2) / (2 * log_variance.exp())).sum(1).mean()


def estimator_loss(mean: Tensor, log_variance: Tensor, factor: Tensor) -> Tensor:
    """Twice the negative log-likelihood of q(z | x), less its constant (Eq. 6)."""
    return ((factor - mean) ** 2 / log_variance.exp() + log_variance).sum(1).mean()


def within_work(paired: Tensor) -> Tensor:
    """Each row of a paired batch, less the mean of its pair. Whatever two versions of a work share is gone.

    The bound on such rows stands in for I(x; z | work): it is zero for an embedding that holds only the work.
    """
    return (paired - partners(paired)) / 2


class Gate(nn.Linear):
    """g of Eq. 7: linear, but scaled to learn slowly, and starting in favour of the embedding.

    A plain layer under Adam shuts the untrained embedding out within a few steps, and the encoder then never learns.
    """

    def __init__(self, embedding: int) -> None:
        super().__init__(2 * embedding, 1)
        nn.init.zeros_(self.weight)
        nn.init.constant_(self.bias, 2)

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input / self.in_features)


def fuse(embedding: Tensor, knowledge: Tensor, gate: nn.Module) -> Tensor:
    """e*: a mix of the embedding and q(z), by one learnt share for each row (Eq. 7 and 8)."""
    share = torch.sigmoid(gate(torch.cat([embedding, knowledge], -1)))
    return share * embedding + (1 - share) * knowledge


def linear_bound(embedding: Tensor, factor: Tensor, works: Tensor) -> Tensor:
    """Eq. 3 for a linear q(z | x) of unit variance, which each row takes from the batch's rows of other works.

    It comes to the slope of two rows' likeness in the factor on their cosine, and is zero on average for a factor that
    the embedding does not hold. There is no network to train, so none can lag behind the encoder, or learn the labels
    of a small set by heart.
    """
    unit, others = normalize(embedding, dim=1), works[:, None] != works
    cosines = (unit @ unit.T) * others
    return (cosines * (factor @ factor.T)).sum() / cosines.detach().square().sum().clamp_min(1)
