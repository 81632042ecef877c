"""Pieces that several encoders share. A CQT is (batch, 84 bins, frames); kernels are frequency x time."""

from typing import Any

from torch import Tensor, nn


def scaled(channels: int, width: float) -> int:
    return max(1, round(channels * width))


def convolution(inputs: int, outputs: int, kernel: tuple[int, int], leak: float = 0, **options: Any) -> nn.Sequential:
    """A convolution without bias, batch norm, and a ReLU that may leak."""
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, bias=False, **options),
        nn.BatchNorm2d(outputs),
        nn.LeakyReLU(leak, inplace=True) if leak else nn.ReLU(inplace=True),
    )


def pitch_classes(cqt: Tensor) -> Tensor:
    """Fold the octaves into 12 rows, and divide each frame by its maximum."""
    profile = cqt.unflatten(1, (-1, 12)).sum(1)
    return profile / profile.amax(1, keepdim=True).clamp_min(1e-9)
