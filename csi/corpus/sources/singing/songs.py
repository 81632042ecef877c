"""Passages of MIDI arrangements, by default Lakh's, in which a synthetic voice sings the tune over the other parts."""

from pathlib import Path

import numpy as np

from csi.corpus.clips import Clip, SungSource
from csi.corpus.sources.singing.midi import REGISTER, clips_of_titles, fetch_files
from csi.notes import Notes
from csi.notes.labels import Labels
from csi.synthesis.voice.songs import passage

__all__ = ["fetch_files", "tracks"]

TRIES = 3  # passages, since one may have too little of the tune


def song_in(title: str, notes: Notes, seed: int) -> Clip | None:
    random = np.random.default_rng([1, seed])
    for _ in range(TRIES):
        if found := passage(notes, random.uniform(*REGISTER), random):
            return Clip(title, labels=Labels(found[0]), voice=(seed, seed), accompaniment=found[1])
    return None


def tracks(source: SungSource, cache: Path) -> list[Clip]:
    return clips_of_titles(source, cache, song_in)
