"""Melodies from a folder or archive of MIDI files, by default Lakh's, each sung by a synthetic voice of its own."""

from contextlib import closing
from pathlib import Path

import numpy as np

from csi.corpus.sources import midi
from csi.errors import CsiError
from csi.notes import read_midi
from csi.settings import Source, fingerprint
from csi.singing.labels import Labels
from csi.singing.settings import SungSource
from csi.singing.sources import Clip
from csi.synthesis.melodies import melody, performed
from csi.workers import Job, isolated

CLIPS = 1_000
REGISTER = (43, 74)  # of a clip's middle note: from a bass to a child


def sung_line(path: Path, seed: int) -> np.ndarray | None:
    random = np.random.default_rng([1, seed])
    try:
        line = melody(read_midi(path), random)
    except CsiError:
        return None
    return None if line is None else performed(line, random.uniform(*REGISTER), random)


def clips(source: SungSource, cache: Path) -> list[Clip]:
    """One from each title, until there are enough."""
    files = Source("midi", source.path, versions=2)
    tracks = sorted(
        {track.work: track for track in midi.tracks(files, cache)}.values(), key=lambda t: fingerprint(t.work)
    )
    seeds = [int(track.columns["digest"][:8], 16) for track in tracks]
    jobs = (
        Job(track.track, sung_line, (midi.file_of(track, files, cache), seed), 60)
        for track, seed in zip(tracks, seeds, strict=True)
    )
    found: list[Clip] = []
    with closing(isolated(jobs, 1)) as lines:
        for track, seed, notes in zip(tracks, seeds, lines, strict=True):
            if isinstance(notes, np.ndarray):
                found.append(Clip(track.work, Labels(notes), voice=(seed, seed)))
            if len(found) == (source.clips or CLIPS):
                break
    return found
