"""A library's answer to one query, of any kind, as rows. What people have decided comes before what was found."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any

from csi.channels.channel import Decoded
from csi.channels.comparison import Compared
from csi.channels.query import LONG, Query
from csi.channels.segments.alignment import has_music
from csi.corpus.tracks import Track
from csi.features.solos import ACCOMPANIED, ONE_VOICE, one_note_share
from csi.library import columns
from csi.library.changes import settled
from csi.library.decisions import Decisions
from csi.library.following import fingerprint_in, originals_of
from csi.library.identities import identify
from csi.library.listings import Listing, known_as
from csi.library.pairs import Pair, Side, file_side, library_side
from csi.library.review.page import Page
from csi.library.search import Answer, Hit, Search
from csi.library.signatures import read_bits
from csi.library.store import Store
from csi.notes import is_midi

log = logging.getLogger(__name__)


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


def _may_be_a_hum(query: Decoded) -> bool:
    """A short recording gets the benefit of the doubt."""
    least = ACCOMPANIED if query.seconds <= 20 else ONE_VOICE
    return not is_midi(query.track.path) and one_note_share(query.cqt) >= least


class Question:
    """A query, with what the library knows of its track before any search."""

    def __init__(self, search: Search, decisions: Decisions, track: Track, query: Query, exclude_self: bool) -> None:
        self._search, self._decisions, self._track, self._query = search, decisions, track, query
        audio = identify(track) if decisions.stored or exclude_self else ""
        self._own = _own_entries(search.store, track, audio) if audio else {}
        self._original = ""  # the audio that was decided on, if the query is a copy of it that the library has not met
        if audio and decisions.signatures and audio not in decisions.names():
            bits = fingerprint_in(query.own)
            bits = read_bits([track])[0] if bits is None else bits
            self._original = next(iter(originals_of(decisions).of(bits, str(track.path))), "")
        stand_ins = (known_as(number, each) for number, each in self._own.items() if not each.audio)
        self._decided = decided_against(search.store, decisions, [self._original or audio, *stand_ins])
        self._without = set(self._own if exclude_self else ())

    def rows(self, keys: list[str], k: int, rate: float, page: Page | None) -> list[dict[str, Any]]:
        """With these `keys`. Without any hit, there is one row that says so."""
        refused = list(self._decided.values()).count("different")
        answer = self._search.answer(self._query, k + refused, self._without)
        judged, rows = self._judged(answer, rate)[:k], []
        blank = dict.fromkeys(keys) | {"query": self._track.track, "match": False}
        for rank, (hit, verdict) in enumerate(judged, 1):
            rows.append(blank | {"rank": rank} | self._cells(hit, verdict))
            if columns.EVIDENCE in keys:
                rows[-1][columns.EVIDENCE] = hit.match.evidence
        if page:
            found = [(hit, hit.match.verdict(rate, answer.tracks)) for hit, _ in judged]  # before any decision
            pairs = (self._pair(hit, rank, match, answer.tracks) for rank, (hit, match) in enumerate(found, 1))
            if judged:
                page.add_query(self._track, pairs)
            else:
                self._add_without_hits(page)
        self._warn([hit for hit, verdict in judged if verdict])
        return rows or [blank]

    def _judged(self, answer: Answer, rate: float) -> list[tuple[Hit, bool | None]]:
        """With their verdicts. Tracks that people call the same come first, even if the search missed them."""
        hits, decided = answer.hits, self._decided

        def verdict(hit: Hit) -> bool | None:
            return decided[hit.id] == "same" if hit.id in decided else hit.match.verdict(rate, answer.tracks)

        if decided and hits:
            same = {number for number, decision in decided.items() if decision == "same"}
            missed, sure = same - self._without - {hit.id for hit in hits}, same.union(self._own)
            hits = hits + self._search.hits(self._query, sorted(missed), answer.found)
            hits.sort(key=lambda hit: (verdict(hit) is False, not (hit.id in sure or hit.match.is_copy)))
        return [(hit, verdict(hit)) for hit in hits]

    def _cells(self, hit: Hit, verdict: bool | None) -> dict[str, Any]:
        cells = columns.names_of(hit.listing) | columns.about(hit.listing) | {"decided": self._decided.get(hit.id)}
        cells |= {"score": round(hit.match.score, 4), "match": verdict, "relation": hit.match.relation(verdict)}
        alignment = hit.match.alignment
        if times := next(alignment.passages(), None):
            offsets = [self._track.start or 0] * 2 + [hit.listing.track.start or 0] * 2
            cells |= {name: round(a + b, 1) for name, a, b in zip(columns.PASSAGE, times, offsets, strict=True)}
        if verdict is not False:
            cells["semitones"], cells["tempo_ratio"] = alignment.differences()
        return cells | alignment.columns()

    def _warn(self, matches: list[Hit]) -> None:
        name, (_, own, decoded) = self._track.track, self._query
        if decoded and _may_be_a_hum(decoded) and not any(hit.match.is_copy for hit in matches):
            log.warning("To find the tune that is sung or played in %s among melodies, add --hum.", name)
        if own.seconds >= LONG and not own.is_midi:
            log.warning("%s lasts %d minutes. `csi setlist` says what is played when.", name, own.seconds // 60)

    @cached_property
    def _side(self) -> Side:
        return file_side(self._track)

    def _add_without_hits(self, page: Page) -> None:
        track, own = self._track, self._query.own
        if not own.channels:
            no_tune = "No tune was heard in it. Hum or whistle several notes, for six seconds or more."
            page.add_query(track, problem="It is silent." if page.command == "query" else no_tune)
        elif page.command == "query" and not has_music(own):
            page.add_query(track, note="No music was heard in it, and no copy of it was found.")
        else:
            page.add_query(track, problem="The library has no other track to compare it with.")

    def _pair(self, hit: Hit, rank: int, match: bool | None, among: int) -> Pair:
        a, b = self._side, library_side(hit.id, hit.listing)
        if self._original and b.known_as not in self._decisions.copies(self._original):
            a = a._replace(known_as=self._original)
        found, stored = Compared(self._query, hit.track, hit.match), self._decisions.between(a.known_as, b.known_as)
        decided = self._decided.get(hit.id)
        return Pair(a, b, found, hit.match.score, match, hit.match.relation(match), decided, stored, rank, among=among)
