"""Discogs-VINet (Araz, Serra and Bogdanov, ISMIR 2024): CQTNet's convolutions, and 512 values of unit length."""

from torch import Tensor, nn

from csi.models.cqtnet import CQTNet


class VINet(CQTNet):
    def __init__(self, width: float = 1.0) -> None:
        super().__init__(width)
        self.projection = nn.Linear(self.projection.in_features, 512, bias=False)

    def forward(self, cqt: Tensor) -> Tensor:
        return nn.functional.normalize(super().forward(cqt))
