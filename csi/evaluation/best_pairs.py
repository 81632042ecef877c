"""CLEWS's rule for testing (Serrà, Araz, Bogdanov and Mitsufuji, ICML 2025).

Two segments' distance is their squared Euclidean distance over the dimension. Two tracks' distance is the mean of their
closest pairs of segments, where no segment is in two pairs. Rows of zeros hold no music and take no part.
"""

import hashlib
from collections.abc import Callable, Sequence

import numpy as np

from csi.errors import CsiError
from csi.storage.compiling import compiled

PAIRS = 10
NO_MUSIC = float(np.finfo(np.float32).min)  # the score where either track has none: last, and still a number
CELLS = 2**22  # distances held at once, unless one pair of tracks has more


@compiled
def _mean_of_best(distances: np.ndarray) -> float:
    """It overwrites `distances`. Each row remembers its nearest column, and looks again only when that is taken."""
    rows, columns = distances.shape
    nearest, least = np.full(rows, -1), np.zeros(rows, distances.dtype)
    pairs, taken, total = min(PAIRS, rows, columns), -1, 0.0
    for _ in range(pairs):
        for row in range(rows):
            if nearest[row] == taken:
                least[row] = np.inf
                for column in range(columns):
                    if distances[row, column] < least[row]:
                        nearest[row], least[row] = column, distances[row, column]
        best = least.argmin()
        total += max(0.0, least[best])
        taken, nearest[best], least[best] = nearest[best], -2, np.inf
        distances[:, taken] = np.inf
    return total / pairs


@compiled
def _each_track(distances: np.ndarray, bounds: np.ndarray, out: np.ndarray) -> None:
    for track in range(len(out)):
        out[track] = _mean_of_best(distances[bounds[track] : bounds[track + 1]])


def _music(rows: np.ndarray) -> np.ndarray:
    if not np.isfinite(rows).all():
        raise CsiError("A segment's embedding holds NaN or infinity.")
    return rows[rows.any(1)].astype(np.float32, copy=False)


def _distinct(tracks: Sequence[np.ndarray]) -> tuple[list[np.ndarray], np.ndarray]:
    """The different tracks that hold music, and each track's place among them, or -1.

    A matrix product may round equal rows differently, which would break the tie of identical tracks.
    """
    seen: dict[bytes, int] = {}
    kept: list[np.ndarray] = []
    places = []
    for rows in map(_music, tracks):
        place = seen.setdefault(hashlib.sha256(rows.tobytes()).digest(), len(kept)) if len(rows) else -1
        if place == len(kept):
            kept.append(rows)
        places.append(place)
    return kept, np.array(places)


def scorer(tracks: Sequence[np.ndarray]) -> Callable[[np.ndarray], np.ndarray]:
    """From a query's segments to minus its distance from each of the tracks."""
    kept, places = _distinct(tracks)
    if not kept:
        return lambda query: np.full(len(places), NO_MUSIC, np.float32)
    bounds, vectors = np.cumsum([0, *map(len, kept)]), np.concatenate(kept)
    centre = vectors.mean(0, dtype=np.float64).astype(np.float32)
    vectors -= centre  # far from the origin, the squares below would swamp their difference
    squares = np.einsum("ij,ij->i", vectors, vectors)

    def scores(query: np.ndarray) -> np.ndarray:
        query = _music(query) - centre
        if not len(query):
            return np.full(len(places), NO_MUSIC, np.float32)
        means, first = np.empty(len(bounds) - 1), 0
        while first < len(means):
            end = max(first + 1, int(bounds.searchsorted(bounds[first] + CELLS // len(query), "right")) - 1)
            block = slice(bounds[first], bounds[end])
            distances = vectors[block] @ (-2 * query.T)
            distances += squares[block, None]
            distances += np.square(query).sum(1)
            _each_track(distances, bounds[first : end + 1] - bounds[first], means[first:end])
            first = end
        return np.where(places < 0, NO_MUSIC, -means[places] / query.shape[1]).astype(np.float32)

    return scores
