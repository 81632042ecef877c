"""The one record type of every source, and the catalogue that later stages read.

A *work* is a composition; a *track* is one recording of it. The catalogue has an entry for every listed track,
with or without audio, so that any stage can state its coverage.
"""

import json
import math
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal, TypeVar

from csi.errors import CsiError, Damaged
from csi.settings import Selection
from csi.storage.atomic import check_format, replacing

FORMAT = 1
CHROMA_COLUMN = "chroma"

Item = TypeVar("Item")
Name = TypeVar("Name")


@dataclass(frozen=True, slots=True)
class Track:
    """One row of a manifest."""

    track: str  # unique in its data set
    work: str
    path: Path | None = None
    url: str = ""
    split: str = ""  # the source's own: train, val, test or none
    start: float | None = None  # seconds
    end: float | None = None
    role: Literal["query", "reference", "both"] = "both"
    columns: Mapping[str, str] = field(default_factory=dict)  # all others, such as title

    @property
    def chroma(self) -> str:
        """If its file holds Da-TACOS's features in place of audio, the one to read."""
        holds_features = self.path and Path(self.path).suffix.lower() == ".h5"
        return self.columns.get(CHROMA_COLUMN, "") if holds_features else ""

    @property
    def texts(self) -> dict[str, str]:
        """The columns by which tracks can be grouped."""
        return {**self.columns, "track": self.track, "work": self.work, "split": self.split, "role": self.role}

    def overlaps(self, other: "Track") -> bool:
        """Of two spans of one file."""
        return max(self.start or 0, other.start or 0) < min(self.end or math.inf, other.end or math.inf)


@dataclass(frozen=True, slots=True)
class Entry:
    """A listed track, and what became of it."""

    track: Track  # its path is where the audio lies
    parts: Mapping[str, str]  # split -> train, val or test; a split that leaves the track out is absent
    key: str = ""  # names the audio's bytes and span; empty unless the track can be used
    problem: str = ""  # why it cannot; empty too for a track that no run needs
    lost: bool = False  # the problem is a bad file, which counts against max_lost, not a dead link

    def within(self, *selections: Selection) -> bool:
        """Whether any of them holds the track."""
        return any(each.part in ("all", self.parts.get(each.split)) for each in selections)


def grouped(items: Iterable[Item], name_of: Callable[[Item], Name]) -> dict[Name, list[Item]]:
    """The items under each name, in the order met."""
    groups: dict[Name, list[Item]] = {}
    for item in items:
        groups.setdefault(name_of(item), []).append(item)
    return groups


def refuse_repeats(names: Iterable[str], lists_the: str) -> None:
    for name, count in Counter(names).most_common(1):
        if count > 1:
            raise CsiError(f"{lists_the} {name!r} {count} times. Keep one.")


def portable(path: Path) -> Path:
    """Relative if inside the working directory, so that a project can be moved; else absolute."""
    whole = Path(os.path.normpath(path.absolute()))
    return whole.relative_to(Path.cwd()) if whole.is_relative_to(Path.cwd()) else whole


def write_catalogue(path: Path, entries: Iterable[Entry]) -> None:
    def plain(item: Any) -> Any:
        if isinstance(item, Path):
            return str(portable(item))
        return {each.name: getattr(item, each.name) for each in fields(item)}

    with replacing(path) as temporary, temporary.open("w", encoding="utf-8") as file:
        file.write(json.dumps({"format": FORMAT}) + "\n")
        count = 0
        for entry in entries:
            file.write(json.dumps(entry, default=plain) + "\n")
            count += 1
        file.write(json.dumps({"entries": count}) + "\n")


def read_catalogue(path: Path) -> Iterator[Entry]:
    with path.open(encoding="utf-8") as file, suppress(ValueError, KeyError, TypeError, StopIteration):
        check_format(path, json.loads(next(file))["format"], FORMAT)
        for count, line in enumerate(file):
            row = json.loads(line)
            if row == {"entries": count}:
                return
            track = row.pop("track")
            track["path"] = Path(track["path"]) if track["path"] else None
            yield Entry(Track(**track), **row)
    raise Damaged(f"{path} is damaged. Delete it and run again to rebuild it.")


def select(catalogue: Path, selection: Selection) -> list[Entry]:
    """The listed tracks of one part, usable or not."""
    return [entry for entry in read_catalogue(catalogue) if entry.within(selection)]
