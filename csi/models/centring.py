"""The normalisation of a DisCover model's embedding, under which tracks cannot all share one vector."""

import torch
from torch import Tensor, nn

WINDOW = 16  # crops; a smaller batch borrows the rest of its statistics from earlier ones
MOMENTUM = 0.2
EPSILON = 1e-5


class Centring(nn.Module):
    """Batch normalisation with no gain or bias, which also serves a batch of one or two works.

    Plain batch normalisation would take from such a batch the very thing that its crops have in common: the work.
    """

    def __init__(self, size: int) -> None:
        super().__init__()
        self.mean, self.variance = nn.Buffer(torch.zeros(size)), nn.Buffer(torch.ones(size))
        self.batches = nn.Buffer(torch.zeros(()))

    def forward(self, embedding: Tensor) -> Tensor:
        mean, variance = self._observe(embedding) if self.training else (self.mean, self.variance)
        return (embedding - mean) / (variance + EPSILON).sqrt()

    def _observe(self, embedding: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and variance to use for this batch, which also moves the running ones."""
        first = self.batches == 0  # nothing to borrow yet. A tensor, so that a CUDA graph sees it change
        own_share = torch.where(first, 1.0, min(1.0, len(embedding) / WINDOW))
        momentum = torch.where(first, 1.0, MOMENTUM)
        own_mean = embedding.mean(0)
        mean = self.mean.clone().lerp(own_mean, own_share)
        own_variance = (embedding - mean).square().mean(0)
        variance = self.variance.clone().lerp(own_variance, own_share)
        self.mean.lerp_(own_mean.detach(), momentum)
        self.variance.lerp_(own_variance.detach(), momentum)
        self.batches.add_(1)
        return mean, variance
