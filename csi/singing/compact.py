"""Our own transcriber, small enough to train on a CPU.

One branch sees each quarter tone with its harmonics, through kernels that all pitches share, and gives its salience.
The other finds onsets and rests from what that branch saw at the sung pitch, the pitch's moves and a coarse spectrum.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool1d, pad

from csi.models.layers import scaled
from csi.singing.cqt import ConstantQ
from csi.singing.heads import BINS, LOWEST, QuarterTones, peak_pitch
from csi.singing.settings import SungRun

SPECTRUM = 180  # quarter tones, up to 7.2 kHz
HARMONICS = (-24, 0, 14, 24, 38, 48, 56, 62)  # bins from a pitch to 1/2, 1, 3/2, 2, 3, 4, 5 and 6 times its frequency
BAND = 10  # bins in a band of the coarse spectrum
FLOOR = 1e-3  # of a magnitude, in a clip of unit variance
LAGS = (1, 3)  # frames over which change is measured


def change(values: Tensor, lag: int) -> Tensor:
    """(batch, frames, n), from `lag` frames before to `lag` frames after."""
    return pad(values[:, 2 * lag :] - values[:, : -2 * lag], (0, 0, lag, lag))


def at_harmonics(spectrum: Tensor, harmonics: tuple[int, ...] = HARMONICS) -> list[Tensor]:
    """For each harmonic, (..., `BINS`): the spectrum's value at that harmonic of every pitch."""
    padded = pad(spectrum, (-harmonics[0], BINS + harmonics[-1] - SPECTRUM))
    return [padded[..., each - harmonics[0] :][..., :BINS] for each in harmonics]


class Compact(nn.Module):
    head = QuarterTones
    hop, piece, overlap = 320, 1_000, 32  # the overlap holds all that a frame sees, so pieces join exactly
    channels = 96
    dilations: tuple[int, ...] = 1, 2, 4, 8, 1
    more_cues = 0  # that a subclass adds

    def __init__(self, run: SungRun) -> None:
        super().__init__()
        self.cqt = ConstantQ(16_000, self.hop, LOWEST, SPECTRUM, longest=1_024)
        self.context = self.cqt.reach
        maps, channels = scaled(16, run.training.width), scaled(self.channels, run.training.width)
        self.harmonics = self.pitch_branch(maps)
        self.salience = nn.Linear(maps, 1, bias=False)
        cues = maps + SPECTRUM // BAND + 1 + 4 * len(LAGS) + self.more_cues
        self.entry = nn.Sequential(nn.Conv1d(cues, channels, 5, padding=2), nn.BatchNorm1d(channels), nn.ReLU())
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.Conv1d(channels, channels, 3, padding=dilation, dilation=dilation, bias=False),
                nn.BatchNorm1d(channels),
                nn.ReLU(),
            )
            for dilation in self.dilations
        )
        self.size = channels + BINS

    def pitch_branch(self, maps: int) -> nn.Module:
        return nn.Sequential(
            nn.Conv2d(len(HARMONICS), maps, 3, padding=1),
            nn.ReLU(inplace=True),
            nn.Conv2d(maps, maps, 3, padding=(2, 1), dilation=(2, 1)),
            nn.ReLU(inplace=True),
        )

    def views(self, samples: Tensor, magnitude: Tensor, level: Tensor, shape: Tensor) -> list[Tensor]:
        """What that branch reads, each (batch, frames, bins). The last three arguments are forms of the CQT."""
        return at_harmonics(2 * shape)

    def cues(self, samples: Tensor, level: Tensor, belief: Tensor, pitch: Tensor) -> list[Tensor]:
        """Each is (batch, frames, n). `level` is the log of the CQT, and `belief` each quarter tone's probability."""
        found = [avg_pool1d(level, BAND), belief.amax(2, keepdim=True)]
        for lag in LAGS:
            glide, flux = change(pitch, lag).tanh(), 4 * change(level, lag)
            found += [glide, glide.abs(), flux.relu().mean(2, keepdim=True), (-flux).relu().mean(2, keepdim=True)]
        return found

    def forward(self, samples: Tensor) -> Tensor:
        unused = self.context - self.cqt.reach
        magnitude = self.cqt(samples[:, unused : samples.shape[1] - unused])
        level = torch.log1p(magnitude / FLOOR) / 4
        shape = (magnitude / (magnitude.amax(2, keepdim=True) + 10 * FLOOR)).sqrt()  # alike at any loudness
        stacked = torch.stack(self.views(samples, magnitude, level, shape), 3)
        maps = self.harmonics(stacked.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)  # (batch, frames, bins, channels)
        salience = 4 * self.salience(maps)[..., 0].float()
        belief, pitch = salience.detach().softmax(2), peak_pitch(salience.detach())[..., None]
        cues = [(belief[:, :, None] @ maps)[:, :, 0], *self.cues(samples, level, belief, pitch)]
        timing = self.entry(torch.cat(cues, 2).transpose(1, 2))
        for block in self.blocks:
            timing = timing + block(timing)
        return torch.cat([timing.transpose(1, 2), salience], 2)
