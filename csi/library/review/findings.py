"""What a command has found, as far as its page has room for it."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from csi.corpus.tracks import Track
from csi.errors import CsiError
from csi.library.changes import settled
from csi.library.decisions import Decisions
from csi.library.following import fingerprint_in
from csi.library.listings import Listing
from csi.library.naming import name_of
from csi.library.pairs import Pair


class LeftOut(NamedTuple):
    """A pair for which the limit had no room."""

    a: Track
    b: Track
    tags: Mapping[str, str]  # of `b`
    same: bool | None  # as `Pair.same`


class Asked(NamedTuple):
    track: Track  # its path is absolute
    problem: str  # why it could not be searched, as a sentence
    note: str  # why it has no candidates, though it was searched


class Copy(NamedTuple):
    known_as: str
    listing: Listing


Group = list[list[Copy]]  # the recordings of one song, each with its copies


class Findings:
    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.pairs: list[Pair] = []
        self.left_out: list[LeftOut] = []
        self.decisions, self.seen = Decisions([]), set[str]()  # the library's, and all changes to them
        self.queries: dict[str, Asked] = {}  # by `name_of`
        self.groups: list[Group] = []
        self.recording: Track | None = None  # of a set list, with its `end`
        self.namesakes: list[Path] = []  # the library's files that share a name with one of the page's

    def add(self, pairs: Iterable[Pair]) -> None:
        """Past the limit, matches stay and then the best ranks, in the order given."""
        offered = self.pairs + list(map(_with_bits, pairs))
        by_need = sorted(range(len(offered)), key=lambda at: _need(offered[at]))
        self.pairs = [offered[at] for at in sorted(by_need[: self.limit])]
        for pair in (offered[at] for at in by_need[self.limit :]):
            self.left_out.append(LeftOut(pair.a.track, pair.b.track, pair.b.tags, pair.same))

    def add_query(self, track: Track, pairs: Iterable[Pair] = (), problem: str = "", note: str = "") -> None:
        """One that was named twice is shown once."""
        assert track.path
        track = replace(track, path=settled(track.path))
        if name_of(track) not in self.queries:
            self.queries[name_of(track)] = Asked(track, problem, note)
            self.add(pairs)

    def add_unreadable(self, track: Track, error: CsiError) -> None:
        reason = str(error).removeprefix(f"{track.path}: ").removeprefix("unreadable: ")
        self.add_query(track, problem=f"It could not be read: {reason.removesuffix('.')}.")

    def tracks(self) -> list[Track]:
        """All that the page may name."""
        tracks = [side.track for pair in self.pairs for side in (pair.a, pair.b)]
        tracks += [track for each in self.left_out for track in (each.a, each.b)]
        tracks += [each.track for each in self.queries.values()]
        tracks += [each.listing.track for group in self.groups for copies in group for each in copies]
        return [*tracks, self.recording] if self.recording else tracks


def _with_bits(pair: Pair) -> Pair:
    a, b = map(fingerprint_in, (pair.found.query.own, pair.found.track))
    return replace(pair, a=pair.a._replace(bits=a), b=pair.b._replace(bits=b))


def _need(pair: Pair) -> tuple[bool, bool, int]:
    """Least for the pair that most needs to be shown."""
    is_settled = pair.decided is not None or pair.a.known_as == pair.b.known_as
    return pair.same is False, is_settled, pair.rank or 0
