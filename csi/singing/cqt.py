"""A constant-Q transform as a layer, so that it follows any change to the samples in training.

It is not the covers' CQT of `csi.features.cqt`: it has quarter tones, short windows in the bass, and no pooling.
The shipped voices were trained on its exact values.
"""

import math

import torch
from torch import Tensor, nn


class ConstantQ(nn.Module):
    """Magnitudes (batch, frames, bins) at 24 bins an octave, in which a sine of amplitude 1 gives a half.

    Frame t is centred on sample `reach + t * hop`. No window is longer than `longest` samples. A `stretch` of 2
    doubles the windows, and so halves the width of a tone.
    """

    def __init__(
        self, rate: int, hop: int, lowest: int, bins: int, longest: float = math.inf, stretch: int = 1
    ) -> None:
        super().__init__()
        self.hop = hop
        self.cycles = 440 * 2 ** ((lowest + torch.arange(bins, dtype=torch.float64) / 2 - 69) / 12) / rate
        self.lengths = (stretch * (2 ** (1 / 12) + 1) / (2 ** (1 / 12) - 1) / self.cycles).clamp_max(longest)
        self.reach = math.ceil(self.lengths[0] / 2)
        reaches = (self.lengths / 2).ceil()
        octaves = (self.reach / reaches).log2().floor()
        self.kernels = nn.ModuleList()  # bins whose windows are within an octave's length share one product
        for octave in octaves.unique():
            chosen = octaves == octave
            reach, lengths = int(reaches[chosen][0]), self.lengths[chosen]
            time = torch.arange(-reach, reach + 1, dtype=torch.float64)[:, None]
            window = torch.cos(torch.pi * time / lengths) ** 2 * (time.abs() < lengths / 2)
            phase = 2 * torch.pi * self.cycles[chosen] * time
            waves = [wave(phase) * window / window.sum(0) for wave in (torch.cos, torch.sin)]
            holder = nn.Module()
            holder.matrix = nn.Buffer(torch.cat(waves, 1).float(), persistent=False)
            self.kernels.append(holder)

    @torch.no_grad()
    def forward(self, samples: Tensor) -> Tensor:
        parts = []
        with torch.autocast(samples.device.type, enabled=False):
            for matrix in self.kernels.buffers():
                unused = self.reach - len(matrix) // 2
                windows = samples[:, unused : samples.shape[1] - unused].unfold(1, len(matrix), self.hop)
                parts.append(torch.hypot(*(windows.contiguous() @ matrix).chunk(2, 2)))
        return torch.cat(parts, 2)
