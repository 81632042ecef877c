"""Two recordings and what was found about them, as a review page shows it, and the choice of pairs for one page."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from csi.audio.contents import Contents
from csi.channels.comparison import Compared
from csi.channels.fusion import Relation
from csi.corpus.tracks import Track
from csi.corpus.walk import size_and_time
from csi.errors import CsiError
from csi.library.cells import stand_in
from csi.library.changes import settled
from csi.library.columns import about
from csi.library.decisions import Decisions
from csi.library.following import fingerprint_in
from csi.library.identities import audio_of, identify, read_files
from csi.library.listings import Listing, known_as

MOST_PAIRS = 200  # of a page, unless a limit is given


class Side(NamedTuple):
    track: Track  # its path is absolute
    tags: Mapping[str, str]
    known_as: str  # what decisions know it by
    changed: bool = False  # its file holds other audio than was indexed
    bits: np.ndarray | None = None  # of its fingerprint, if they are at hand
    stand_in: str = ""  # for a table, if its audio is not known


@dataclass(frozen=True)
class Pair:
    a: Side
    b: Side
    found: Compared
    score: float  # this and the next three are as in the command's table
    match: bool | None
    relation: Relation | None = None
    decided: str | None = None  # it may follow from decisions on other pairs
    stored: str = ""  # the decision on this very pair
    rank: int | None = None  # of a query's hit
    grouped: bool | None = None  # whether `groups` put both into one work


def library_side(number: int, listing: Listing) -> Side:
    touched = not listing.missing and size_and_time(listing.path) != listing.stamp
    changed = touched and identify(listing.track) != listing.audio
    return Side(
        listing.track,
        about(listing),
        known_as(number, listing),
        changed,
        stand_in="" if listing.audio else stand_in(listing),
    )


def file_side(track: Track) -> Side:
    """Of a recording that need not be in a library."""
    assert track.path
    track = replace(track, path=settled(track.path))
    contents = read_files([track.path])[track.path]
    if not isinstance(contents, Contents):  # gone since it was read
        contents = Contents(f"gone{hash(track.path) % 2**64}", {})
    return Side(track, {**contents.tags, **track.columns}, audio_of(track, contents))


class Shortlist:
    """The `pairs` of one page, out of a `total`."""

    def __init__(self, limit: int | None = None) -> None:
        if limit is not None and limit < 1:
            raise CsiError(f"The limit must be at least 1 pair, not {limit}.")
        self.limit, self._is_given = limit or MOST_PAIRS, limit is not None
        self.pairs: list[Pair] = []
        self.total = 0
        self.decisions, self.seen = Decisions([]), set[str]()  # the library's, and all changes to them

    def expect(self, pairs: int, cause: str) -> None:
        """Before the slow work, ask for a limit if so many pairs may come."""
        if pairs > self.limit and not self._is_given:
            raise CsiError(
                f"{cause}, and a page of more than {MOST_PAIRS} pairs is too large to mail. "
                f"Add --limit {MOST_PAIRS}, or another number of pairs."
            )

    def add(self, pairs: Iterable[Pair], unseen: int = 0) -> None:
        """Past the limit, matches stay and then the best ranks, in the order given. `unseen` were left out already."""
        new = list(map(_with_bits, pairs))
        self.total += len(new) + unseen
        offered = self.pairs + new
        best = sorted(range(len(offered)), key=lambda at: _need(offered[at]))[: self.limit]
        self.pairs = [offered[at] for at in sorted(best)]


def _with_bits(pair: Pair) -> Pair:
    a, b = map(fingerprint_in, (pair.found.query.own, pair.found.track))
    return replace(pair, a=pair.a._replace(bits=a), b=pair.b._replace(bits=b))


def _need(pair: Pair) -> tuple[bool, bool, int]:
    """Least for the pair that most needs to be heard."""
    is_settled = pair.decided is not None or pair.a.known_as == pair.b.known_as
    return is_settled, pair.match is False, pair.rank or 0
