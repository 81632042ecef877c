"""`compact2`, with what it takes to follow a singer through a band.

A voice's partials waver, so a long window smears them where an instrument's stay sharp. The network judges each
partial from two such views, gathers those of every pitch, and weighs the pitches against each other over a second.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d, linear, max_pool2d

from csi.singing.compact import FLOOR, SPECTRUM, at_harmonics
from csi.singing.compact2 import Compact2
from csi.singing.cqt import ConstantQ
from csi.singing.heads import LOWEST
from csi.singing.settings import SungRun

HARMONICS = (-24, 0, 14, 24, 38, 48, 56, 62, 67, 72, 76, 80)  # as in `compact`, and on to the tenth
NEARBY = 8  # bins to either side, against which a partial stands out
REACHES = ((1, 1), (2, 2), (4, 3), (8, 1))  # of the coarse layers, in pairs of frames and in semitones
CACHED = 32  # frames whose harmonics fit in a processor's cache


class Layer(nn.Module):
    """A convolution, batch norm and ReLU over (batch, frames, bins, channels). After training they take one pass."""

    def __init__(self, inputs: int, outputs: int, size: tuple[int, int], dilation: tuple[int, int] = (1, 1)) -> None:
        super().__init__()
        self.dilation, self.padding = dilation, (size[0] // 2 * dilation[0], size[1] // 2 * dilation[1])
        self.kernel = nn.Conv2d(inputs, outputs, size, bias=False).weight
        self.norm: Any = nn.BatchNorm2d(outputs)

    def _convolved(self, maps: Tensor, kernel: Tensor, bias: Tensor | None = None) -> Tensor:
        if self.padding == (0, 0) and not maps.is_contiguous():
            mixed = maps @ kernel.flatten(1).T.expand(*maps.shape[:2], -1, -1)  # frame by frame, it copies nothing
            return mixed if bias is None else mixed.add_(bias)
        if self.padding == (0, 0):
            return linear(maps, kernel.flatten(1), bias)
        return conv2d(maps.permute(0, 3, 1, 2), kernel, bias, 1, self.padding, self.dilation).permute(0, 2, 3, 1)

    def forward(self, maps: Tensor) -> Tensor:
        if self.training:
            return self.norm(self._convolved(maps, self.kernel).permute(0, 3, 1, 2)).permute(0, 2, 3, 1).relu()
        scale = self.norm.weight * (self.norm.running_var + self.norm.eps).rsqrt()
        bias = self.norm.bias - scale * self.norm.running_mean
        return self._convolved(maps, self.kernel * scale[:, None, None, None], bias).relu_()


class Rivalry(nn.Module):
    """Each pitch learns of its neighbours, and of the most that any pitch has in each channel."""

    def __init__(self, channels: int, dilation: tuple[int, int]) -> None:
        super().__init__()
        self.strongest, self.nearby = nn.Linear(channels, channels), Layer(channels, channels, (3, 3), dilation)

    def forward(self, maps: Tensor) -> Tensor:
        return maps + self.nearby(maps + self.strongest(maps.amax(2, keepdim=True)))


class Pitches(nn.Module):
    """From four views of the spectrum, (batch, 4, frames, `SPECTRUM`), to (batch, maps, frames, `BINS`)."""

    def __init__(self, maps: int) -> None:
        super().__init__()
        half = max(1, maps // 2)
        self.partials = nn.Sequential(Layer(4, maps, (3, 5)), Layer(maps, maps, (3, 3), (2, 1)))
        self.judge = nn.Linear(maps, half)
        self.height = nn.Parameter(torch.zeros(SPECTRUM, half))  # tells how high a partial lies
        self.gather = Layer(half * len(HARMONICS), 2 * maps, (1, 1))
        self.coarse = nn.Sequential(*(Rivalry(2 * maps, each) for each in REACHES))
        self.fine = nn.Sequential(Layer(2 * maps, maps, (1, 1)), Layer(maps, maps, (3, 3)))

    def _gathered(self, partials: Tensor) -> Tensor:
        judged = self.judge(partials).add_(self.height)
        return self.gather(torch.cat(at_harmonics(judged.mT.contiguous(), HARMONICS), 2).mT)

    def forward(self, views: Tensor) -> Tensor:
        partials = self.partials(views.permute(0, 2, 3, 1))
        if self.training:  # batch norm needs all the frames at once
            maps = self._gathered(partials)
        else:
            maps = torch.cat([self._gathered(each) for each in partials.split(CACHED, 1)], 1)
        coarse = self.coarse(max_pool2d(maps.permute(0, 3, 1, 2), 2, ceil_mode=True).permute(0, 2, 3, 1))
        around = coarse[:, :, None, :, None].expand(-1, -1, 2, -1, 2, -1).flatten(3, 4).flatten(1, 2)
        return self.fine(around[:, : maps.shape[1]].add_(maps)).permute(0, 3, 1, 2)


class Compact3(Compact2):
    piece, overlap = 1_500, 96
    least_onset = 0.4  # chosen as `compact2`'s was

    def __init__(self, run: SungRun) -> None:
        super().__init__(run)
        self.long_cqt = ConstantQ(16_000, self.hop, LOWEST, SPECTRUM, longest=2_048, stretch=2)
        self.context = self.long_cqt.reach
        nearby = (torch.arange(SPECTRUM)[:, None] - torch.arange(SPECTRUM)).abs() <= NEARBY
        self.nearby = nn.Buffer(nearby / nearby.sum(0), persistent=False)

    def pitch_branch(self, maps: int) -> nn.Module:
        return Pitches(maps)

    def views(self, samples: Tensor, magnitude: Tensor, level: Tensor, shape: Tensor) -> list[Tensor]:
        contrasts = [(each / (each @ self.nearby + FLOOR)).sqrt() for each in (magnitude, self.long_cqt(samples))]
        return [level, 2 * shape, *contrasts]
