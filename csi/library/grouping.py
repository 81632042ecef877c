"""A library's tracks gathered into works, from the matches between them."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from csi.library.store import Listing, place
from csi.settings import fingerprint

PLAUSIBLE = 100  # times the rate: a link this weak joins nothing by itself, but speaks for a stronger one


def gathered(ids: Sequence[int], expected: Mapping[tuple[int, int], float], rate: float) -> list[list[int]]:
    """Groups of ids, from how many chance matches as good each (query, hit) would have.

    Matches join groups, strongest first, but only if at least half of the pairs between the two groups are plausible.
    So a medley or one false match does not chain two works together.
    """
    both = {
        (min(pair), max(pair)): math.sqrt(value * expected.get(pair[::-1], value)) for pair, value in expected.items()
    }
    plausible = defaultdict(set)
    for (one, other), value in both.items():
        if value <= PLAUSIBLE * rate:
            plausible[one].add(other)
            plausible[other].add(one)
    group = {number: {number} for number in ids}
    for _, (one, other) in sorted((value, pair) for pair, value in both.items() if value <= rate):
        ours, theirs = group[one], group[other]
        if ours is not theirs and 2 * sum(len(plausible[each] & theirs) for each in ours) >= len(ours) * len(theirs):
            ours |= theirs
            group.update(dict.fromkeys(theirs, ours))
    return [sorted(members) for number, members in group.items() if number == min(members)]


def group_rows(listings: Mapping[int, Listing], groups: Sequence[Sequence[int]]) -> list[dict[str, Any]]:
    """Larger works first. A work is named from its oldest track, so its name and its split outlast new tracks."""
    tracks = [listing.track for listing in listings.values()]
    uses = Counter(track.track for track in tracks)
    spans = ["start", "end"] if any(track.start or track.end for track in tracks) else []
    others = [
        name for name in dict.fromkeys(name for track in tracks for name in track.columns) if name != "listed_work"
    ]
    rows = []
    for members in sorted(groups, key=len, reverse=True):
        work = f"work-{fingerprint(place(listings[members[0]].track))[:10]}"
        for number in members:
            track = listings[number].track
            name = track.track if uses[track.track] == 1 else f"{track.track}#{number}"
            row = {"track": name, "work": work, "path": str(track.path), **{key: getattr(track, key) for key in spans}}
            rows.append(row | {"listed_work": track.work} | {key: track.columns.get(key, "") for key in others})
    return rows
