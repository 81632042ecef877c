"""Melodies from a folder or archive of MIDI files, by default Lakh's, each sung by a synthetic voice of its own."""

from contextlib import closing
from pathlib import Path

import numpy as np

from csi.corpus.clips import Clip, SungSource
from csi.corpus.downloading.fetch import as_folder
from csi.corpus.sources.covers import midi
from csi.corpus.tracks import Track
from csi.errors import CsiError
from csi.notes import read_midi
from csi.notes.labels import Labels
from csi.settings import Source, stable_hash
from csi.synthesis.voice.melodies import melody, performed
from csi.workers import Job, isolated

CLIPS = 1_000
REGISTER = (43, 74)  # of a clip's middle note: from a bass to a child


def seed_of(track: Track) -> int:
    return int(track.columns["digest"][:8], 16)


def sung_line(path: Path, seed: int) -> np.ndarray | None:
    random = np.random.default_rng([1, seed])
    try:
        line = melody(read_midi(path), random)
    except CsiError:
        return None
    return None if line is None else performed(line, random.uniform(*REGISTER), random)


def fetch_files(cache: Path) -> None:
    """Put Lakh where `tracks` finds it."""
    as_folder(None, midi.LAKH, cache / "midi")


def tracks(source: SungSource, cache: Path) -> list[Clip]:
    """One from each title, until there are enough."""
    files = Source("midi", source.path, versions=2)
    by_work = {track.work: track for track in midi.tracks(files, cache)}
    chosen = [by_work[work] for work in sorted(by_work, key=stable_hash)]
    jobs = (Job(each.track, sung_line, (midi.file_of(each, files, cache), seed_of(each)), 60) for each in chosen)
    found: list[Clip] = []
    with closing(isolated(jobs, 1)) as lines:
        for track, notes in zip(chosen, lines, strict=True):
            if isinstance(notes, np.ndarray):
                found.append(Clip(track.work, labels=Labels(notes), voice=(seed_of(track), seed_of(track))))
            if len(found) == (source.clips or CLIPS):
                break
    return found
