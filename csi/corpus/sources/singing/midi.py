"""Melodies from a folder or archive of MIDI files, by default Lakh's, each sung by a synthetic voice of its own."""

from collections.abc import Callable
from contextlib import closing
from itertools import islice
from pathlib import Path

import numpy as np

from csi.corpus.clips import Clip, SungSource
from csi.corpus.downloading.fetch import as_folder
from csi.corpus.sources.covers import midi
from csi.corpus.tracks import Track
from csi.errors import CsiError
from csi.notes import Notes, read_midi
from csi.notes.labels import Labels
from csi.settings import Source, stable_hash
from csi.synthesis.voice.melodies import melody, performed
from csi.workers import Job, isolated

CLIPS = 1_000
REGISTER = (43, 74)  # of a clip's middle note: from a bass to a child

Maker = Callable[[str, Notes, int], Clip | None]  # from a title, its arrangement and a seed


def seed_of(track: Track) -> int:
    return int(track.columns["digest"][:8], 16)


def solo_in(title: str, notes: Notes, seed: int) -> Clip | None:
    random = np.random.default_rng([1, seed])
    if (line := melody(notes, random)) is None:
        return None
    return Clip(title, labels=Labels(performed(line, random.uniform(*REGISTER), random)), voice=(seed, seed))


def _clip_of(track: Track, path: Path, make: Maker) -> Clip | None:
    try:
        return make(track.work, read_midi(path), seed_of(track))
    except CsiError:
        return None


def fetch_files(cache: Path) -> None:
    """Put Lakh where `tracks` finds it."""
    as_folder(None, midi.LAKH, cache / "midi")


def clips_of_titles(source: SungSource, cache: Path, make: Maker) -> list[Clip]:
    """One from each title, until there are enough."""
    files = Source("midi", source.path, versions=2)
    by_work = {track.work: track for track in midi.tracks(files, cache)}
    chosen = [by_work[work] for work in sorted(by_work, key=stable_hash)]
    jobs = (Job(each.track, _clip_of, (each, midi.file_of(each, files, cache), make), 60) for each in chosen)
    with closing(isolated(jobs, 1)) as clips:
        return list(islice((clip for clip in clips if isinstance(clip, Clip)), source.clips or CLIPS))


def tracks(source: SungSource, cache: Path) -> list[Clip]:
    return clips_of_titles(source, cache, solo_in)
