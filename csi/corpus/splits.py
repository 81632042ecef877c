"""The splits `official`, `unseen` and `seen`, from the listed tracks alone, so that new downloads move nothing.

Each work draws a number from a hash of its name. The lowest tenth of the range is test and the highest is val.
A small set would then be far from 8:1:1, so the counts are kept near a tenth; only there does a new work move others.
"""

import hashlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from csi.corpus.tracks import Entry, Track, grouped

HELD_OUT = 0.1  # of the works, for each of val and test
SEEN = 0.25  # of the test works
_SLACK = 0.1  # how far a count may stray from its share
PARTS_COLUMN = "csi_parts"  # of a stored manifest whose splits `designs` has changed


def draw(purpose: str, name: str) -> float:
    """A number from 0 to 1 that is random and fixed."""
    return int.from_bytes(hashlib.sha256(f"{purpose}:{name}".encode()).digest()[:6]) / 2**48


def _near(count: int, share: float) -> int:
    return min(max(count, round(share * (1 - _SLACK))), round(share * (1 + _SLACK)))


def _part_at(place: float, test_below: float, val_from: float) -> str:
    if place < test_below:
        return "test"
    return "val" if place >= val_from else "train"


def _unseen(members: dict[str, list[Track]]) -> dict[str, str]:
    """Each work's part. Only works with several versions can be queried, so only they count towards the tenths."""
    draws = {work: draw("work", work) for work in members}
    part = {work: _part_at(place, HELD_OUT, 1 - HELD_OUT) for work, place in draws.items()}
    ranked = sorted((work for work in members if len(members[work]) > 1), key=draws.__getitem__)
    total, drawn = len(ranked), Counter(part[work] for work in ranked)
    test = min(max(2, _near(drawn["test"], HELD_OUT * total)), total // 2)
    val = min(max(2, _near(drawn["val"], HELD_OUT * total)), (total - 1) // 2)  # one is always left to train on
    return part | {work: _part_at(rank, test, total - val) for rank, work in enumerate(ranked)}


def _seen(members: dict[str, list[Track]], unseen: dict[str, str]) -> tuple[dict[str, str], set[str]]:
    """Each work's part, and the tracks of test works that go to train all the same."""
    part = dict(unseen)
    ranked = sorted((work for work in members if len(members[work]) > 1), key=lambda work: draw("seen", work))
    tested = [work for work in ranked if part[work] == "test"]
    wanted = max(1, round(SEEN * len(tested)))
    shared = [work for work in tested if len(members[work]) > 2][:wanted]
    # Where too few test works can spare a track, two-version ones change places with training works that can.
    larger = [work for work in ranked if part[work] == "train" and len(members[work]) > 2][: wanted - len(shared)]
    for large, small in zip(larger, (work for work in tested if len(members[work]) == 2), strict=False):
        part[large], part[small] = "test", "train"
        shared.append(large)
    moved = set()
    for work in shared:
        names = sorted((track.track for track in members[work]), key=lambda name: draw("track", name))
        moved.update(names[: len(names) // 2])
    return part, moved


def fold_names(count: int) -> tuple[str, ...]:
    """Each fold is a split of its own, with a train and a test part."""
    return tuple(f"fold{number + 1}" for number in range(count))


def is_fold(split: str | None) -> bool:
    return bool(split and split.startswith("fold"))


def as_cell(parts: Mapping[str, str | None]) -> str:
    """Such as `unseen=train fold1=test`."""
    return " ".join(f"{split}={part}" for split, part in parts.items() if part) or "none"


def _from_cell(cell: str) -> dict[str, str]:
    return {split: part for split, _, part in (word.partition("=") for word in cell.split()) if part}


def parts(tracks: Sequence[Track]) -> list[dict[str, str]]:
    """For each track, its part in each split that has a place for it."""
    if all(PARTS_COLUMN in track.columns for track in tracks):
        return [_from_cell(track.columns[PARTS_COLUMN]) for track in tracks]
    members = grouped(tracks, lambda track: track.work)
    unseen = _unseen(members)
    seen, moved = _seen(members, unseen)

    def parts_of(track: Track) -> dict[str, str]:
        drawn = {"unseen": unseen[track.work], "seen": "train" if track.track in moved else seen[track.work]}
        return {"official": track.split} | drawn if track.split else drawn

    return [parts_of(track) for track in tracks]


def _interleaved(groups: Iterable[list[str]], least: int = 0) -> list[str]:
    """One order, of which any beginning holds the groups in proportion. The `least` first of each group lead."""
    places = {
        work: (rank >= least, (rank + 0.5) / len(group), work) for group in groups for rank, work in enumerate(group)
    }
    return sorted(places, key=places.__getitem__)


def subset(tracks: Sequence[Track], works: int) -> list[Track]:
    """The tracks of so many works, with the parts of `official` and of `unseen` in proportion.

    A larger subset holds a smaller one. Each official part gets two works first, so that it can be scored.
    """
    members = grouped(tracks, lambda track: track.work)
    unseen = _unseen(members)
    shuffled = sorted(members, key=lambda work: draw("subset", work))
    official = grouped(shuffled, lambda work: frozenset(track.split for track in members[work])).values()
    mixed = (_interleaved(grouped(group, unseen.__getitem__).values()) for group in official)
    chosen = set(_interleaved(mixed, least=2)[:works])
    return [track for track in tracks if track.work in chosen]


def seen_shortfall(entries: Iterable[Entry]) -> str:
    """Why the split `seen` of a whole data set is not what its name says; empty if it is."""
    works = grouped(entries, lambda entry: entry.track.work).values()
    placed = ([entry.parts.get("seen") for entry in work] for work in works)
    tested = [each for each in placed if each.count("test") > 1]
    shared = sum("train" in each for each in tested)
    if shared >= max(1, round(SEEN * len(tested))):
        return ""
    return (
        f"In the split `seen`, {shared} of {len(tested)} test works have tracks in train, not a quarter: "
        "a work needs three versions to give one to train and keep two in test."
    )
