"""The pairs behind a set list and behind groups, for a review page. A query has its own at hand."""

import logging
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from csi.audio import blocks
from csi.channels.channel import model_for
from csi.channels.comparison import Compared
from csi.channels.fusion import NO_MATCH, score_of
from csi.channels.query import Query, read_queries
from csi.corpus.tracks import Track, grouped
from csi.errors import CsiError
from csi.library.columns import about
from csi.library.decisions import Decisions
from csi.library.grouping import PLAUSIBLE, Links, both_ways
from csi.library.identities import Audio
from csi.library.listings import Listing, known_as
from csi.library.pairs import Pair, Side, file_side, library_side
from csi.library.review.findings import Copy, LeftOut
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


def _rejected_rows(
    search: Search, decisions: Decisions, spans: Mapping[Audio, str]
) -> Iterator[tuple[int, dict[str, Any]]]:
    """The passages that a person has called different from a track, which a set list leaves out."""
    for span, name in spans.items():
        with search.store.reading():
            against = search.store.listings_known_as(decisions.against(name))
        names = {number: known_as(number, listing) for number, listing in against.items()}
        tracks = {decisions.copies(names[number])[0]: number for number in sorted(names, reverse=True)}  # one of each
        for other, number in tracks.items():
            if math.isfinite(span.end) and decisions.between(name, other) == "different":
                yield number, {"query_start": span.start, "query_end": span.end, "score": None, "decided": "different"}


def setlist_pairs(
    search: Search,
    decisions: Decisions,
    recording: Track,
    spans: Mapping[Audio, str],
    rows: Sequence[tuple[int, dict[str, Any]]],
    rate: float,
    page: Page,
) -> None:
    """Each row comes with its track's id. Its passage is read again, as a query against that track alone.

    Past the limit, the undecided rows stay, and the rejected ones go first.
    """
    rows = [*sorted(rows, key=lambda each: each[1]["decided"] is not None), *_rejected_rows(search, decisions, spans)]
    with search.store.reading():
        listings, size = search.store.listings([number for number, _ in rows]), search.store.count()
    rows = [(number, row) for number, row in rows if number in listings]  # a writer may drop some
    whole, shown = file_side(recording), rows[: page.limit]
    assert whole.track.path
    seconds = sum(len(samples) / each for samples, each in blocks(whole.track.path, any_length=True))
    page.recording = replace(whole.track, end=seconds)
    for number, row in rows[page.limit :]:
        span, listing = replace(whole.track, start=row["query_start"], end=row["query_end"]), listings[number]
        page.left_out.append(LeftOut(span, listing.track, about(listing), row["decided"] != "different"))
    tracks = [library_side(number, listings[number]) for number, _ in shown]
    passages = [
        _passage(whole, row["query_start"], row["query_end"], track, decisions, spans)
        for (_, row), track in zip(shown, tracks, strict=True)
    ]
    queries = read_queries(search.channels, [passage.track for passage in passages])
    for (number, row), a, b, query in zip(shown, passages, tracks, queries, strict=True):
        if isinstance(query, CsiError):  # a person may have named a span beyond the end
            log.warning("Left out of the page: %s", query)
        elif found := _compared(search, query, number):
            stored = decisions.between(a.known_as, b.known_as)
            if row["score"] is None:  # a person's row, and not the search's
                match = found.match.verdict(rate, size)
                score, relation = found.match.score, found.match.relation(match)
            else:
                score, match, relation = row["score"], True, row["relation"]
            page.add([Pair(a, b, found, score, match, relation, row["decided"], stored)])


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


def show_groups(
    decisions: Decisions, listings: Mapping[int, Listing], groups: Sequence[Sequence[int]], expected: Links, page: Page
) -> None:
    """Tracks are copies of one recording if their audio is, or if the search gave their match no chance at all."""
    from scipy.cluster.hierarchy import DisjointSet

    names = {number: known_as(number, listing) for number, listing in listings.items()}
    group = {number: members[0] for members in groups for number in members}
    recordings = DisjointSet(decisions.copies(name)[0] for name in names.values())
    for (one, other), value in expected.items():
        if value == 0 and group[one] == group[other]:
            recordings.merge(decisions.copies(names[one])[0], decisions.copies(names[other])[0])
    for members in groups:
        copies = (Copy(names[number], listings[number]) for number in members)
        page.groups.append(list(grouped(copies, lambda each: recordings[decisions.copies(each.known_as)[0]]).values()))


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
    with search.store.reading():
        others = max(1, search.store.count() - 1)
    values, model = both_ways(expected), model_for(search.channels)
    for one, other, is_grouped, is_match in links[: page.limit]:
        if (query := search.query_of(one)) and (found := _compared(search, query, other)):
            a, b = (library_side(number, listings[number]) for number in (one, other))
            stored, value = decisions.between(names[one], names[other]), values.get((one, other))
            score = score_of(value / others) if value is not None and model and model.aligns else found.match.score
            match = found.match.verdict(rate, others) if stored else is_match
            pair = Pair(a, b, found, score, match, found.match.relation(match), stored or None, stored, among=others)
            page.add([pair if stored else replace(pair, grouped=is_grouped)])
    for one, other, is_grouped, _ in links[page.limit :]:
        page.left_out.append(LeftOut(listings[one].track, listings[other].track, {}, is_grouped))
