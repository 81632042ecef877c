"""The pairs behind a set list and behind groups, for a review page. A query has its own at hand."""

import logging
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from csi.channels.comparison import Compared
from csi.channels.fusion import NO_MATCH
from csi.channels.query import Query, read_queries
from csi.corpus.tracks import Track
from csi.errors import CsiError
from csi.library.decisions import Decisions
from csi.library.grouping import PLAUSIBLE, Links, both_ways
from csi.library.identities import Audio
from csi.library.listings import Listing, known_as
from csi.library.pairs import Pair, Side, file_side, library_side
from csi.library.review.page import Page
from csi.library.search import Search
from csi.library.setlist import overlap

log = logging.getLogger(__name__)


def _compared(search: Search, query: Query, number: int) -> Compared | None:
    """With one track, unless a writer has dropped it."""
    other = search.query_of(number)
    return other and Compared(query, other.own, query.matches({number: other.own}).get(number, NO_MATCH))


def _passage(
    whole: Side, start: float, end: float, track: Side, decisions: Decisions, spans: Mapping[Audio, str]
) -> Side:
    """A passage that was decided on before keeps its span of that time, so that the decision can be taken back."""
    earlier = (span for span, name in spans.items() if decisions.between(name, track.known_as))
    own = Audio.parse(whole.known_as)._replace(start=start, end=end)
    span = next((span for span in earlier if math.isfinite(span.end) and overlap(span, start, end)), own)
    return Side(replace(whole.track, start=span.start, end=span.end), whole.tags, spans.get(span, str(span)))


def setlist_pairs(
    search: Search,
    decisions: Decisions,
    recording: Track,
    spans: Mapping[Audio, str],
    rows: Sequence[tuple[int, dict[str, Any]]],
    page: Page,
) -> None:
    """Each row comes with its track's id. Its passage is read again, as a query against that track alone."""
    with search.store.reading():
        listings = search.store.listings([number for number, _ in rows])
    shown = [(number, row) for number, row in rows if number in listings][: page.limit]  # a writer may drop some
    whole, pairs = file_side(recording), []
    tracks = [library_side(number, listings[number]) for number, _ in shown]
    passages = [
        _passage(whole, row["query_start"], row["query_end"], track, decisions, spans)
        for (_, row), track in zip(shown, tracks, strict=True)
    ]
    queries = read_queries(search.channels, [passage.track for passage in passages])
    for (number, row), a, b, query in zip(shown, passages, tracks, queries, strict=True):
        if isinstance(query, CsiError):  # a person may have named a span beyond the end
            log.warning("Left out of the page: %s", query)
            continue
        if found := _compared(search, query, number):
            score = found.match.score if row["score"] is None else row["score"]
            stored = decisions.between(a.known_as, b.known_as)
            pairs.append(Pair(a, b, found, score, True, row["relation"], row["decided"], stored))
    page.add(pairs, len(rows) - len(shown))


class Link(NamedTuple):
    one: int
    other: int
    grouped: bool
    match: bool


def doubtful_links(
    groups: Sequence[Sequence[int]], songs: Mapping[int, str], expected: Links, rate: float, decisions: Decisions
) -> list[Link]:
    """The strongest links that hold each group together, and the strongest near miss between any two groups.

    `songs` gives one name to the tracks that need no link: copies, and those that people have joined. The nearer a
    link is to the verdict's threshold, the earlier it comes. First of all comes a match that joined nothing.
    """
    group = {number: members[0] for members in groups for number in members}
    joined = {song: {song} for song in songs.values()}
    missed, doubts = set(), {}
    for value, (one, other) in sorted((value, pair) for pair, value in both_ways(expected).items()):
        ours, theirs = joined[songs[one]], joined[songs[other]]
        between, distance = frozenset([group[one], group[other]]), abs(math.log(max(value, 1e-300) / rate))
        if group[one] == group[other] and ours is not theirs:
            ours |= theirs
            joined.update(dict.fromkeys(theirs, ours))
            doubts[Link(one, other, True, value <= rate)] = distance
        elif group[one] != group[other] and value <= PLAUSIBLE * rate and between not in missed:
            missed.add(between)
            if songs[other] not in decisions.apart(songs[one]):
                doubts[Link(one, other, False, value <= rate)] = 0 if value <= rate else distance
    return sorted(doubts, key=doubts.__getitem__)


def _decided_links(names: Mapping[int, str], decisions: Decisions) -> Iterator[Link]:
    own = {name: number for number, name in names.items()}
    ids = {copy: number for name, number in own.items() for copy in decisions.copies(name)} | own
    for each in decisions.stored:
        if each.a in ids and each.b in ids and ids[each.a] != ids[each.b]:
            yield Link(ids[each.a], ids[each.b], each.decision == "same", each.decision == "same")


def group_pairs(
    search: Search,
    decisions: Decisions,
    listings: Mapping[int, Listing],
    groups: Sequence[Sequence[int]],
    expected: Links,
    rate: float,
    page: Page,
) -> None:
    """What people have decided comes last."""
    names = {number: known_as(number, listing) for number, listing in listings.items()}
    songs = {number: decisions.song(name) for number, name in names.items()}
    links = [*doubtful_links(groups, songs, expected, rate, decisions), *_decided_links(names, decisions)]
    pairs = []
    for one, other, grouped, match in links[: page.limit]:
        if (query := search.query_of(one)) and (found := _compared(search, query, other)):
            a, b = (library_side(number, listings[number]) for number in (one, other))
            stored = decisions.between(names[one], names[other])
            pairs.append(Pair(a, b, found, found.match.score, match, None, stored or None, stored, grouped=grouped))
    page.add(pairs, len(links[page.limit :]))
