"""A reconstruction of PiCKINet (O'Hanlon, Benetos and Dixon, MLSP 2021), from its abstract alone.

Kernels three octaves high, then a maximum over octaves, leave 12 rows of pitch class. Every later convolution wraps
round those rows, so shifting the CQT by any number of bins only rotates them, and the embedding is unchanged.
"""

import torch
from torch import Tensor, nn

from csi.models.layers import convolution, scaled

BLOCKS = ((128, 12), (256, 3), (256, 3), (512, 3))  # channels and kernel height; each halves time


class Wrap(nn.Module):
    """Repeats the first rows after the last, so that a kernel of this height fits at every row."""

    def __init__(self, height: int) -> None:
        super().__init__()
        self.height = height

    def forward(self, rows: Tensor) -> Tensor:
        return torch.cat([rows, rows[:, :, : self.height - 1]], 2)


class PiCKINet(nn.Module):
    def __init__(self, width: float = 1.0) -> None:
        super().__init__()
        inputs = scaled(64, width)
        self.octaves = nn.Sequential(Wrap(36), convolution(1, inputs, (36, 3), padding=(0, 1)))
        self.blocks = nn.Sequential()
        for channels, height in BLOCKS:
            outputs = scaled(channels, width)
            block = convolution(inputs, outputs, (height, 3), padding=(0, 1))
            self.blocks.extend(nn.Sequential(Wrap(height), block, nn.MaxPool2d((1, 2))))
            inputs = outputs
        self.projection = nn.Linear(inputs, 300)

    def forward(self, cqt: Tensor) -> Tensor:
        classes = self.octaves(cqt[:, None]).unflatten(2, (-1, 12)).amax(2)
        return self.projection(self.blocks(classes).amax((2, 3)))
