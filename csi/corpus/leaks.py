"""What a model could have met before it is tested on it, and recordings whose labels contradict each other."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

from csi.corpus.downloading.videos import video_id
from csi.corpus.tracks import Entry, grouped

LeakKind = Literal["work", "video", "audio", "two works", "listed twice", "same recording"]


@dataclass(frozen=True)
class Leak:
    kind: LeakKind
    name: str  # of the work, video, audio key or track
    parts: tuple[str, ...]
    works: tuple[str, ...]
    tracks: tuple[str, ...]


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


def leaked_works(train_entries: Iterable[Entry], test_entries: Iterable[Entry], same_set: bool = True) -> int:
    """How many test works share a video or audio with training or, within one data set, their id.

    Tracks with a problem were neither trained on nor scored, and do not count.
    """

    def marks(entry: Entry) -> set[tuple[str, str]]:
        named = {"work": entry.track.work if same_set else "", "video": _video(entry), "audio": entry.key}
        return set() if entry.problem else {(kind, name) for kind, name in named.items() if name}

    trained = {mark for entry in train_entries for mark in marks(entry)}
    return len({entry.track.work for entry in test_entries if not trained.isdisjoint(marks(entry))})
