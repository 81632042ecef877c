"""Random tunes, sung by synthetic voices of a high and a low register. It needs no file."""

from pathlib import Path

import numpy as np

from csi.corpus.clips import Clip, SungSource
from csi.notes.labels import Labels
from csi.synthesis.voice.melodies import performed, wandering

CLIPS, CLIPS_A_SINGER = 160, 2
REGISTERS = {"high": (60, 72), "low": (42, 54)}


def tracks(source: SungSource, cache: Path) -> list[Clip]:
    found = []
    for number in range(source.clips or CLIPS):
        singer, random = number // CLIPS_A_SINGER, np.random.default_rng([0, number])
        group = list(REGISTERS)[singer % 2]
        notes = performed(wandering(random), random.uniform(*REGISTERS[group]), random)
        found.append(Clip(str(number), labels=Labels(notes), singer=str(singer), group=group, voice=(singer, number)))
    return found
