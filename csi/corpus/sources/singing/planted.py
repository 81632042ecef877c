"""Synthetic singers with a planted gap, on which to try a remedy. It needs no file.

The group `scarce` sings a twentieth of the training clips, and half of the others. Its notes are higher and quicker
than those of the group `common`, and its voices are airy.
"""

from pathlib import Path

import numpy as np

from csi.corpus.clips import Clip, SungSource
from csi.notes.labels import Labels
from csi.synthesis.voice.melodies import performed, wandering

CLIPS, RARITY = 400, 20
PARTS = {"train": 0.6, "val": 0.1, "test": 0.3}  # shares of the clips
GROUPS = {"common": ((43, 57), 1.0), "scarce": ((62, 74), 0.7)}  # the register, and the length of the notes


def tracks(source: SungSource, cache: Path) -> list[Clip]:
    found: list[Clip] = []
    for part, share in PARTS.items():
        for place in range(max(2, round(share * (source.clips or CLIPS)))):
            scarce, seed = place % (RARITY if part == "train" else 2) == 0, 1_000_000 + len(found)
            group, random = "scarce" if scarce else "common", np.random.default_rng([7, seed])
            register, length = GROUPS[group]
            notes = performed(wandering(random) * [length, length, 1], random.uniform(*register), random)
            name, labels = str(len(found)), Labels(notes)
            found.append(Clip(name, split=part, labels=labels, group=group, voice=(seed, seed), airy=scarce))
    return found
