"""The network of CLEWS (Serrà, Araz, Bogdanov and Mitsufuji, ICML 2025): a residual one, for segments of 20 s."""

import math

import torch
from torch import Tensor, nn

from csi.models.layers import scaled

SEGMENT = 200  # frames of the feature cqt16k
STAGES = ((3, 256, 1), (4, 512, 2), (6, 1024, 2), (3, 2048, 1))  # blocks, channels, and the first block's stride
AT_ONCE = 12  # segments in testing, which bounds memory whatever the track's length
EPSILON = 1e-6


class SplitNorm(nn.Module):
    """Batch normalisation for the first half of the channels, and instance normalisation for the second."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.batch, self.instance = nn.BatchNorm2d(channels // 2), nn.InstanceNorm2d(channels // 2, affine=True)

    def forward(self, maps: Tensor) -> Tensor:
        first, second = maps.chunk(2, 1)
        return torch.cat([self.batch(first), self.instance(second)], 1)


def _preactivated(norm: nn.Module, inputs: int, outputs: int, stride: int = 1) -> list[nn.Module]:
    return [norm, nn.ReLU(inplace=True), nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False)]


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        middle = 2 * math.ceil(outputs / 4)
        self.branch = nn.Sequential(
            *_preactivated(SplitNorm(inputs), inputs, middle, stride),
            *_preactivated(nn.BatchNorm2d(middle), middle, outputs),
        )
        reshapes = inputs != outputs or stride > 1
        self.skip = nn.Sequential(*(_preactivated(nn.BatchNorm2d(inputs), inputs, outputs, stride) if reshapes else ()))
        self.gain = nn.Parameter(torch.zeros(1))

    def forward(self, maps: Tensor) -> Tensor:
        return self.skip(maps) + self.gain * self.branch(maps)


class ClewsNet(nn.Module):
    pool, test_frames, wraps = 1, SEGMENT, True

    def __init__(self, width: float = 1.0, size: int = 1024) -> None:
        super().__init__()
        self.gain, self.bias = nn.Parameter(torch.ones(1)), nn.Parameter(torch.zeros(1))
        first = scaled(128, width)
        inputs = 2 * first
        self.entry = nn.Sequential(
            nn.Conv2d(1, first, (12, 3), (1, 2), bias=False),
            nn.BatchNorm2d(first),
            nn.ReLU(inplace=True),
            nn.Conv2d(first, inputs, (12, 3), 2, bias=False),
        )
        self.blocks = nn.Sequential()
        for count, channels, stride in STAGES:
            outputs = 2 * scaled(channels // 2, width)
            for number in range(count):
                self.blocks.append(Block(inputs, outputs, 1 if number else stride))
                inputs = outputs
        self.power = nn.Parameter(torch.full((1, 1, 1), math.log(math.expm1(2))))  # the mean starts as a cubic one
        self.projection = nn.Sequential(nn.BatchNorm1d(inputs), nn.Linear(inputs, size, bias=False))

    def _embedded(self, segments: Tensor) -> Tensor:
        roots = segments[:, None].clamp_min(0).sqrt()
        roots = roots - roots.amin((2, 3), keepdim=True)
        roots = roots / (roots.amax((2, 3), keepdim=True) + EPSILON)
        maps = self.blocks(self.entry(self.gain * roots + self.bias)).flatten(2).float()
        power = 1 + nn.functional.softplus(self.power)
        return self.projection(maps.clamp_min(EPSILON).pow(power).mean(2).pow(1 / power[0]))

    def forward(self, cqt: Tensor) -> Tensor:
        """A longer input gives the mean of its consecutive segments. The last is filled up from the input's start."""
        count = max(1, math.ceil(cqt.shape[2] / SEGMENT))
        frames = torch.arange(count * SEGMENT, device=cqt.device).view(count, SEGMENT) % cqt.shape[2]
        segments = cqt[:, :, frames].transpose(1, 2).flatten(0, 1)
        parts = [segments] if self.training else segments.split(AT_ONCE)
        return torch.cat([self._embedded(part) for part in parts]).unflatten(0, (-1, count)).mean(1)
