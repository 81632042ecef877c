"""2DFM (Bertin-Mahieux and Ellis, ISMIR 2012) on frames of 0.464 s, as in SHS100K's baseline. It learns nothing."""

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from csi.models.layers import pitch_classes

WINDOW = 75
POWER = 1.96


class FourierMagnitude(nn.Module):
    test_frames = WINDOW  # more padding would add silent windows to the median

    def forward(self, cqt: Tensor) -> Tensor:
        profile = pitch_classes(cqt)
        sharpened = normalize(normalize(profile, dim=1) ** POWER, dim=1) * profile.norm(dim=1, keepdim=True)
        windows = sharpened.unfold(2, WINDOW, 1).transpose(1, 2)  # (batch, window, 12, 75)
        magnitudes = torch.fft.fft2(windows).abs().flatten(2)
        median = (magnitudes.median(1).values - (-magnitudes).median(1).values) / 2  # torch's alone is the lower middle
        return normalize(median, dim=1)
