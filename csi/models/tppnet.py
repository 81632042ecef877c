"""TPPNet (Yu, Xu, Chen and Yang, IJCAI 2019): a temporal pyramid over a key-invariant map."""

import torch
from torch import Tensor, nn
from torch.nn.functional import adaptive_max_pool1d

from csi.models.layers import convolution, scaled

PYRAMID = (4, 3, 2, 1)


class TPPNet(nn.Module):
    def __init__(self, width: float = 1.0) -> None:
        super().__init__()
        a, b, c, d, e = (scaled(channels, width) for channels in (32, 64, 128, 256, 512))
        self.spectral = nn.Sequential(
            convolution(1, a, (36, 40)),
            convolution(a, b, (12, 3), stride=(1, 2)),
            convolution(b, c, (3, 3), stride=(1, 2)),
        )
        self.temporal = nn.Sequential(*(convolution(i, o, (1, 3), stride=(1, 2)) for i, o in ((c, d), (d, e), (e, e))))
        self.projection = nn.Linear(e * sum(PYRAMID), 300)

    def forward(self, cqt: Tensor) -> Tensor:
        series = self.temporal(self.spectral(cqt[:, None]).amax(2, keepdim=True))[:, :, 0]
        return self.projection(torch.cat([adaptive_max_pool1d(series, cells).flatten(1) for cells in PYRAMID], 1))
