"""The score of a track for a query, from their segments: each query segment's best product in the track, averaged.

The same is done from the track to the query. That counts for up to a third, and for less with a shorter query. So
an excerpt scores as well as its whole song, and a track that only repeats one of the query's passages does not.
A segment is a row whose length is its weight; rows of zeros hold no music and take no part.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from csi.channels.calibration import fit_calibration, standardised
from csi.metrics.ranking import unit_rows
from csi.models.calibration import Calibration

BACKWARD = 0.5  # against 1 for the query's own direction


def length(vectors: np.ndarray) -> int:
    """How many segments hold music."""
    return int(vectors.any(1).sum())


class Stack:
    """Many tracks' segments, track after track. Each track has at least one row."""

    def __init__(self, vectors: np.ndarray, counts: np.ndarray) -> None:
        self.vectors, self.counts = vectors, counts
        self.starts = np.cumsum(counts) - counts

    @staticmethod
    def of(tracks: Sequence[np.ndarray]) -> "Stack":
        return Stack(np.concatenate(tracks), np.array([len(rows) for rows in tracks]))

    def __getitem__(self, track: int) -> np.ndarray:
        return self.vectors[self.starts[track] : self.starts[track] + self.counts[track]]

    @property
    def tracks(self) -> list[np.ndarray]:
        return np.split(self.vectors, self.starts[1:])

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.add.reduceat(self.vectors.any(1), self.starts, dtype=int)


def _both_ways(query: np.ndarray, stack: Stack) -> tuple[np.ndarray, np.ndarray]:
    products = (query @ stack.vectors.T).clip(0)
    forward = np.maximum.reduceat(products, stack.starts, axis=1).sum(0) / max(1, length(query))
    return forward, np.add.reduceat(products.max(0), stack.starts) / stack.lengths.clip(1)


def segment_scores(query: np.ndarray, stack: Stack) -> np.ndarray:
    forward, backward = _both_ways(query, stack)
    weight = BACKWARD * np.minimum(1, length(query) / stack.lengths.clip(1))
    return ((forward + weight * backward) / (1 + weight)).astype(np.float32)


def mutual_scores(query: np.ndarray, stack: Stack) -> np.ndarray:
    """The same whichever of two is the query: each direction is weighted by the other track's length."""
    forward, backward = _both_ways(query, stack)
    own, lengths = max(1, length(query)), stack.lengths.clip(1)
    return (lengths * forward + own * backward) / (own + lengths)


def relative(scores: np.ndarray, query: np.ndarray) -> np.ndarray:
    """From 0 to 1, as shares of what the query scores against itself."""
    return (scores / segment_scores(query, Stack.of([query]))).clip(max=1)


def cosines(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Of all pairs of two tracks' segments, without their weights."""
    return unit_rows(first) @ unit_rows(second).T


def _spread_out(scores: np.ndarray) -> np.ndarray:
    """Fisher's transform, under which cosines near 1 are not crowded together."""
    return np.arctanh(np.minimum(scores, 1 - 1e-6, dtype=float))


def _terms(query: np.ndarray, stack: Stack) -> np.ndarray:
    """Scores of unrelated pairs rise with the track's length, and scatter less with the query's."""
    own, lengths = np.log(np.full(len(stack.lengths), max(1, length(query)))), np.log(stack.lengths.clip(1))
    return np.column_stack([np.ones(len(lengths)), own, lengths, np.minimum(own, lengths)])


def statistics(calibration: Calibration, scores: np.ndarray, query: np.ndarray, stack: Stack) -> np.ndarray:
    """From what `segment_scores` gave for this query and these tracks."""
    return standardised(calibration.impostors, [_spread_out(scores)], _terms(query, stack))


def calibrate(tracks: Sequence[np.ndarray], works: Sequence[str]) -> Calibration:
    """From tracks' segments, whole and cut to every length. Pairs of one work are left out."""
    random, music = np.random.default_rng(0), [rows[rows.any(1)] for rows in tracks]

    def cut(rows: np.ndarray) -> np.ndarray:
        count = int((len(rows) + 1) ** random.random())
        return rows[random.integers(len(rows) - count + 1) :][:count]

    labels = np.unique(works, return_inverse=True)[1]
    stack, others = Stack.of([*music, *map(cut, music)]), np.tile(labels, 2)
    scores, terms = [], []
    for rows, label in zip(music, labels, strict=True):
        for query in rows, cut(rows):
            scores.append(segment_scores(query, stack)[others != label])
            terms.append(_terms(query, stack)[others != label])
    return fit_calibration([_spread_out(np.concatenate(scores))], np.concatenate(terms), len(music))
