"""What is played when in a long recording.

Windows of several lengths slide over it, and each is a query of its own: short ones find an excerpt in a mix, and long
ones gather the evidence for a whole cover. The passages of their matches are joined track by track. Where two tracks
claim the same time, the stronger match keeps it.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
from tqdm import tqdm

from csi.channels.channel import Decoded
from csi.channels.fusion import Relation
from csi.channels.query import Query
from csi.cores import one_blas_thread
from csi.corpus.tracks import Track
from csi.errors import CsiError, UnusableAudio
from csi.features.windows import windows
from csi.library import columns
from csi.library.answers import decided_against
from csi.library.decisions import Decisions
from csi.library.identities import Audio
from csi.library.listings import Listing
from csi.library.search import Search

if TYPE_CHECKING:
    from csi.models.model import Model

# Seconds, and their shares of the false-match rate. Covers need the long windows, and a copy matches at any rate.
WINDOWS = {30: 0.1, 90: 0.1, 240: 0.8}
HITS = 4  # of a window
BREAK = 45  # seconds between two passages of one track that a solo or a bridge may fill
SHORTEST = 7  # seconds of a row
LASTING = 15  # seconds of any passage but a match's best; shorter ones arise by chance in the song next to it


@dataclass(frozen=True)
class Played:
    start: float
    end: float
    id: int
    listing: Listing
    score: float
    relation: Relation | None
    strength: tuple[float, float]  # of a library's several copies or versions of one song, the closest is listed


def _in_window(search: Search, query: Query, start: float, rate: float) -> Iterator[Played]:
    answer = search.answer(query, HITS)
    for number, listing, _, match in answer.hits:
        if match.verdict(rate, answer.tracks):
            strength = -(match.chance or 0), match.agreement or match.score
            for place, (begin, end, *_) in enumerate(match.alignment.passages()):
                if not place or end - begin >= LASTING:
                    yield Played(
                        start + begin, start + end, number, listing, match.score, match.relation(True), strength
                    )


def found_in(recording: Track, model: "Model", search: Search, rate: float) -> Iterator[Played]:
    """`rate` is the share of minutes that may get a false match."""
    from csi.channels.vectors import embed_cqts

    music = [each for each in search.channels if each.reads == "cqt"]  # windows overlap, and words are slow to hear
    for window in tqdm(windows(recording, model.run.recipe, [*WINDOWS]), unit="window", disable=None, leave=False):
        span = replace(recording, start=window.start, end=window.start + window.seconds)
        [embedded] = embed_cqts(model, [window.given], model.search_matching)
        query = Query.of(music, span, Decoded(span, window.seconds, window.cqt, embedded))
        yield from _in_window(search, query, window.start, rate * window.step / 60 * WINDOWS[round(2 * window.step)])


def _unclaimed(passage: Played, claimed: list[Played]) -> Played | None:
    """Its longest part outside other tracks' passages, unless those have most of it."""
    rivals = sorted((each.start, each.end) for each in claimed if each.id != passage.id)
    parts, start = [], passage.start
    for begin, end in [*rivals, (np.inf, np.inf)]:
        parts.append((start, min(begin, passage.end)))
        start = max(start, end)
    start, end = max(parts, key=lambda part: part[1] - part[0])
    return replace(passage, start=start, end=end) if 2 * (end - start) >= passage.end - passage.start else None


def set_list(found: Iterable[Played]) -> list[Played]:
    """In order of time, and without overlaps."""
    claimed: list[Played] = []
    for passage in sorted(found, key=lambda each: each.strength, reverse=True):
        near = [each for each in claimed if each.start < passage.end and passage.start < each.end]
        copies = {each.id for each in near if each.relation == "same-recording"}
        if passage.relation == "version" and passage.id in copies:
            continue  # a copy's ends are known better
        if free := _unclaimed(passage, near):
            claimed.append(free)
    rows: list[Played] = []
    for passage in sorted(claimed, key=lambda each: each.start):
        if rows and rows[-1].id == passage.id and passage.start - rows[-1].end <= BREAK:
            stronger = max(rows[-1], passage, key=lambda each: each.strength)
            rows[-1] = replace(stronger, start=rows[-1].start, end=max(rows[-1].end, passage.end))
        else:
            rows.append(passage)
    return [row for row in rows if row.end - row.start >= SHORTEST]


def overlap(span: Audio, start: float, end: float) -> bool:
    """Whether they share most of the shorter one."""
    return 2 * (min(end, span.end) - max(start, span.start)) > min(end - start, span.end - span.start)


def setlist_rows(
    search: Search, model: "Model", decisions: Decisions, whole: Track, spans: Mapping[Audio, str], rate: float
) -> list[tuple[int, dict[str, Any]]]:
    """Each with its track's id. A decision about one of the `spans` holds for the passages that overlap it."""
    said = {span: decided_against(search.store, decisions, [name]) for span, name in spans.items()}

    def decided(number: int, start: float, end: float) -> str | None:
        return min((said[at][number] for at in spans if number in said[at] and overlap(at, start, end)), default=None)

    def is_rejected(passage: Played) -> bool:
        """Whoever rejects a track for a passage rejects its song, so its other versions do not take its place."""
        if decision := decided(passage.id, passage.start, passage.end):
            return decision == "different"
        there = (said[at] for at in spans if overlap(at, passage.start, passage.end))
        rejected = [number for each in there for number in each if each[number] == "different"]
        return any(are_one_song(passage.id, number) for number in rejected)

    @cache
    def are_one_song(one: int, other: int) -> bool:
        with search.store.reading():
            tracks = search.store.count()
        query = search.query_of(one)
        return any(hit.match.verdict(rate, tracks) for hit in (search.hits(query, [other]) if query else ()))

    def row(number: int, listing: Listing, start: float, end: float) -> dict[str, Any]:
        times = {"query_start": round(start, 1), "query_end": round(end, 1), "decided": decided(number, start, end)}
        return dict.fromkeys(columns.SETLIST) | times | columns.names_of(listing) | columns.about(listing)

    try:
        found = found_in(whole, model, search, rate)
        with one_blas_thread():
            played = set_list(each for each in found if not is_rejected(each))
    except UnusableAudio as reason:
        raise CsiError(f"{whole.path}: {reason}") from None
    rows: list[tuple[int, dict[str, Any]]] = []
    for each in played:
        scored = {"score": round(each.score, 4), "relation": each.relation}
        rows.append((each.id, row(each.id, each.listing, each.start, each.end) | scored))
    for span in spans:  # passages that a person named, and the search missed
        with search.store.reading():
            same = search.store.listings([number for number in said[span] if said[span][number] == "same"])
        there = [each for _, each in rows if overlap(span, each["query_start"], each["query_end"])]
        if same and math.isfinite(span.end) and not any(each["decided"] for each in there):
            rows = [(number, each) for number, each in rows if each not in there]
            rows.append((min(same), row(*min(same.items()), span.start, span.end)))
    return sorted(rows, key=lambda each: each[1]["query_start"])
