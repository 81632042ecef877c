"""The score of a track for a query, from their segments: each query segment's best product in the track, averaged.

The same is done from the track to the query. That counts for up to a third, and for less with a shorter query. So
an excerpt scores as well as its whole song, and a track that only repeats one of the query's passages does not.
A segment is a row whose length is its weight; rows of zeros hold no music and take no part.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from csi.metrics.ranking import unit_rows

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
