"""What is played when in a long recording.

Windows of several lengths slide over it, and each is a query of its own: short ones find an excerpt in a mix, and long
ones gather the evidence for a whole cover. The passages of their matches are joined track by track. Where two tracks
claim the same time, the stronger match keeps it.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from tqdm import tqdm

from csi.channels.comparison import Query, Relation
from csi.channels.embedded import Kept
from csi.channels.vectors import embed_cqts
from csi.channels.verdicts import Scored
from csi.corpus.tracks import Track
from csi.features.windows import windows
from csi.library.matching import Matcher
from csi.library.store import Listing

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
    scored: Scored
    relation: Relation | None

    @property
    def strength(self) -> tuple[float, float]:
        """Of a library's several copies or versions of one song, the closest is listed."""
        return -(self.scored.chance or 0), self.scored.copy.agreement if self.scored.copy else self.scored.score


def _in_window(matcher: Matcher, query: Query, start: float, rate: float) -> Iterator[Played]:
    hits, tracks, _ = matcher.answer(query, HITS)
    for number, listing, kept, scored in hits:
        if scored.match(rate, tracks):
            relation = query.relation(scored, kept, True)
            for place, (begin, end, *_) in enumerate(query.passages(scored, kept)):
                if not place or end - begin >= LASTING:
                    yield Played(start + begin, start + end, number, listing, scored, relation)


def found_in(recording: Track, model: "Model", matcher: Matcher, rate: float) -> Iterator[Played]:
    """`rate` is the share of minutes that may get a false match."""
    for window in tqdm(windows(recording, model.run.recipe, [*WINDOWS]), unit="window", disable=None, leave=False):
        [embedded] = embed_cqts(model, [window.cqt], matcher.matching)
        query = Query(model, Kept(window.seconds, embedded), window.cqt)
        yield from _in_window(matcher, query, window.start, rate * window.step / 60 * WINDOWS[round(2 * window.step)])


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
        if passage.relation == "version" and any(each.id == passage.id and each.scored.copy for each in near):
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
