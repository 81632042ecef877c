"""What any kind of query does with its hits: it holds them against people's decisions, and makes rows and pairs."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

import numpy as np

from csi.channels.verdicts import Scored
from csi.corpus.tracks import Track
from csi.library import columns
from csi.library.changes import settled
from csi.library.decisions import Decisions
from csi.library.following import originals_of
from csi.library.identities import identify
from csi.library.pairs import Pair, Side, file_side, library_side
from csi.library.signatures import read_bits
from csi.library.store import Listing, Store, known_as

if TYPE_CHECKING:
    from csi.channels.comparison import Versions
    from csi.channels.melody.matches import HumMatch


class AnyHit(Protocol):
    @property
    def id(self) -> int: ...
    @property
    def listing(self) -> Listing: ...
    @property
    def scored(self) -> Scored: ...


Hit = TypeVar("Hit", bound=AnyHit)


def _own_entries(store: Store, asked: Track, audio: str) -> dict[int, Listing]:
    """The query's own file in the library: at its place, under a link, or where it was before a move."""
    assert asked.path
    with store.reading():
        own = store.listings_at(replace(asked, path=settled(asked.path)))
        copies = store.listings_known_as([audio] if audio else [])
    return own | {number: each for number, each in copies.items() if each.missing or each.path.samefile(asked.path)}


def decided_against(store: Store, decisions: Decisions, names: Iterable[str]) -> dict[int, str]:
    """The tracks that people have decided against a recording that is known by these `names`."""
    said = {other: decision for name in names for other, decision in decisions.against(name).items()}
    with store.reading():
        return {number: said[known_as(number, each)] for number, each in store.listings_known_as(said).items()}


class Asked:
    """A query's track, with what the library knows of it before any search. Its rows have these `keys`."""

    def __init__(
        self,
        store: Store,
        decisions: Decisions,
        track: Track,
        exclude_self: bool,
        keys: list[str],
        bits: np.ndarray | None = None,
    ) -> None:
        audio = identify(track) if decisions.stored or exclude_self else ""
        self._own = _own_entries(store, track, audio) if audio else {}
        self._original = ""  # the audio that was decided on, if the query is a copy of it that the library has not met
        if audio and decisions.signatures and audio not in decisions.names():
            bits = next(read_bits([track])) if bits is None else bits
            self._original = next(iter(originals_of(decisions).of(bits, str(track.path))), "")
        names = [
            self._original or audio,
            *(known_as(number, each) for number, each in self._own.items() if not each.audio),
        ]
        self.decided, self.without = decided_against(store, decisions, names), set(self._own if exclude_self else ())
        self._track, self._decisions, self._blank = track, decisions, dict.fromkeys(keys) | {"query": track.track}

    def wanted(self, k: int) -> int:
        """How many hits to search for, so that `k` are left."""
        return k + list(self.decided.values()).count("different")

    def judged(
        self, hits: list[Hit], named: Callable[[set[int]], list[Hit]], rate: float, tracks: int
    ) -> list[tuple[Hit, bool | None]]:
        """With their verdicts. Tracks that people call the same come first; `named` adds any that were missed."""

        def verdict(hit: Hit) -> bool | None:
            return self.decided[hit.id] == "same" if hit.id in self.decided else hit.scored.match(rate, tracks)

        if self.decided and hits:
            same = {number for number, decision in self.decided.items() if decision == "same"}
            hits, sure = hits + named(same - self.without - {hit.id for hit in hits}), same.union(self._own)
            hits.sort(key=lambda hit: (verdict(hit) is False, not (hit.id in sure or hit.scored.copy)))
        return [(hit, verdict(hit)) for hit in hits]

    def row(self, rank: int, hit: AnyHit, match: bool | None, times: Sequence[float] | None) -> dict[str, Any]:
        """`times` are those of `columns.PASSAGE`, from each track's start."""
        row = self._blank | {"rank": rank, **columns.names_of(hit.listing), "score": round(hit.scored.score, 4)}
        row |= {"match": match, **columns.about(hit.listing), "decided": self.decided.get(hit.id)}
        if times:
            offsets = [self._track.start or 0] * 2 + [hit.listing.track.start or 0] * 2
            row |= {name: round(a + b, 1) for name, a, b in zip(columns.PASSAGE, times, offsets, strict=True)}
        return row

    def unanswered(self) -> dict[str, Any]:
        return self._blank | {"match": False}

    @cached_property
    def _side(self) -> Side:
        return file_side(self._track)

    def pair(self, hit: AnyHit, found: "Versions | HumMatch", row: dict[str, Any]) -> Pair:
        a, b = self._side, library_side(hit.id, hit.listing)
        if self._original and b.known_as not in self._decisions.copies(self._original):
            a = a._replace(known_as=self._original)
        cells = {key: row[key] for key in ("score", "match", "relation", "decided", "rank")}
        return Pair(a, b, found, stored=self._decisions.between(a.known_as, b.known_as), **cells)
