"""What a data set may ask of its splits: folds of works, columns that no two parts share, and a planted confound.

The outcome is kept in a column of the stored manifest, where `splits.parts` finds it. Like the splits themselves, it
follows from the listed tracks alone.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from csi.corpus.labels import categories
from csi.corpus.splits import HELD_OUT, PARTS_COLUMN, as_cell, draw, fold_names, parts
from csi.corpus.tracks import Entry, Track, grouped
from csi.errors import CsiError
from csi.settings import Source

# Where every singer sings every work, a part keeps its share of the works times its share of the singers.
# Shares of 8:1:1 would leave a hundredth of the tracks to test on, so the singers are dealt by the roots of those.
PART_SHARES = {"train": math.sqrt(1 - 2 * HELD_OUT), "val": math.sqrt(HELD_OUT), "test": math.sqrt(HELD_OUT)}
FEW = 4  # values in each group of a confound

Places = list[str | None]  # each track's part or fold, if it has one


def _dealt(values: Sequence[str], places: Places, shares: Mapping[str, float]) -> dict[str, str]:
    """One place for each value, where its tracks add most to what is kept so far. The commonest values go first."""
    rows = grouped((pair for pair in zip(values, places, strict=True) if all(pair)), lambda pair: pair[0])
    kept, dealt = dict.fromkeys(shares, 1), {}
    for value in sorted(rows, key=lambda value: (-len(rows[value]), draw("value", value))):
        own = Counter(place for _, place in rows[value])
        gains = {place: share * math.log1p(own[place] / kept[place]) for place, share in shares.items()}
        dealt[value] = place = max(gains, key=gains.__getitem__)
        kept[place] += own[place]
    return dealt


def _apart(
    columns: Sequence[Sequence[str]], places: Places, shares: Mapping[str, float]
) -> tuple[Places, list[set[str]]]:
    """Without the tracks whose values belong to another place. Also, for each track, where its values belong."""
    homes: list[set[str]] = [set() for _ in places]
    for values in columns:
        dealt = _dealt(values, places, shares)
        places = [at if dealt.get(value, at) == at else None for value, at in zip(values, places, strict=True)]
        for home, value in zip(homes, values, strict=True):
            home.update([dealt[value]] if value in dealt else [])
    return places, homes


def _folds(tracks: Sequence[Track], count: int, columns: Sequence[Sequence[str]]) -> dict[str, Places]:
    """Each fold's split. Works are dealt in turn, the largest first, so that the folds are alike."""
    sizes, names = Counter(track.work for track in tracks), fold_names(count)
    if (works := sum(size > 1 for size in sizes.values())) < 2 * count:
        raise CsiError(f"{count} folds need {2 * count} works with several versions, and there are {works}. Use fewer.")
    ranked = sorted(sizes, key=lambda work: (-sizes[work], draw("fold", work)))
    fold_of = {work: names[rank % count] for rank, work in enumerate(ranked)}
    tested, homes = _apart(columns, [fold_of[track.work] for track in tracks], dict.fromkeys(names, 1.0))

    def part(row: int, fold: str) -> str | None:
        if tested[row] == fold:
            return "test"
        return None if fold == fold_of[tracks[row].work] or fold in homes[row] else "train"

    return {fold: [part(row, fold) for row in range(len(tracks))] for fold in names}


def _thinned(tracks: Sequence[Track], values: Sequence[str], places: Places, spread: bool) -> Places:
    """Each training work keeps the tracks of one group of a few values, or if `spread` as many of any values."""
    trained = [row for row, place in enumerate(places) if place == "train" and values[row]]
    names = sorted({values[row] for row in trained}, key=lambda value: draw("group", value))
    groups = max(2, round(len(names) / FEW))
    group_of = {value: rank % groups for rank, value in enumerate(names)}
    works, taken, kept = grouped(trained, lambda row: tracks[row].work), Counter[int](), set()
    for work in sorted(works, key=lambda work: (len(works[work]), draw("confound", work))):
        own = Counter(group_of[values[row]] for row in works[work])
        with_room = [group for group in own if taken[group] < len(works) / groups]
        group = min(with_room or own, key=lambda group: (-own[group], taken[group], group))
        taken[group] += 1
        if spread:
            kept.update(sorted(works[work], key=lambda row: draw("spread", tracks[row].track))[: own[group]])
        else:
            kept.update(row for row in works[work] if group_of[values[row]] == group)
    return [None if place == "train" and row not in kept else place for row, place in enumerate(places)]


def _values(tracks: Sequence[Track], key: str, column: str) -> list[str]:
    values = categories(tracks, column)
    if len(set(values) - {""}) < 2:
        raise CsiError(f"`{key}` names the column {column}, which has fewer than two values. Fill it in.")
    return values


def with_design(tracks: Sequence[Track], source: Source) -> list[Track]:
    """A stored manifest may be used as a source, so the parts that it brings are dropped first."""
    tracks = [
        replace(track, columns={name: cell for name, cell in track.columns.items() if name != PARTS_COLUMN})
        if PARTS_COLUMN in track.columns
        else track
        for track in tracks
    ]
    if not (source.folds or source.design_columns):
        return list(tracks)
    usual, columns = parts(tracks), [_values(tracks, "disjoint", column) for column in source.disjoint]
    splits = {
        split: _apart(columns, [each.get(split) for each in usual], PART_SHARES)[0]
        for split in ("official", "unseen", "seen")
    }
    if source.folds:
        splits |= _folds(tracks, source.folds, columns)
    if column := source.confound or source.spread:
        values = _values(tracks, "confound" if source.confound else "spread", column)
        splits = {split: _thinned(tracks, values, places, bool(source.spread)) for split, places in splits.items()}
    cells = (as_cell({split: places[row] for split, places in splits.items()}) for row in range(len(tracks)))
    return [
        replace(track, columns={**track.columns, PARTS_COLUMN: cell}) for track, cell in zip(tracks, cells, strict=True)
    ]


def cost_of(entries: Sequence[Entry], source: Source, split: str) -> str:
    """A sentence on the tracks that the design leaves out of a split. It is empty if the set has no such keys."""
    if not source.design_columns:
        return ""
    listed = [entry for entry in entries if split != "official" or entry.track.split]
    counts = Counter(entry.parts.get(split) for entry in listed)
    keys = " and ".join(f"`{key}`" for key in source.design_columns)
    left = ", ".join(f"{counts[part]:,} in {part}" for part in PART_SHARES if counts[part])
    said = f"With {keys}, the {split} split leaves out {counts[None]:,} of {len(listed):,} tracks, and has {left}."
    for column in source.disjoint:
        if unknown := categories([entry.track for entry in listed if split in entry.parts], column).count(""):
            said += f" {unknown:,} of those have no {column}, and so may share one with another part."
    return said
