"""RingNet: residual blocks over the ring of 12 pitch classes, with the octaves as channels.

It reads frames of 0.232 s. One pass gives the embedding of the whole input and of each segment of it.
"""

from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool1d, avg_pool2d, pad

from csi.models import ring_products
from csi.models.layers import scaled

STAGES = (96, 256, 320)  # channels; each stage is at half the frame rate of what comes before
STEPS = ((1, 5), (2, 3))  # for each block of a stage, the semitones between the rows that its two convolutions read
STRIDE = 2 ** len(STAGES)
POWER = 3  # of the generalised mean
WIDENING = 3  # the layers after the last stage
LARGE = 8_000  # channels times frames, from which `ring_products` is the quicker way


def whitened(cqt: Tensor) -> Tensor:
    """(batch, 2, 84, frames): the root of the CQT against its surroundings in time, and in frequency and time."""
    root = (cqt[:, None].float() + 1e-8).sqrt()

    def around(values: Tensor, bins: int, frames: int) -> Tensor:
        return avg_pool2d(values, (bins, frames), 1, (bins // 2, frames // 2), count_include_pad=False)

    level = around(root.mean(2, keepdim=True), 1, 21) + 0.01  # the constant keeps near-silence from being amplified
    nearby = around(around(root, 13, 1), 1, 5)
    return torch.cat([root / level - 1, 2 * (root - nearby) / (nearby + 0.2 * level)], 1)


class RingConvolution(nn.Module):
    """Three rows, `step` semitones apart round the ring, by three frames; then batch norm."""

    def __init__(self, inputs: int, outputs: int, step: int, stride: int = 1) -> None:
        super().__init__()
        self.step = step
        self.convolution = nn.Conv2d(inputs, outputs, 3, (1, stride), (0, 1), (step, 1), bias=False)
        self.norm: Any = nn.BatchNorm2d(outputs)
        self._fused: tuple[list[int], Tensor, Tensor] | None = None  # the weights' versions, the kernel and the bias

    def train(self, mode: bool = True) -> Self:
        if mode:
            self._fused = None
        return super().train(mode)

    def _in_fewer_products(self, rows: Tensor) -> Tensor:
        """The same values to within rounding, for one track's (channels, 12, frames)."""
        versions = [each._version for each in (*self.parameters(), *self.buffers())]
        if not self._fused or self._fused[0] != versions:
            scale = self.norm.weight * (self.norm.running_var + self.norm.eps).rsqrt()
            kernel = ring_products.transformed(self.convolution.weight * scale[:, None, None, None], self.step)
            self._fused = versions, kernel, self.norm.bias - scale * self.norm.running_mean
        _, kernel, bias = self._fused
        maps = ring_products.convolved(rows.permute(1, 2, 0), kernel, self.convolution.stride[1])
        return maps.add_(bias)[None].permute(0, 3, 1, 2)

    def forward(self, rows: Tensor) -> Tensor:
        embedding = not (self.training or torch.is_grad_enabled() or torch.is_autocast_enabled("cpu"))
        weight = self.convolution.weight  # one that was made in inference mode has no version to show a change
        suits = weight.is_cpu and weight.dtype == torch.float32 and not weight.is_inference()
        if embedding and suits and len(rows) == 1 and rows.shape[1] * rows.shape[3] >= LARGE:
            return self._in_fewer_products(rows[0])
        # With the channels last in shape as in memory, the slices' gradients keep that layout.
        ring = rows.permute(0, 2, 3, 1)
        ring = torch.cat([ring[:, -self.step :], ring, ring[:, : self.step]], 1)
        return self.norm(self.convolution(ring.permute(0, 3, 1, 2)))


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, steps: tuple[int, int], stride: int) -> None:
        super().__init__()
        self.first = RingConvolution(inputs, outputs, steps[0], stride)
        self.second = RingConvolution(outputs, outputs, steps[1])
        nn.init.constant_(self.second.norm.weight, 0.3)  # blocks start near the identity
        self.shortcut: nn.Module = nn.Identity()
        if stride > 1:
            self.shortcut = nn.Conv2d(inputs, outputs, (1, 3), (1, stride), (0, 1), bias=False)

    def forward(self, rows: Tensor) -> Tensor:
        return (self.second(self.first(rows).relu_()) + self.shortcut(rows)).relu_()


class RingNet(nn.Module):
    pool = 1
    test_frames = 1  # it needs no padding
    segment_frames, segment_hop = 11 * STRIDE, 3 * STRIDE  # 20.4 s, every 5.6 s
    frame_hop = STRIDE  # 1.9 s

    def __init__(self, width: float = 1.0) -> None:
        super().__init__()
        inputs = scaled(STAGES[0], width)
        self.layers = nn.Sequential(
            nn.Conv2d(16, inputs, (12, 3), (1, 2), (0, 1), bias=False), nn.BatchNorm2d(inputs), nn.ReLU(inplace=True)
        )
        for stage, channels in enumerate(STAGES):
            for block, steps in enumerate(STEPS):
                outputs = scaled(channels, width)
                self.layers.append(Block(inputs, outputs, steps, 2 if stage and not block else 1))
                inputs = outputs
        pooled = scaled(1024, width)
        self.layers.extend(nn.Sequential(nn.Conv2d(inputs, pooled, 1, bias=False), nn.BatchNorm2d(pooled), nn.ReLU()))
        self.centring = nn.BatchNorm1d(pooled)
        self.projection = nn.Linear(pooled, 512, bias=False)

    def _maps(self, cqt: Tensor) -> Tensor:
        """The last stage's: (batch, channels, 12, frames / STRIDE)."""
        # Eight overlapping stretches of 23 bins, so that a kernel an octave high fits at each of the 12 rows.
        octaves = pad(whitened(cqt), (0, 0, 12, 11)).unfold(2, 23, 12).transpose(3, 4).flatten(1, 2)
        return self.layers[:-WIDENING](octaves.contiguous(memory_format=torch.channels_last))

    def _powers(self, maps: Tensor) -> Tensor:
        """(batch, channels, frames / STRIDE), already averaged over the rows, and so over keys."""
        return self.layers[-WIDENING:](maps).permute(0, 2, 3, 1).float().pow(POWER).mean(1).transpose(1, 2)

    def _project(self, means: Tensor) -> Tensor:
        pooled = (means + 1e-6).pow(1 / POWER).transpose(1, 2)
        return self.projection(self.centring(pooled.flatten(0, 1))).unflatten(0, pooled.shape[:2])

    def forward(self, cqt: Tensor) -> Tensor:
        return self._project(self._powers(self._maps(cqt)).mean(2, keepdim=True))[:, 0]

    def with_segments(self, cqt: Tensor) -> Tensor:
        return self.with_frames(cqt)[0]

    def with_frames(self, cqt: Tensor) -> tuple[Tensor, Tensor]:
        maps = self._maps(cqt)
        powers = self._powers(maps)
        window = min(self.segment_frames // STRIDE, powers.shape[2])
        segments = avg_pool1d(powers, window, self.segment_hop // STRIDE, ceil_mode=True)
        return self._project(torch.cat([powers.mean(2, keepdim=True), segments], 2)), maps.permute(0, 3, 2, 1)
