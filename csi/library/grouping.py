"""A library's tracks gathered into works, from the matches between them."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from tqdm import tqdm

from csi.channels.candidates import CANDIDATES
from csi.cores import cores, one_blas_thread
from csi.corpus.tracks import grouped
from csi.library.columns import about
from csi.library.decisions import Decisions
from csi.library.listings import Listing, known_as, place
from csi.library.search import Search
from csi.settings import stable_hash
from csi.workers import ahead

PLAUSIBLE = 100  # times the rate: a link this weak joins nothing by itself, but speaks for a stronger one
FEW = 30  # hits of each track, at first, where scoring them is costly
MOST_THREADS = 4  # Python runs about a third of a query, and only in one thread at a time

Links = Mapping[tuple[int, int], float]  # for each (query, hit), how many chance matches would be as good


def _links_of(search: Search, rate: float, number: int) -> Links:
    if not (query := search.query_of(number)):
        return {}
    k = FEW if search.shortlist(query) else CANDIDATES
    answer = search.answer(query, k, [number])
    plausible = sum(bool(hit.match.verdict(PLAUSIBLE * rate, answer.tracks)) for hit in answer.hits)
    if k == FEW and 2 * plausible > FEW:  # a work of many versions
        answer = search.answer(query, CANDIDATES, [number])
    return {(number, hit.id): hit.match.chance * answer.tracks for hit in answer.hits if hit.match.chance is not None}


def links(search: Search, listings: Mapping[int, Listing], rate: float) -> Links:
    """Each track is a query, on a core of its own."""
    with one_blas_thread(), ThreadPoolExecutor(workers := min(cores(), MOST_THREADS)) as pool:
        found = ahead(pool, partial(_links_of, search, rate), listings, workers)
        progress = tqdm(found, total=len(listings), unit="track", disable=None, leave=False)
        return {pair: value for each in progress for pair, value in each.items() if pair[1] in listings}


def both_ways(expected: Links) -> Links:
    """One value for each two tracks, whichever of them was the query."""
    return {
        (min(pair), max(pair)): math.sqrt(value * expected.get(pair[::-1], value)) for pair, value in expected.items()
    }


def gathered(
    ids: Sequence[int], expected: Links, rate: float, apart: Mapping[int, Collection[int]] | None = None
) -> list[list[int]]:
    """Groups of ids. No id is in a group with those that it is to be kept `apart` from.

    Matches join groups, strongest first, but only if at least half of the pairs between the two groups are plausible.
    So a medley or one false match does not chain two works together.
    """
    both, plausible = both_ways(expected), defaultdict(set)
    for (one, other), value in both.items():
        if value <= PLAUSIBLE * rate:
            plausible[one].add(other)
            plausible[other].add(one)
    group = {number: {number} for number in ids}
    for _, (one, other) in sorted((value, pair) for pair, value in both.items() if value <= rate):
        ours, theirs = group[one], group[other]
        if ours is theirs or (apart and any(not theirs.isdisjoint(apart.get(each, ())) for each in ours)):
            continue
        if 2 * sum(len(plausible[each] & theirs) for each in ours) >= len(ours) * len(theirs):
            ours |= theirs
            group.update(dict.fromkeys(theirs, ours))
    return [sorted(members) for number, members in group.items() if number == min(members)]


def as_decided(listings: Mapping[int, Listing], expected: Links, rate: float, decisions: Decisions) -> list[list[int]]:
    """`gathered`, with copies, and tracks that people have joined, counted as one track that has their best links."""
    songs = grouped(sorted(listings), lambda number: decisions.song(known_as(number, listings[number])))
    members = {ids[0]: ids for ids in songs.values()}
    first = {number: ids[0] for ids in songs.values() for number in ids}
    best: dict[tuple[int, int], float] = {}
    for (one, other), value in expected.items():
        pair = first[one], first[other]
        if pair[0] != pair[1]:
            best[pair] = min(value, best.get(pair, value))
    apart = {
        ids[0]: [songs[other][0] for other in decisions.apart(song) if other in songs] for song, ids in songs.items()
    }
    groups = gathered(list(members), best, rate, apart)
    return [sorted(number for each in group for number in members[each]) for group in groups]


def _work_names(listings: Mapping[int, Listing], groups: Sequence[Sequence[int]]) -> dict[int, str]:
    """A work is named from its oldest track's first place, so its name and its split outlast new tracks and moves."""
    names: dict[str, int] = {}
    for number in sorted(members[0] for members in groups):
        name = f"work-{stable_hash(listings[number].first_place or place(listings[number].track))[:10]}"
        names[f"{name}-{number}" if name in names else name] = number
    return {number: name for name, number in names.items()}


def group_rows(
    listings: Mapping[int, Listing], groups: Sequence[Sequence[int]], decisions: Decisions
) -> list[dict[str, Any]]:
    """Larger works first."""
    works = _work_names(listings, groups)
    tracks = [listing.track for listing in listings.values()]
    uses = Counter(track.track for track in tracks)
    spans = ["start", "end"] if any(track.start or track.end for track in tracks) else []
    others = [
        name for name in dict.fromkeys(name for track in tracks for name in track.columns) if name != "listed_work"
    ]
    rows = []
    for members in sorted(groups, key=len, reverse=True):
        work = works[members[0]]
        for number in members:
            track = listings[number].track
            name = track.track if uses[track.track] == 1 else f"{track.track}#{number}"
            row = {"track": name, "work": work, "path": str(track.path), **{key: getattr(track, key) for key in spans}}
            row |= {"listed_work": track.work} | {key: track.columns.get(key, "") for key in others}
            rows.append(row | about(listings[number]) | {"decided": decisions.of(known_as(number, listings[number]))})
    return rows
