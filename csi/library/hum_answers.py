"""A library's answer to a hum, as rows."""

import logging
from typing import Any, NamedTuple

from csi.channels.melody.contours import contour_in
from csi.channels.melody.hums import Hum, hum_of
from csi.channels.melody.matches import HumMatch
from csi.channels.verdicts import Scored
from csi.corpus.tracks import Track
from csi.errors import CsiError, UnusableAudio
from csi.library import columns
from csi.library.decisions import Decisions
from csi.library.hits import Asked
from csi.library.melodies import Found, MelodyIndex
from csi.library.pairs import Shortlist
from csi.library.store import Listing, Store

READ = 60  # seconds of a recording, in which its hum is looked for

log = logging.getLogger(__name__)


class HumHit(NamedTuple):
    id: int
    listing: Listing
    scored: Scored
    match: HumMatch


def read_hum(track: Track) -> Hum | CsiError | None:
    """None if no tune is heard."""
    assert track.path
    start = track.start or 0
    try:
        return hum_of(contour_in(track.path, start, min(track.end or float("inf"), start + READ)))
    except UnusableAudio as reason:
        return CsiError(f"{track.path}: {reason}")
    except (FileNotFoundError, NotADirectoryError, PermissionError) as error:
        return CsiError(f"{track.path}: {error.strerror}")


def _hits(store: Store, index: MelodyIndex, hum: Hum, found: list[Found], excess: float) -> list[HumHit]:
    ids = [each.id for each in found]
    with store.reading():  # a writer may have dropped some, or changed them
        listings, melodies = store.listings(ids), store.melodies(ids)
    hits = []
    for number, evidence, (first, starts) in found:
        if number in melodies and first + len(starts) - 1 <= len(melodies[number].notes):
            notes, names = melodies[number].notes[first : first + len(starts) - 1], melodies[number].names
            match = HumMatch(hum, notes, starts, names[notes["part"][0]] if names else None)
            hits.append(HumHit(number, listings[number], index.scored(evidence - excess), match))
    return hits


def hum_rows(
    store: Store,
    index: MelodyIndex,
    decisions: Decisions,
    track: Track,
    hum: Hum | None,
    k: int,
    rate: float,
    exclude_self: bool,
    shortlist: Shortlist | None = None,
) -> list[dict[str, Any]]:
    asked = Asked(store, decisions, track, exclude_self, columns.HUM_HIT)
    if not hum:
        log.warning("No tune is heard in %s. Hum or whistle several notes, for six seconds or more.", track.track)
        return [asked.unanswered()]
    found = index.search(hum, asked.without)
    tracks = len(set(index.ids.tolist()) - asked.without)
    excess = index.excess(found, tracks)

    def named(ids: set[int]) -> list[HumHit]:
        among = MelodyIndex.of(store, ids)
        return _hits(store, among, hum, among.search(hum), excess) if among else []

    hits = _hits(store, index, hum, found[: asked.wanted(k)], excess)
    rows = []
    for rank, (hit, verdict) in enumerate(asked.judged(hits, named, rate, tracks)[:k], 1):
        match = hit.match
        row = asked.row(rank, hit, verdict, match.route[[0, -1]].T.ravel().tolist())
        row |= {"relation": "version" if verdict else None, "part": match.part, "part_name": match.part_name}
        rows.append(row | {"semitones": match.semitones, "tempo_ratio": round(match.tempo_ratio, 2)})
        if shortlist:
            shortlist.add([asked.pair(hit, match, row)])
    return rows or [asked.unanswered()]
