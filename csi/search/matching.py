"""The score of two tracks from their segments: each segment's best cosine in the other track, averaged.

The shorter track's segments do the asking, so an excerpt scores as well as its whole song, and the score is symmetric.
Segments are rows of unit length; rows of zeros hold no music and take no part.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from csi.metrics.ranking import Similarity

AT_ONCE = 1 << 24  # cosines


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

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.add.reduceat(self.vectors.any(1), self.starts, dtype=int)


def segment_scores(query: np.ndarray, stack: Stack) -> np.ndarray:
    cosines = (query @ stack.vectors.T).clip(0)
    own = length(query)
    forward = np.maximum.reduceat(cosines, stack.starts, axis=1).sum(0) / max(1, own)
    backward = np.add.reduceat(cosines.max(0), stack.starts) / stack.lengths.clip(1)
    return np.where(own <= stack.lengths, forward, backward).astype(np.float32)


def similarity(stack: Stack) -> Similarity:
    return lambda rows: np.stack([segment_scores(stack[row], stack) for row in rows]).round(5)
