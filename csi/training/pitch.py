"""The fixed summary of a stretch of F0 that KDM takes as its factor."""

import torch
from torch import Tensor

BANDS = 18  # of two semitones each, over Praat's range of 75 to 600 Hz
SUMMARY_SIZE = BANDS + 3


def f0_summary(hertz: Tensor, keep_register: bool = True) -> Tensor:
    """(batch, times), 0 where unvoiced -> mean and spread in semitones, voiced share, and a histogram.

    Without the register, each row is standardised first, as voice conversion does, and only its shape is left.
    """
    voiced = (hertz > 0).float()
    count = voiced.sum(1, keepdim=True).clamp_min(1)
    semitones = 12 * torch.log2(hertz.float().clamp(75, 600) / 75)
    mean = (semitones * voiced).sum(1, keepdim=True) / count
    spread = (((semitones - mean) ** 2 * voiced).sum(1, keepdim=True) / count).sqrt()
    if keep_register:
        band = semitones / 2
    else:
        band = BANDS / 2 + 3 * (semitones - mean) / spread.clamp_min(1e-3)
        mean, spread = torch.zeros_like(mean), torch.zeros_like(spread)
    histogram = voiced.new_zeros(len(hertz), BANDS).scatter_add(1, band.long().clamp(0, BANDS - 1), voiced)
    return torch.cat([mean, spread, voiced.mean(1, keepdim=True), histogram / count], 1)
