"""An arrangement played again on other instruments and in another register, with its notes and rhythm kept.

Whoever chooses the seeds decides what goes with what: a seed for each track makes timbre and register say nothing of
the work, and a seed for each work plants a confound.
"""

import random

import numpy as np

from csi.notes import Notes, varied

# General MIDI programs: keyboards, organs, guitars, strings, voices, brass, reeds and pipes.
INSTRUMENTS = (*range(8), 11, *range(16, 21), 22, *range(24, 31), 40, 41, 42, 46, *range(48, 55), *range(56, 76))
BASSES = tuple(range(32, 40))
REGISTERS = (52, 74)  # the lowest and highest MIDI pitch of the median note


def recast(notes: Notes, timbre_seed: str, register_seed: str) -> Notes:
    """One bass for the bass parts and one instrument for all the others, moved to a register. Drums stay."""
    pitched = ~notes["drum"]
    if not pitched.any():
        return notes
    band = random.Random(f"timbre {timbre_seed}")
    instrument, bass = band.choice(INSTRUMENTS), band.choice(BASSES)
    played = notes.copy()
    played["program"][pitched] = np.where(np.isin(notes["program"][pitched], BASSES), bass, instrument)
    register = random.Random(f"register {register_seed}").randint(*REGISTERS)
    return varied(played, register - int(np.median(notes["pitch"][pitched])))
