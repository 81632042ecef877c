"""A library's answers as rows: the hits of a query, a set list, and the links that groups are made of."""

import logging
import math
from collections.abc import Collection, Mapping
from functools import partial
from typing import Any

from tqdm import tqdm

from csi.channels.comparison import LONG, Query, Versions, is_strange, score_pair, warn_of_solo
from csi.channels.embedded import Embedded
from csi.channels.recordings import Heard
from csi.channels.verdicts import score_of
from csi.cores import one_blas_thread
from csi.corpus.tracks import Track
from csi.errors import CsiError, UnusableAudio
from csi.features.fingerprints import ACCOMPANIED, ONE_VOICE, one_note_share
from csi.library import columns
from csi.library.candidates import CANDIDATES
from csi.library.decisions import Decisions
from csi.library.grouping import PLAUSIBLE
from csi.library.hits import Asked, decided_against
from csi.library.identities import Audio
from csi.library.matching import FEWEST, Hit, Matcher, warn_of_idiom
from csi.library.pairs import Shortlist
from csi.library.setlist import found_in, set_list
from csi.library.store import Listing

log = logging.getLogger(__name__)


def hits_for(matcher: Matcher, query: Query, ids: Collection[int]) -> list[Hit]:
    """These tracks, whether or not a search would find them, best first."""
    with matcher.store.reading():
        listings = matcher.store.listings(list(ids))
        tracks = matcher.store.kept(listings)
    hits = []
    for number, kept in tracks.items():
        if query.aligns and not len(kept.embedded.frames):  # from an earlier release, so only its segments can speak
            segments = query.kept._replace(embedded=Embedded(query.embedded.vectors))
            scored = score_pair(Query(matcher.model, segments), kept)
            scored = scored._replace(score=score_of(1.0 if scored.chance is None else scored.chance))
        else:
            scored = score_pair(query, kept)
        hits.append(Hit(number, listings[number], kept, scored))
    return sorted(hits, key=lambda hit: -hit.scored.score)


def _may_be_a_hum(heard: Heard) -> bool:
    """A short recording gets the benefit of the doubt."""
    least = ACCOMPANIED if heard.seconds <= 20 else ONE_VOICE
    return bool(heard.seconds and not heard.is_score and one_note_share(heard.cqt) >= least)


def query_rows(
    matcher: Matcher,
    decisions: Decisions,
    track: Track,
    heard: Heard,
    k: int,
    rate: float,
    exclude_self: bool,
    shortlist: Shortlist | None = None,
) -> list[dict[str, Any]]:
    query = Query(matcher.model, heard.kept(), heard.cqt)
    bits = query.kept.fingerprint.bits if query.kept.fingerprint else None
    asked = Asked(matcher.store, decisions, track, exclude_self, columns.HIT, bits)
    hits, tracks, unusual = matcher.answer(query, asked.wanted(k), asked.without)
    judged, rows = asked.judged(hits, partial(hits_for, matcher, query), rate, tracks)[:k], []
    for rank, (hit, match) in enumerate(judged, 1):
        row = asked.row(rank, hit, match, next(query.passages(hit.scored, hit.kept), None))
        if match is not False:
            row["relation"] = query.relation(hit.scored, hit.kept, match)
            row["semitones"], row["tempo_ratio"] = query.differences(hit.scored, hit.kept)
        rows.append(row)
        if shortlist:
            shortlist.add([asked.pair(hit, Versions(query, hit.kept, hit.scored, unusual), row)])

    versions = [hit for hit, match in judged if match and not hit.scored.copy and hit.id not in asked.decided]
    if is_strange(matcher.model, query.kept):
        warn_of_solo(track.track)
    elif solo := next((hit for hit in versions if is_strange(matcher.model, hit.kept)), None):
        warn_of_solo(solo.listing.track.track)
    if _may_be_a_hum(heard) and not any(match and hit.scored.copy for hit, match in judged):
        log.warning("To find the tune that is sung or played in %s among melodies, add --hum.", track.track)
    if unusual:
        warn_of_idiom(f"{track.track} resembles")
    if heard.seconds >= LONG and not heard.is_score:
        log.warning("%s lasts %d minutes. `csi setlist` says what is played when.", track.track, heard.seconds // 60)
    return rows or [asked.unanswered()]


def overlap(span: Audio, start: float, end: float) -> bool:
    """Whether they share most of the shorter one."""
    return 2 * (min(end, span.end) - max(start, span.start)) > min(end - start, span.end - span.start)


def setlist_rows(
    matcher: Matcher, decisions: Decisions, whole: Track, spans: Mapping[Audio, str], rate: float
) -> list[tuple[int, dict[str, Any]]]:
    """Each with its track's id. A decision about one of the `spans` holds for the passages that overlap it."""
    said = {span: decided_against(matcher.store, decisions, [name]) for span, name in spans.items()}

    def decided(number: int, start: float, end: float) -> str | None:
        return min((said[at][number] for at in spans if number in said[at] and overlap(at, start, end)), default=None)

    def row(number: int, listing: Listing, start: float, end: float) -> dict[str, Any]:
        times = {"query_start": round(start, 1), "query_end": round(end, 1), "decided": decided(number, start, end)}
        return dict.fromkeys(columns.SETLIST) | times | columns.names_of(listing) | columns.about(listing)

    try:
        found = found_in(whole, matcher.model, matcher, rate)
        with one_blas_thread():
            played = set_list(each for each in found if decided(each.id, each.start, each.end) != "different")
    except UnusableAudio as reason:
        raise CsiError(f"{whole.path}: {reason}") from None
    rows: list[tuple[int, dict[str, Any]]] = []
    for each in played:
        scored = {"score": round(each.scored.score, 4), "relation": each.relation}
        rows.append((each.id, row(each.id, each.listing, each.start, each.end) | scored))
    for span in spans:  # passages that a person named, and the search missed
        with matcher.store.reading():
            same = matcher.store.listings([number for number in said[span] if said[span][number] == "same"])
        there = [each for _, each in rows if overlap(span, each["query_start"], each["query_end"])]
        if same and math.isfinite(span.end) and not any(each["decided"] for each in there):
            rows = [(number, each) for number, each in rows if each not in there]
            rows.append((min(same), row(*min(same.items()), span.start, span.end)))
    return sorted(rows, key=lambda each: each[1]["query_start"])


@one_blas_thread()
def links(matcher: Matcher, listings: Mapping[int, Listing], rate: float) -> dict[tuple[int, int], float]:
    """For each track and its hits, how many unrelated tracks of the library would do as well by chance."""
    found, unusual, solos = {}, 0, []
    for number, listing in tqdm(listings.items(), unit="track", disable=None, leave=False):
        with matcher.store.reading():
            kept = matcher.store.kept({number: listing}).get(number)
        if not kept:  # a writer has dropped it
            continue
        query = Query(matcher.model, kept)
        answer = matcher.answer(query, FEWEST if query.aligns else CANDIDATES, [number])
        plausible = sum(bool(hit.scored.match(PLAUSIBLE * rate, answer.tracks)) for hit in answer.hits)
        if query.aligns and 2 * plausible > FEWEST:  # a work of many versions
            answer = matcher.answer(query, CANDIDATES, [number])
        unusual += answer.unusual
        solos += [listing.track.track] if is_strange(matcher.model, kept) else []
        for hit in answer.hits:
            if hit.id in listings and hit.scored.chance is not None:
                found[number, hit.id] = hit.scored.chance * answer.tracks
    if solos:
        warn_of_solo(*solos)
    if unusual:
        warn_of_idiom(f"Some tracks ({unusual:,} of {len(listings):,}) resemble")
    return found
