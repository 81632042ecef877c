"""Remakes the networks that find the music in a track. It needs eSpeak NG and the extra `speech`.

    python -m csi.training.sounds MIDI WORK OUTPUT

MIDI is the unpacked clean subset of the Lakh MIDI Dataset, and WORK a folder for the clips.
"""

import argparse
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save
from torch import Tensor, nn

from csi.channels.music.cues import level_cues
from csi.channels.music.sounds import SPACINGS, cues_of
from csi.storage.atomic import replacing
from csi.training.sounds.clips import Clips
from csi.training.sounds.scenes import Scenes

SCENES, STEPS, BATCH = 2_000, 1_000, 16
WIDTH, TAPS = 32, (1, 3, 3, 3, 1)
SHIFT = 0.3  # standard deviations by which each cue of a scene is moved, since real sounds lie a little elsewhere


def network(cues: int) -> nn.Sequential:
    """As `csi.channels.music.sounds.logits` works it out."""
    layers = nn.Sequential()
    for sizes, taps, spacing in zip(pairwise([cues, *[WIDTH] * 4, 3]), TAPS, SPACINGS, strict=True):
        layers.append(nn.Conv1d(*sizes, taps, 1, taps // 2 * spacing, spacing, padding_mode="replicate"))
        layers.append(nn.ReLU())
    layers.pop(-1)
    return layers


def fit(cues: Tensor, kinds: Tensor) -> dict[str, Tensor]:
    """A network's arrays, from (scenes, cues, frames) and each frame's kind of sound."""
    torch.manual_seed(0)
    layers, (spread, mean) = network(cues.shape[1]), torch.std_mean(cues[:500], (0, 2), keepdim=True)
    optimiser = torch.optim.AdamW(layers.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 6e-3, total_steps=STEPS)
    for batch in torch.randint(len(cues), (STEPS, BATCH)):
        inputs = (cues[batch] - mean) / spread + SHIFT * torch.randn(BATCH, cues.shape[1], 1)
        optimiser.zero_grad()
        nn.functional.cross_entropy(layers(inputs), kinds[batch]).backward()
        optimiser.step()
        schedule.step()
    arrays = nn.Sequential(*list(layers)[::2]).state_dict()
    arrays["0.weight"] /= spread  # so that it takes the cues as they are
    arrays["0.bias"] -= (arrays["0.weight"] * mean).sum((1, 2))
    return arrays


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in "midi", "work", "output":
        parser.add_argument(name, type=Path)
    options = parser.parse_args()
    scenes = Scenes(Clips(options.midi, options.work).of_every_kind(), np.random.default_rng(0))
    cqts, labels = zip(*(scenes.scene() for _ in range(SCENES)), strict=True)
    cues, kinds = torch.tensor(np.array([cues_of(each).T for each in cqts], np.float32)), torch.tensor(np.array(labels))
    fitted = {"cqt": fit(cues, kinds), "stored": fit(cues[:, : -level_cues(cqts[0]).shape[1]], kinds)}
    with replacing(options.output) as temporary:
        temporary.write_bytes(save({f"{name}.{key}": each for name in fitted for key, each in fitted[name].items()}))


if __name__ == "__main__":
    main()
