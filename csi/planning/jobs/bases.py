"""Whether a finished job with a `basis` still stands.

It does if its recorded basis has all of the present one, and it left out all the leaks that it now must. So a model
that left out more tracks than it need have is kept.
"""

import json
from functools import lru_cache
from pathlib import Path

from csi.corpus.labels import categories, column_of
from csi.corpus.leaks import left_out_before, read_leaked
from csi.corpus.tracks import Entry, read_catalogue
from csi.errors import Damaged
from csi.planning.checksums import record_of
from csi.planning.jobs.job import Basis, Job
from csi.settings import Selection, stable_hash
from csi.singing.catalogue import read_sung_catalogue
from csi.storage.atomic import write_json

UNREADABLE = (FileNotFoundError, Damaged, ValueError)

Version = tuple[Path, int, int]  # of a file that thousands of jobs may ask about


def _version(file: Path) -> Version:
    status = file.stat()
    return file.absolute(), status.st_mtime_ns, status.st_ino  # two quick writes may have one time


@lru_cache(4)
def _entries(catalogue: Version) -> list[Entry]:
    return list(read_catalogue(catalogue[0]))


@lru_cache(256)
def _digest(catalogue: Version, selection: Selection) -> str:
    entries = (entry for entry in _entries(catalogue) if entry.within(selection))
    return stable_hash([(entry.track.track, entry.track.work, entry.track.role, entry.key) for entry in entries])


@lru_cache(256)
def _label_digest(catalogue: Version, selection: Selection, column: str) -> str:
    return stable_hash(categories([entry.track for entry in _entries(catalogue) if entry.within(selection)], column))


@lru_cache(256)
def _sung_digest(catalogue: Version, part: str) -> str:
    clips = read_sung_catalogue(catalogue[0]).within(part)
    return stable_hash([(clip.clip, clip.singer, clip.group, clip.key, clip.mixed) for clip in clips])


@lru_cache(256)
def _leaked(leaks: Version, split: str | None) -> frozenset[str]:
    return frozenset(each.name for each in read_leaked(leaks[0], split))


def tracks_of(catalogue: Path, *selections: Selection) -> Basis:
    version = _version(catalogue)
    return {f"{catalogue.parent.name} {each.split} {each.part}: {_digest(version, each)}" for each in selections}


def labels_of(catalogue: Path, selection: Selection, *labels: str) -> Basis:
    return {f"{label}: {_label_digest(_version(catalogue), selection, column_of(label))}" for label in labels}


def clips_of(catalogue: Path, *parts: str) -> Basis:
    return {f"{catalogue.parent.name} {part}: {_sung_digest(_version(catalogue), part)}" for part in parts}


def leaks_in(file: Path | None, split: str | None) -> frozenset[str]:
    """Until the leaks have been looked for, there are taken to be none."""
    return _leaked(_version(file), split) if file and file.exists() else frozenset()


def present_basis(job: Job) -> Basis | None:
    """None if it has none, or if a file that it is read from is missing or damaged."""
    try:
        return job.basis() if job.basis else None
    except UNREADABLE:
        return None


def recorded_basis(job: Job) -> Basis | None:
    try:
        return set(json.loads(record_of(job.outputs[0], "bases").read_bytes()))
    except (FileNotFoundError, ValueError):
        return None


def record_basis(job: Job) -> None:
    if (basis := present_basis(job)) is not None:
        write_json(record_of(job.outputs[0], "bases"), sorted(basis))


def holds(job: Job, then: Basis | None) -> bool | None:
    """Whether the job, made from `then`, still stands. None if that cannot be told before its lists are made again."""
    if (now := present_basis(job)) is None:
        return None
    try:
        return then is not None and now <= then and (not job.leaks() or job.leaks() <= left_out_before(job.outputs[0]))
    except UNREADABLE:
        return None


def is_outdated(job: Job) -> bool:
    """Whether the catalogues show that its output was made from other tracks. Where either is unknown, it is not."""
    then = recorded_basis(job)
    return then is not None and holds(job, then) is False
