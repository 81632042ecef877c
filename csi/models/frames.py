"""A small head for any feature: convolutions over time, and then the mean and spread of each channel."""

import torch
from torch import Tensor, nn

from csi.features.layout import BINS
from csi.models.layers import scaled

CHANNELS, SIZE = 256, 256
DILATIONS = (1, 2, 4)


class Frames(nn.Module):
    pool = 1

    def __init__(self, width: float = 1.0, feature_size: int = BINS) -> None:
        super().__init__()
        channels = scaled(CHANNELS, width)
        self.entry = nn.Sequential(nn.BatchNorm1d(feature_size), nn.Conv1d(feature_size, channels, 1))
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.Conv1d(channels, channels, 3, padding=each, dilation=each, bias=False),
                nn.BatchNorm1d(channels),
                nn.ReLU(),
            )
            for each in DILATIONS
        )
        self.projection = nn.Linear(2 * channels, SIZE)

    def forward(self, values: Tensor) -> Tensor:
        frames = self.entry(values)
        for block in self.blocks:
            frames = frames + block(frames)
        variance, mean = torch.var_mean(frames.float(), 2, correction=0)
        return self.projection(torch.cat([mean, (variance + 1e-5).sqrt()], 1))
