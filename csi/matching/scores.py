"""The score of a track for a query, from their segments: each query segment's best product in the track, averaged.

The track's segments ask back, for up to a third of the score, and for less as the query gets shorter than the track. So
an excerpt scores as well as its whole song, and a track that only repeats one of the query's passages does not.
A segment is a row whose length is its weight; rows of zeros hold no music and take no part.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from csi.metrics.ranking import Similarity, cosine, unit_rows
from csi.settings import Matching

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


def segment_scores(query: np.ndarray, stack: Stack) -> np.ndarray:
    products = (query @ stack.vectors.T).clip(0)
    own, lengths = length(query), stack.lengths.clip(1)
    forward = np.maximum.reduceat(products, stack.starts, axis=1).sum(0) / max(1, own)
    backward = np.add.reduceat(products.max(0), stack.starts) / lengths
    weight = BACKWARD * np.minimum(1, own / lengths)
    return ((forward + weight * backward) / (1 + weight)).astype(np.float32)


def relative(scores: np.ndarray, query: np.ndarray) -> np.ndarray:
    """From 0 to 1, as shares of what the query scores against itself."""
    return (scores / segment_scores(query, Stack.of([query]))).clip(max=1)


def cosines(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Of all pairs of two tracks' segments, without their weights."""
    return unit_rows(first) @ unit_rows(second).T


def similarity_by(stack: Stack, matching: Matching, excerpts: Mapping[int, np.ndarray] | None = None) -> Similarity:
    """Tracks against all the tracks of their set: by the cosine of whole tracks, their segments or their chroma.

    With `excerpts`, a track's query is the vectors under its number there.
    """
    queries = excerpts or stack
    if matching == "track" and excerpts:
        unit = unit_rows(stack.vectors)
        return lambda rows: unit_rows(np.concatenate([excerpts[row] for row in rows])) @ unit.T
    if matching == "track":
        return cosine(stack.vectors)
    if matching == "qmax":
        from csi.matching import qmax

        return qmax.similarity(stack.tracks, excerpts)
    if matching == "best-pairs":
        from csi.matching.best_pairs import scorer

        scores = scorer(stack.tracks)
        return lambda rows: np.stack([scores(queries[row]) for row in rows])
    return lambda rows: np.stack([segment_scores(queries[row], stack) for row in rows]).round(5)
