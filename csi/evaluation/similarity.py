"""A test set's tracks against each other, by any row of `MATCHINGS`."""

from collections.abc import Mapping, Sequence

import numpy as np

from csi.channels.calibration import chances, statistic_at
from csi.channels.embedded import Embedded, EmbeddedSet
from csi.channels.fusion import Evidence, Match
from csi.channels.query import Query
from csi.channels.segments.scores import Stack, segment_scores
from csi.metrics.ranking import Similarity, cosine, unit_rows
from csi.models.calibration import Calibration
from csi.models.matchings import MATCHINGS
from csi.settings import imported

Excerpts = Mapping[int, Embedded] | None  # a track's query is the one under its number here, or else itself


def similarity_by(embedded: EmbeddedSet, excerpts: Excerpts = None) -> Similarity:
    return imported(MATCHINGS[embedded.matching].similarity)(embedded, excerpts)


def helped_by(queries: Sequence[Query], similarity: Similarity, calibration: Calibration) -> Similarity:
    """Where the channels of the `queries` help a pair to a smaller chance, it gets the statistic of that chance."""
    tracks = {number: query.own for number, query in enumerate(queries)}

    def scores(rows: np.ndarray) -> np.ndarray:
        block = similarity(rows)
        for row, line in zip(rows, block, strict=True):
            for number, match in queries[row].matches(tracks).items():
                own = float(chances(calibration, np.array(line[number], float)))
                chance = Match([Evidence.of(own), *match.parts]).chance
                if chance is not None and chance < min(own, 0.5):  # a calibration says nothing of the lower half
                    line[number] = max(line[number], statistic_at(calibration, chance))
        return block

    return scores


def _vectors(embedded: EmbeddedSet) -> list[np.ndarray]:
    return [track.vectors for track in embedded.tracks]


def by_cosine(embedded: EmbeddedSet, excerpts: Excerpts) -> Similarity:
    vectors = np.concatenate(_vectors(embedded))
    if not excerpts:
        return cosine(vectors)
    unit = unit_rows(vectors)
    return lambda rows: unit_rows(np.concatenate([excerpts[row].vectors for row in rows])) @ unit.T


def by_segments(embedded: EmbeddedSet, excerpts: Excerpts) -> Similarity:
    stack, queries = Stack.of(_vectors(embedded)), excerpts or embedded.tracks
    return lambda rows: np.stack([segment_scores(queries[row].vectors, stack) for row in rows]).round(5)


def by_best_pairs(embedded: EmbeddedSet, excerpts: Excerpts) -> Similarity:
    from csi.evaluation.best_pairs import scorer

    scores, queries = scorer(_vectors(embedded)), excerpts or embedded.tracks
    return lambda rows: np.stack([scores(queries[row].vectors) for row in rows])


def by_qmax(embedded: EmbeddedSet, excerpts: Excerpts) -> Similarity:
    from csi.evaluation import qmax

    cut = {row: each.vectors for row, each in excerpts.items()} if excerpts else None
    return qmax.similarity(_vectors(embedded), cut)
