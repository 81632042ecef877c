"""The label predictors: linear maps from an encoder's frames, with their targets, loss (Eq. 2) and reading.

Labels are (batch, frames): `onset` is 1 in a note's first frame, and `pitch` is its MIDI pitch, or 0 through a rest.
Logits are (batch, frames, outputs), of which the first is the onset's and the second the silence's.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, max_pool1d, one_hot

LOWEST_OCTAVE, OCTAVES = 3, 4  # from MIDI 36
LOWEST, BINS = 28, 128  # of the fractional head: quarter tones from E1 to G6


def timing_loss(logits: Tensor, targets: Tensor, onset_weight: float) -> dict[str, Tensor]:
    weight = logits.new_full((), onset_weight)
    return {
        "onset": binary_cross_entropy_with_logits(logits[..., 0], targets[..., 0], pos_weight=weight),
        "silence": binary_cross_entropy_with_logits(logits[..., 1], targets[..., 1]),
    }


def surprise(logits: Tensor, targets: Tensor) -> Tensor:
    """Cross-entropy, averaged over frames. A frame whose target is all zeros adds nothing."""
    return -(targets * logits.log_softmax(-1)).sum(-1).mean()


class Semitones(nn.Linear):
    """The paper's 20 values: onset, silence, 4 octaves and "none", 12 pitch classes and "none"."""

    fractional = False
    PARTS = (2, OCTAVES + 1, 13)

    def __init__(self, size: int) -> None:
        super().__init__(size, sum(self.PARTS))
        self.outputs = self.out_features

    def targets(self, onset: Tensor, pitch: Tensor) -> Tensor:
        """A pitch outside the four octaves takes the nearest of them."""
        silent, whole = pitch == 0, (pitch + 0.5).long()
        octave = (whole // 12 - LOWEST_OCTAVE).clamp(0, OCTAVES - 1).masked_fill(silent, OCTAVES)
        classes = one_hot(octave, OCTAVES + 1), one_hot((whole % 12).masked_fill(silent, 12), 13)
        return torch.cat([onset[..., None], silent[..., None], *classes], -1).float()

    def losses(self, logits: Tensor, targets: Tensor) -> dict[str, Tensor]:
        _, octave, name = zip(logits.split(self.PARTS, -1), targets.split(self.PARTS, -1), strict=True)
        return timing_loss(logits, targets, 15) | {"pitch": surprise(*octave) + surprise(*name)}

    def pitch(self, logits: Tensor) -> Tensor:
        """Each frame's vote; 0 for none."""
        _, octave, name = (part.argmax(-1) for part in logits.split(self.PARTS, -1))
        return (12.0 * (octave + LOWEST_OCTAVE) + name) * ((octave < OCTAVES) & (name < 12))


def peak_pitch(salience: Tensor) -> Tensor:
    """The centre of mass within a semitone of the highest bin, as a MIDI pitch."""
    bins = torch.arange(BINS, device=salience.device)
    near = (bins - salience.argmax(-1, keepdim=True)).abs() <= 2
    return LOWEST + (salience.masked_fill(~near, -torch.inf).softmax(-1) * bins).sum(-1) / 2


class QuarterTones(nn.Module):
    """Onset and silence from a frame's first values, and a fractional pitch from its last, which are one a bin."""

    fractional = True
    outputs = 2 + BINS

    def __init__(self, size: int) -> None:
        super().__init__()
        self.timing = nn.Linear(size - BINS, 2)
        self.sharpness = nn.Parameter(torch.ones(()))

    def forward(self, frames: Tensor) -> Tensor:
        return torch.cat([self.timing(frames[..., :-BINS]), self.sharpness * frames[..., -BINS:]], -1)

    def targets(self, onset: Tensor, pitch: Tensor) -> Tensor:
        """Labellers place an onset to within a frame or so, so its neighbours get a half."""
        spread = torch.maximum(onset, max_pool1d(onset[:, None], 3, 1, 1)[:, 0] / 2)
        distance = torch.arange(BINS, device=pitch.device) - 2 * (pitch[..., None] - LOWEST)
        bell = (-(distance**2) / (2 * 0.6**2)).softmax(-1) * (pitch[..., None] > 0)
        return torch.cat([spread[..., None], (pitch == 0)[..., None], bell], -1)

    def losses(self, logits: Tensor, targets: Tensor) -> dict[str, Tensor]:
        return timing_loss(logits, targets, 2) | {"pitch": 0.25 * surprise(logits[..., 2:], targets[..., 2:])}

    def pitch(self, logits: Tensor) -> Tensor:
        return peak_pitch(logits[..., 2:]) * (logits[..., 1] < 0)  # a silent frame has no vote
