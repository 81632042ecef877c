"""A query against a library's likeliest tracks, scored as `compare` scores a pair."""

import logging
from collections.abc import Collection
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from csi.channels.comparison import Query
from csi.channels.embedded import Kept
from csi.channels.frames.aligned import frame_count, segment_evidence
from csi.channels.segments.scores import Stack
from csi.channels.segments.vectors import frame_grid, grid
from csi.channels.verdicts import LEAST_BACKGROUND, Scored, score_of
from csi.library.retrieval import Searcher
from csi.library.store import Listing
from csi.settings import Matching

if TYPE_CHECKING:
    from csi.models.model import Model

FRAMES, FEWEST, MOST = 4_000, 30, 150  # tracks to align: as many as make so many of the query's frames, within limits
CLIP, SOURCES = 25, 500  # seconds; segments say little of a shorter query, so its source is sought among so many tracks
UNUSUAL = 1.0  # standard deviations above a stranger's, of the median track's segments; 3 to 4% of recordings reach it
STRANGERS = 50  # tracks of the library that an unusual query is aligned with

log = logging.getLogger(__name__)


class Hit(NamedTuple):
    id: int
    listing: Listing
    kept: Kept
    scored: Scored


class Answer(NamedTuple):
    hits: list[Hit]  # best first
    tracks: int  # that were searched
    unusual: bool = False  # the query resembles the whole library, so it was held against that and not the calibration


class Matcher:
    def __init__(self, searcher: Searcher, model: "Model") -> None:
        self.store, self.model, self.searcher = searcher.store, model, searcher
        self.matching: Matching = model.search_matching if self.searcher.has_details else "segments"

    @property
    def calibrated(self) -> bool:
        return self.matching == "aligned" or self.searcher.calibration is not None

    def answer(self, query: Query, k: int, without: Collection[int] = ()) -> Answer:
        """The best `k` tracks, as if the library lacked those `without`."""
        tracks, count = self.searcher.count - len(without), k
        if query.aligns:
            count = max(k, min(MOST, max(FEWEST, FRAMES // max(1, frame_count(query.embedded)))))
        sought = max(count, SOURCES) if self.searcher.has_details and query.kept.seconds < CLIP else count
        found = self.searcher.search(query.embedded.vectors, sought, without, mutual=query.aligns)
        with self.store.reading():  # a writer may have dropped some
            listings = self.store.listings([each.id for each in found])
            kept = self.store.kept(listings)
        hits = [Hit(each.id, listings[each.id], kept[each.id], Scored(*each[1:])) for each in found if each.id in kept]
        copies = {hit.id: query.copy_in(hit.kept) for hit in hits}
        hits = [hit for rank, hit in enumerate(hits) if rank < count or copies[hit.id]]
        unusual = False
        if query.aligns and hits:
            unusual = self.is_unusual(query, without)
            hits = self._aligned(query, hits, without if unusual else None)
        hits = [hit._replace(scored=query.with_copy(hit.scored, copies[hit.id])) for hit in hits]
        hits.sort(key=lambda hit: -hit.scored.copy.agreement if hit.scored.copy else 0)
        return Answer(hits[:k], tracks, unusual)

    def _aligned(self, query: Query, hits: list[Hit], unusual_without: Collection[int] | None) -> list[Hit]:
        """A track that an earlier release indexed, and whose audio is gone, has only its segments' chance."""
        with_frames = [hit for hit in hits if len(hit.kept.embedded.frames)]
        chances = {hit.id: 1.0 if hit.scored.chance is None else hit.scored.chance for hit in hits}
        scored = {number: Scored(score_of(chance), chance) for number, chance in chances.items()}
        if with_frames:
            evidence, keys = query.evidence([hit.kept for hit in with_frames])
            if unusual_without is not None:
                evidence = self._against_library(query, evidence, unusual_without)
            scored |= zip((hit.id for hit in with_frames), query.judged(evidence, keys), strict=True)
        return sorted((hit._replace(scored=scored[hit.id]) for hit in hits), key=lambda hit: hit.scored.chance or 0)

    def _background(self, without: Collection[int]) -> dict[int, np.ndarray]:
        return {each: rows for each, rows in self.searcher.background.items() if each not in without and rows.any()}

    def is_unusual(self, query: Query, without: Collection[int]) -> bool:
        """Whether even the median track, which must be unrelated, resembles the query as few strangers did."""
        background = self._background(without)
        if len(background) < LEAST_BACKGROUND or not self.model.aligned_calibration:
            return False
        stack, size = Stack.of(list(background.values())), grid(self.model)
        frames = ((stack.lengths - 1) * size.hop + size.frames) // frame_grid(self.model).hop
        return bool(
            np.median(segment_evidence(query.embedded, stack, frames, self.model.aligned_calibration)) > UNUSUAL
        )

    def _against_library(self, query: Query, evidence: np.ndarray, without: Collection[int]) -> np.ndarray:
        """Lowered and shrunk until the library's own tracks have the median and top tenth that strangers had."""
        with self.store.reading():
            kept = self.store.kept(self.store.listings(list(self._background(without))[:STRANGERS]))
        strangers = [each for each in kept.values() if len(each.embedded.frames)]
        if len(strangers) < LEAST_BACKGROUND or not (calibration := self.model.aligned_calibration):
            return evidence
        median, high = np.quantile(query.evidence(strangers)[0], [0.5, 0.9])
        usual, usual_high = np.interp(-np.log([0.5, 0.1]), -np.array(calibration.log_chance), calibration.standard)
        return np.minimum(evidence, usual + (evidence - median) / max(1, (high - median) / (usual_high - usual)))


def warn_of_idiom(subject: str) -> None:
    log.warning(
        "%s most tracks of the library, which the calibration does not expect. The verdicts are made stricter, and "
        "their false-match rate is only rough. `csi calibrate` fits a model to such music.",
        subject,
    )
