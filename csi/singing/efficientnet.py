"""The baseline of Wang and Jang (ICASSP 2021): EfficientNet-B0 from scratch, on 11 CQT frames around each frame."""

from torch import Tensor, nn

from csi.features.pretrained import import_transformers
from csi.singing.cqt import ConstantQ
from csi.singing.heads import Semitones
from csi.singing.settings import SungRun

AROUND = 5  # frames either side


class EfficientNet(nn.Module):
    head = Semitones
    hop, piece, overlap, size = 1_024, 64, 0, 1_280

    def __init__(self, run: SungRun) -> None:
        super().__init__()
        transformers = import_transformers()
        self.cqt = ConstantQ(44_100, self.hop, 36, 168)
        self.context = self.cqt.reach + AROUND * self.hop
        b0 = transformers.EfficientNetConfig(
            num_channels=1,
            width_coefficient=1.0,
            depth_coefficient=1.0,
            hidden_dim=self.size,
            depthwise_padding=list(range(16)),  # even on both sides, which a map of one frame needs
            batch_norm_momentum=0.1,  # the default is TensorFlow's figure, which PyTorch reads the other way round
        )
        self.network = transformers.EfficientNetModel(b0)
        for layer in self.network.modules():  # its own start suits only weights that are then loaded
            if isinstance(layer, nn.Conv2d | nn.BatchNorm2d):
                layer.reset_parameters()

    def forward(self, samples: Tensor) -> Tensor:
        magnitude = self.cqt(samples) * self.cqt.lengths.sqrt().to(samples)  # on librosa's scale
        patches = magnitude.unfold(1, 2 * AROUND + 1, 1).transpose(2, 3)
        maps = self.network(patches.flatten(0, 1)[:, None]).last_hidden_state
        return maps.mean((2, 3)).unflatten(0, patches.shape[:2])
