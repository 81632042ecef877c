"""CQTNet (Yu, Xu, Chen and Yang, ICASSP 2020)."""

from torch import Tensor, nn

from csi.models.layers import convolution, scaled

# Channels and kernel height. Every second layer is dilated in time, and all of those but the last are pooled.
LAYERS = ((32, 12), (64, 13), (64, 13), (64, 3), (128, 3), (128, 3), (256, 3), (256, 3), (512, 3), (512, 3))


class CQTNet(nn.Module):
    def __init__(self, width: float = 1.0) -> None:
        super().__init__()
        self.layers = nn.Sequential()
        inputs = 1
        for number, (channels, height) in enumerate(LAYERS, 1):
            outputs, dilated = scaled(channels, width), number % 2 == 0
            padding = (6 if number == 1 else 0, 0)
            self.layers.append(convolution(inputs, outputs, (height, 3), dilation=(1, 1 + dilated), padding=padding))
            if dilated and number < len(LAYERS):
                self.layers.append(nn.MaxPool2d((1, 2), padding=(0, 1)))
            inputs = outputs
        self.projection = nn.Linear(inputs, 300)

    def forward(self, cqt: Tensor) -> Tensor:
        return self.projection(self.layers(cqt[:, None]).amax((2, 3)))
