"""What a model could have met before it is tested on it, and recordings whose labels contradict each other."""

import json
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from csi.corpus.tracks import Entry, grouped
from csi.settings import Selection, Split
from csi.storage.atomic import check_format, write_json
from csi.storage.video_ids import video_id

FORMAT = 1
LEFT_OUT = ".left-out.json"  # beside what was made without those tracks

LeakKind = Literal["work", "video", "audio", "copy", "two works", "listed twice", "same recording"]


@dataclass(frozen=True)
class Leak:
    kind: LeakKind
    name: str  # of the work, video, audio key or track
    parts: tuple[str, ...]
    works: tuple[str, ...]
    tracks: tuple[str, ...]


@dataclass(frozen=True)
class StoredSet:
    catalogue: Path
    features: Path


@dataclass(frozen=True)
class Trial:
    """Training under one split, and then scoring a part of a set."""

    split: Split
    dataset: str
    selection: Selection
    from_audio: bool = True  # training from notes meets no recording


@dataclass(frozen=True)
class LeakedTrack:
    """A track that training would use, and a held-out track that is the same recording."""

    split: str
    part: str  # train or val
    track: str
    work: str
    key: str
    held_set: str
    held_part: str
    held_track: str
    held_work: str

    @property
    def name(self) -> str:
        """It changes with the track's audio."""
        return f"{self.key} {self.track}"


def write_leaked(path: Path, leaked: Iterable[LeakedTrack]) -> None:
    write_json(path, {"format": FORMAT, "leaked": [vars(each) for each in leaked]})


def read_leaked(path: Path | None, split: str | None) -> list[LeakedTrack]:
    """Those of one split. No file stands for none."""
    if not path:
        return []
    stored = json.loads(path.read_bytes())
    check_format(path, stored["format"], FORMAT)
    return [LeakedTrack(**each) for each in stored["leaked"] if each["split"] == split]


def left_out_before(output: Path) -> set[str]:
    """The names of the tracks that have been left out of a model or of clusters."""
    memory = output.with_suffix(LEFT_OUT)
    return set(json.loads(memory.read_bytes())) if memory.exists() else set()


def without_leaked(
    entries: Iterable[Entry], path: Path | None, split: str | None, output: Path | None = None
) -> list[Entry]:
    """Less those too that were left out of `output` before, so that two configs settle on one model."""
    left_out = {each.name for each in read_leaked(path, split)}
    if path and output:
        earlier = left_out_before(output)
        left_out |= earlier
        if left_out != earlier:
            write_json(output.with_suffix(LEFT_OUT), sorted(left_out))
    return [entry for entry in entries if f"{entry.key} {entry.track.track}" not in left_out]


def _video(entry: Entry) -> str:
    return video_id(entry.track.url)


def _passage(entry: Entry) -> str:
    """The video and span: two songs of one concert are different recordings."""
    track = entry.track
    if track.url and (track.start or track.end):
        return f"{_video(entry)}@{track.start or 0:g}-{track.end or ''}"
    return _video(entry)


def _shared(entries: list[Entry], name_of: Callable[[Entry], str]) -> list[tuple[str, list[Entry]]]:
    return [(name, group) for name, group in grouped(entries, name_of).items() if name and len(group) > 1]


def leaks(entries: Iterable[Entry], split: str | None) -> list[Leak]:
    """The works, videos and identical audio in two parts of a split, and the recordings filed under two works.

    The works that `seen` shares on purpose are no leak. `listed twice` is a track that two official lists name;
    it is used in the held-out part only. Without a split, only `two works` can be found.
    """

    def leak(kind: LeakKind, name: str, group: list[Entry], *also: str) -> Leak:
        among = {entry.parts.get(split or "") for entry in group}.union(also)
        parts = tuple(part for part in ("train", "val", "test") if part in among)
        works = tuple(sorted({entry.track.work for entry in group}))
        return Leak(kind, name, parts, works, tuple(sorted(entry.track.track for entry in group)))

    listed = list(entries)
    names: dict[LeakKind, Callable[[Entry], str]] = {"video": _video, "audio": lambda entry: entry.key}
    if split != "seen":
        names = {"work": lambda entry: entry.track.work, **names}
    found = [leak(kind, *group) for kind, name_of in names.items() for group in _shared(listed, name_of)]
    found = [each for each in found if len(each.parts) > 1]
    same = [leak("two works", *group) for name_of in (names["audio"], _passage) for group in _shared(listed, name_of)]
    found += {each.tracks: each for each in same if len(each.works) > 1}.values()
    if split == "official":
        twice = [(entry, entry.track.columns.get("also_in", "").split()) for entry in listed]
        found += [leak("listed twice", entry.track.track, [entry], *also) for entry, also in twice if also]
    return found


def leaked_works(
    train_entries: Iterable[Entry], test_entries: Iterable[Entry], same_set: bool = True, copied: Collection[str] = ()
) -> int:
    """How many test works share a video or audio with training, have a `copied` track or, within one set, their id.

    Tracks with a problem were neither trained on nor scored, and do not count.
    """

    def marks(entry: Entry) -> set[tuple[str, str]]:
        named = {"work": entry.track.work if same_set else "", "video": _video(entry), "audio": entry.key}
        return set() if entry.problem else {(kind, name) for kind, name in named.items() if name}

    trained = {mark for entry in train_entries for mark in marks(entry)}
    met = (entry for entry in test_entries if entry.track.track in copied or not trained.isdisjoint(marks(entry)))
    return len({entry.track.work for entry in met})
