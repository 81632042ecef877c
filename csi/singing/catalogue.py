"""A prepared singing set: a list of its clips, and shards that hold each one's samples and notes."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from csi.errors import CsiError, Damaged
from csi.settings import from_plain, to_json
from csi.storage.atomic import check_format, write_text
from csi.storage.shards import READER, ShardStore

FORMAT = 1
VERSION = 1  # raise it when the stored values change
STEMS = LEAD, BACKING, BAND = "samples", "backing", "band"  # a song has all three, and any other clip the first
SIMULATED = ("simulated-same", "simulated-changed")
USUAL_PAIRS = (("female", "male"), SIMULATED)


@dataclass(frozen=True)
class Listed:
    """A clip, and what became of it."""

    clip: str
    singer: str  # the clip's own name where none is known
    group: str
    part: str
    key: str = ""  # in the shards; empty unless the clip can be used
    problem: str = ""
    mixed: bool = False  # its accompaniment was not removed


@dataclass(frozen=True)
class Catalogue:
    clips: tuple[Listed, ...]
    official: bool  # its test part is the source's own

    def within(self, part: str) -> list[Listed]:
        """`own` is the source's test part if it has one, else all of it."""
        if part == "own":
            part = "test" if self.official else "all"
        return [clip for clip in self.clips if part in (clip.part, "all")]


def write_sung_catalogue(path: Path, catalogue: Catalogue) -> None:
    write_text(path, to_json({"format": FORMAT, "reader": READER, "catalogue": catalogue}) + "\n")


def read_sung_catalogue(path: Path) -> Catalogue:
    try:
        stored = json.loads(path.read_bytes())
        check_format(path, stored["format"], FORMAT)
        return from_plain(Catalogue, stored["catalogue"])
    except (ValueError, KeyError, TypeError):
        raise Damaged(f"{path} is damaged. Delete it and run again to rebuild it.") from None


def worth_retrying(path: Path) -> bool:
    """Whether an earlier reader left clips out of this catalogue. It is False for one that cannot be read."""
    try:
        stored = json.loads(path.read_bytes())
        return stored.get("reader") != READER and any(clip.get("problem") for clip in stored["catalogue"]["clips"])
    except (FileNotFoundError, ValueError, KeyError, TypeError, AttributeError):
        return False


def open_clips(features: Path, rate: int) -> ShardStore:
    family = f"sung-{rate}-v{VERSION}"
    return ShardStore(features / family, family)


class Stored:
    """A usable clip, read from its shard as it is needed."""

    def __init__(self, listed: Listed, store: ShardStore) -> None:
        self.listed, self.store = listed, store
        self.key, self.group, self.length = listed.key, listed.group, store.length(listed.key, LEAD)
        self.has_band = store.holds(listed.key, BAND)

    @cached_property
    def notes(self) -> np.ndarray:
        return self.store.read(self.key, "notes")

    @cached_property
    def sharp(self) -> float:
        """Semitones by which the labels lie above the sung pitch. A model of fractional pitch must not learn them."""
        return float(self.store.read(self.key, "sharp")[0])

    @property
    def spread(self) -> float:
        return float(self.store.read(self.key, "spread")[0])

    def stem(self, name: str, start: int, stop: int) -> np.ndarray:
        """One of `STEMS`, which is zero beyond the clip's ends."""
        result = np.zeros(stop - start, np.float32)
        inside = self.store.read(self.key, name, max(0, start), max(0, stop))
        result[max(0, -start) :][: len(inside)] = inside
        return result

    def samples(self, start: int, stop: int) -> np.ndarray:
        """All its stems together, standardised."""
        return np.sum([self.stem(name, start, stop) for name in (STEMS if self.has_band else [LEAD])], 0)


def stored_clips(catalogue: Path, features: Path, rate: int, part: str) -> list[Stored]:
    listed, store = read_sung_catalogue(catalogue), open_clips(features, rate)
    return [Stored(clip, store) for clip in listed.within(part) if clip.key]


def compared_groups(groups: Iterable[str], named: Sequence[str]) -> tuple[str, ...]:
    """The two groups whose gap counts, the second less the first; none if there are not two to choose."""
    present = set(groups) - {""}
    pairs = [tuple(named)] if named else [*USUAL_PAIRS, tuple(sorted(present))]
    return next((pair for pair in pairs if len(pair) == 2 and present >= set(pair)), ())


def required_groups(groups: Iterable[str], named: Sequence[str], where: str) -> tuple[str, ...]:
    present = sorted(set(groups) - {""})
    if pair := compared_groups(present, named):
        return pair
    mend = "Name two of them in singing.compare" if len(present) > 1 else "Give the set `groups`, or `simulate`"
    raise CsiError(f"{where} needs two groups, and its clips have: {', '.join(present) or 'none'}. {mend}.")
