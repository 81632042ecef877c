"""Which row of another system's results is which track's: by name where rows have names, and else by position."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from csi.corpus.manifest import locator, read_manifest
from csi.corpus.tracks import Track
from csi.errors import CsiError
from csi.evaluation.outside.arrays import Array
from csi.storage.delimited import named_rows
from csi.storage.video_ids import video_id

ABSENT = -1  # the row or column of a track that needs none
_FOREIGN = "\0"  # starts the id of a row that is none of our tracks

log = logging.getLogger(__name__)


class Order(NamedTuple):
    """A list of tracks that the rows may follow."""

    title: str
    tracks: Sequence[Track]


class OutOfStep(CsiError):
    """The results do not fit the tracks, as opposed to being unreadable."""


def _nameless(track: Track) -> bool:
    """A manifest's row that gives only a work gets an id that says nothing more."""
    return not (track.path or track.url) and bool(re.fullmatch(r"/(#\d+)?", track.track.removeprefix(track.work)))


def _tail(text: str, depth: int) -> str:
    """So many of a path's last parts, in one spelling and without the extension."""
    plain = re.sub(r"\.[A-Za-z][A-Za-z0-9]{1,3}$", "", unicodedata.normalize("NFKC", text).casefold())
    return "/".join(re.split(r"[/\\]", plain)[-depth:])


def _file(track: Track, depth: int) -> Hashable:
    return _tail(str(track.path or track.track), depth), track.start or 0, track.end


def _video(track: Track) -> Hashable:
    return video_id(track.url or track.track), track.start or 0, track.end


def _spellings(theirs: Sequence[Track], ours: Sequence[Track]) -> Iterator[tuple[list[Hashable], list[Hashable]]]:
    """Names for their rows and our tracks that may agree, strictest first. Their files may have lain elsewhere."""
    yield [track.track for track in theirs], [track.track for track in ours]
    for depth in (100, 4, 3, 2, 1):
        files = [_file(track, depth) for track in theirs]
        yield files, [_file(track, depth) for track in ours]
        yield files, [(_tail(track.track, depth), 0, None) for track in ours]
    yield list(map(_video, theirs)), list(map(_video, ours))


def _recognised(theirs: Sequence[Track], ours: Sequence[Track]) -> dict[int, Track]:
    """Our track for each of their rows that has one, by the spelling that finds most. A shared name finds nothing."""
    best: dict[int, Track] = {}
    for their_names, our_names in _spellings(theirs, ours):
        uses = Counter(their_names + our_names)
        unique = {name: track for name, track in zip(our_names, ours, strict=True) if uses[name] == 2}
        best = max(best, {row: unique[name] for row, name in enumerate(their_names) if name in unique}, key=len)
        if len(best) == min(len(theirs), len(ours)):
            break
    return best


def _as_ours(theirs: Sequence[Track], ours: Sequence[Track]) -> list[Track]:
    """A row that is none of our tracks keeps its name, under an id that no track has."""
    found = _recognised(theirs, ours)
    return [found.get(row) or replace(own, track=_FOREIGN + own.track) for row, own in enumerate(theirs)]


def _manifest_beside(results: Path) -> list[Track]:
    """The rows of RESULTS.csv; none if it is another kind of table, such as each query's scores."""
    path, naming = results.with_suffix(".csv"), [{"track", "path", "url", "work"}]
    if not path.is_file() or path.samefile(results):
        return []
    try:
        _, first = next(named_rows(path, naming))
    except (CsiError, StopIteration):
        return []
    if "first_rank" in first:
        return []
    if "work" in first:
        return read_manifest(path, "work")
    locate, rows = locator(path.absolute().parent), [row for _, row in named_rows(path, naming)]
    files = [locate(row["path"]) if "path" in row else None for row in rows]
    return [
        Track(row.get("track") or row.get("path", ""), "", file, row.get("url", ""))
        for row, file in zip(rows, files, strict=True)
    ]


def _order_beside(results: Path, whole: Order) -> Order | None:
    """That of the manifest beside a file, unless the two lists have no kind of name in common."""
    theirs, (title, ours), beside = _manifest_beside(results), whole, results.with_suffix(".csv")
    if not theirs:
        return None
    found = _as_ours(theirs, ours)
    nothing_shared = all(track.track.startswith(_FOREIGN) for track in found)
    only_they_have_files = theirs[0].path and not (ours[0].path or ours[0].url)
    if not (_nameless(theirs[0]) or _nameless(ours[0]) or (nothing_shared and only_they_have_files)):
        return Order(str(beside), found)
    their_works, our_works = ([track.work for track in each] for each in (theirs, ours))
    if their_works != our_works and sorted(their_works) == sorted(our_works):
        raise OutOfStep(
            f"{beside} names the rows of {results}, and lists their works in another order than {title}. "
            "Put both in one order, or give both the column `track` or `path`."
        )
    return None


