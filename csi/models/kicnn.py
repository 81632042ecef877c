"""A reconstruction of Ki-CNN (Xu, Chen and Yang, ICME 2018), from one stage of its successor MulKINet.

The original's layers are not public. Rotating the 12 pitch classes leaves the embedding unchanged.
"""

import torch
from torch import Tensor, nn

from csi.models.layers import convolution, pitch_classes, scaled


class KiCNN(nn.Module):
    dropout = 0.5

    def __init__(self, width: float = 1.0) -> None:
        super().__init__()
        channels = scaled(256, width)
        self.keys = convolution(1, channels, (12, 48), leak=0.01)
        self.temporal = nn.Sequential()
        for _ in range(2):
            self.temporal.append(convolution(channels, channels, (1, 10), leak=0.01, dilation=(1, 3)))
            self.temporal.append(nn.MaxPool2d((1, 3), stride=(1, 2)))
        self.projection = nn.Linear(channels, 128)

    def forward(self, cqt: Tensor) -> Tensor:
        profile = pitch_classes(cqt)
        every_key = self.keys(torch.cat([profile, profile[:, :11]], 1)[:, None])
        return self.projection(self.temporal(every_key.amax(2, keepdim=True)).mean((2, 3)))
