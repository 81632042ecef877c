"""What each sound looks like in the CQT: sampled instruments, invented ones, and voices.

A spectrum is power over 84 bins, one for each of the 84 pitches that the bins stand for. It sums to 1 once the CQT's
own slope, which favours low bins, is taken out.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

BINS = 84
HARMONICS = 32
INVENTED, SINGERS, VOWELS = 96, 16, 16
# First and second formants, in Hz, of ah, eh, ee, oh, oo and uh.
FORMANTS = ((730, 1090), (530, 1840), (300, 2250), (520, 850), (330, 870), (600, 1300))


@dataclass(frozen=True)
class Timbres:
    spectra: Tensor  # (sounds, pitches, bins): the sampled programs, the invented ones, then each singer's vowels
    decay: Tensor  # (sounds, pitches): the fall in log power over a frame
    drums: Tensor  # (drums, bins)
    slope: Tensor  # (bins,): the power that the CQT gives a steady tone at each bin
    instruments: int  # how many sounds come before the voices


def _combs(levels: Tensor, detuning: Tensor, spread: Tensor) -> Tensor:
    """Spectra of harmonics with power `levels` (sounds, pitches, harmonics), `spread` semitones wide by vibrato."""
    places = torch.arange(BINS)[:, None] + 12 * torch.arange(1, HARMONICS + 1).log2()
    spectra = []
    for level, off, wide in zip(levels, detuning, spread, strict=True):
        distance = torch.arange(BINS) - places[:, :, None] - off
        variance = 0.36 + wide**2  # a Hann kernel's main lobe is close to this Gaussian
        spectra.append(torch.einsum("ph,phb->pb", level, torch.exp((-(distance**2) / (2 * variance)).clamp_min(-30))))
    return torch.stack(spectra)


def timbres(spectra: Tensor, decay: Tensor, device: torch.device) -> Timbres:
    """From the sampled magnitudes and decays, whose last program is the drum kit."""
    generator = torch.Generator().manual_seed(0)

    def uniform(low: float, high: float, *shape: int) -> Tensor:
        return low + (high - low) * torch.rand(shape, generator=generator)

    order = torch.arange(1.0, HARMONICS + 1)
    hertz = 32.703 * 2 ** (torch.arange(BINS) / 12)
    levels = order ** -uniform(0.5, 4, INVENTED, 1, 1) * 10 ** uniform(-0.8, 0.8, INVENTED, 1, HARMONICS)
    invented = _combs(levels.expand(-1, BINS, -1), uniform(-0.12, 0.12, INVENTED), uniform(0, 0.3, INVENTED))

    count = SINGERS * VOWELS
    vowels = torch.tensor(FORMANTS)[torch.arange(count) % len(FORMANTS)] * uniform(0.85, 1.25, count, 2)
    formants = torch.cat([vowels, uniform(2400, 3300, count, 1)], 1)[:, :, None, None]
    ratio = hertz[:, None] * order / formants
    resonance = (1 / ((1 - ratio**2) ** 2 + (ratio / 4) ** 2)).prod(1)
    tilt, looseness = (uniform(*limits, SINGERS).repeat_interleave(VOWELS) for limits in ((1, 2.6), (0.1, 0.4)))
    detuning, spread = looseness * torch.randn(count, generator=generator), looseness * uniform(0.3, 2, count)
    voices = _combs(resonance * order ** -tilt[:, None, None], detuning, spread)
    voices = voices + voices.mean(2, keepdim=True) * (torch.arange(BINS) > 30) * 10 ** uniform(-2.5, -1, count, 1, 1)

    slope = hertz[36] / hertz
    flat = torch.cat([spectra.float() ** 2 / slope, invented, voices])
    power = flat / flat.sum(2, keepdim=True).clamp_min(1e-9) * slope
    kit = len(spectra) - 1
    invented_decay = uniform(0, 1, INVENTED, 1).pow(2).expand(-1, BINS)
    decays = torch.cat([decay[:kit].float(), invented_decay, torch.zeros(count, BINS)])
    sounds = torch.cat([power[:kit], power[kit + 1 :]])
    drums = power[kit, 11:58]  # General MIDI's 35 to 81
    return Timbres(sounds.to(device), decays.to(device), drums.to(device), slope.to(device), kit + INVENTED)