def _axes(tracks: Sequence[Track], matrix: bool) -> list[tuple[Sequence[Track], Sequence[Track]]]:
    """The tracks that rows and columns may be."""
    if not matrix:
        return [(tracks, ())]
    queries, references = ([track for track in tracks if track.role != other] for other in ("reference", "query"))
    return [(tracks, tracks), (queries, references), (queries, tracks)]


def _by_position(
    array: Array, name: str, orders: Sequence[Order], matrix: bool, mend: str
) -> tuple[Sequence[Track], Sequence[Track]]:
    shape = (len(array), array.values.shape[1] if matrix else 0)
    fitting = [axes for order in orders for axes in _axes(order.tracks, matrix) if tuple(map(len, axes)) == shape]
    if fitting and all(tuple(map(list, axes)) == tuple(map(list, fitting[0])) for axes in fitting):
        return fitting[0]
    sizes: dict[int, str] = {}
    for title, tracks in orders:
        queries, references = map(len, _axes(tracks, True)[1])
        roles = f" ({queries:,} queries, {references:,} references)" if min(queries, references) < len(tracks) else ""
        sizes.setdefault(len(tracks), f"{title} has {len(tracks):,} rows{roles if matrix else ''}")
    held = f"has shape {array.values.shape}" if array.counts is None else f"holds {len(array):,} tracks"
    mend = "That fits in two ways, so name its rows and columns." if fitting else mend
    raise OutOfStep(f"{name} {held}, and {'; '.join(sizes.values())}. {mend}")


def _positions(axis: Sequence[Track], tracks: Sequence[Track], needless: str, lacks: str) -> np.ndarray:
    """Where each track lies along an axis. One whose role is `needless` may be absent."""
    place = {track.track: number for number, track in enumerate(axis)}
    if missing := [track.track for track in tracks if track.track not in place and track.role != needless]:
        strays = [track.track[1:] for track in axis if track.track.startswith(_FOREIGN)]
        hint = f"It has {strays[0]!r}, which names no single track" if strays else "Add them, or unlist them"
        raise OutOfStep(f"{lacks} for {len(missing):,} of the {len(tracks):,} tracks, such as {missing[0]!r}. {hint}.")
    return np.array([place.get(track.track, ABSENT) for track in tracks])


def line_up(
    array: Array, file: Path | str, tracks: Sequence[Track], orders: Sequence[Order], matrix: bool, mend: str
) -> tuple[np.ndarray, np.ndarray]:
    """Each track's row and, in a `matrix`, its column. The first of the `orders` lists every track.

    `file` is text for an array that has no file, and `mend` says what shape would fit.
    """
    name, ours, square = str(file), orders[0].tracks, matrix and len(array) == array.values.shape[1]

    def named(names: Sequence[str], axis: str) -> list[Track]:
        if twice := [each for each, count in Counter(names).items() if count > 1]:
            raise CsiError(f"{name} has two {axis}s named {twice[0]!r}. Name each by its track's id or path.")
        return _as_ours([Track(each, "") for each in names], ours)

    rows: Sequence[Track] = ()
    columns: Sequence[Track] = ()
    if not _nameless(ours[0]):
        rows, columns = named(array.rows, "row"), named(array.columns if matrix else (), "column")
    elif square and set(array.rows) == set(array.columns) and list(array.rows) != list(array.columns):
        raise OutOfStep(f"{name} has its rows and columns in two orders. Give {orders[0].title} the column `track`.")
    if square and {track.role for track in rows or columns} not in ({"query"}, {"reference"}):
        rows, columns = rows or columns, columns or rows
    source = name
    if not rows or (matrix and not columns):
        if isinstance(file, Path) and (beside := _order_beside(file, orders[0])):
            orders, source = [beside], f"{name}, whose rows {beside.title} names,"
        by_position = _by_position(array, name, orders, matrix, mend)
        rows, columns = rows or by_position[0], columns or by_position[1]
    places = _positions(rows, tracks, "reference" if matrix else "", f"{source} has no row")
    if (np.diff(places[places != ABSENT]) < 0).any():
        log.info("%s has its rows in another order than the tracks, so they are matched by name.", name)
    return places, _positions(columns, tracks, "query", f"{source} has no column") if matrix else places
