"""Qmax (Serrà, Serra and Andrzejak, 2009) for a whole set, on all cores. `recurrence` has the steps for one pair.

A track's score is Qmax over the square root of its number of frames, the inverse of the paper's dissimilarity.
The constants are the paper's, and not Essentia's defaults. A short excerpt ties with many tracks, and that division
then puts the shorter ones first.
"""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from csi.cores import cores
from csi.evaluation.recurrence import MATCH, qmax
from csi.metrics.ranking import Similarity

A_TASK = 64  # pairs at most, so that the threads end together and an interruption is soon heard
REMEMBERED = 2**28  # pairs, of two bytes each


def _traces(query: np.ndarray, tracks: Sequence[np.ndarray], chosen: np.ndarray) -> list[float]:
    return [qmax(query, tracks[number]) for number in chosen]


def similarity(tracks: Sequence[np.ndarray], excerpts: Mapping[int, np.ndarray] | None = None) -> Similarity:
    """Qmax is the same in both directions, so a pair of whole tracks that has been aligned is not aligned again."""
    scale = np.sqrt([len(track) for track in tracks])
    fits = max(map(len, tracks)) * MATCH <= np.iinfo(np.uint16).max
    room = 0 if excerpts or not fits else min(len(tracks), REMEMBERED // len(tracks))
    halves = np.zeros((room, len(tracks)), np.uint16)  # a row for each earlier query
    earlier: list[int] = []

    def one_query(row: int, pool: ThreadPoolExecutor) -> np.ndarray:
        traces = np.full(len(tracks), np.nan)
        traces[earlier] = halves[: len(earlier), row] / MATCH
        if len(left := np.flatnonzero(np.isnan(traces))):
            tasks = np.array_split(left, max(cores(), len(left) // A_TASK + 1))
            traces[left] = np.concatenate(list(pool.map(partial(_traces, (excerpts or tracks)[row], tracks), tasks)))
        if len(earlier) < room:
            halves[len(earlier)] = traces * MATCH
            earlier.append(row)
        return (traces / scale).astype(np.float32)

    def scores(rows: np.ndarray) -> np.ndarray:
        with ThreadPoolExecutor(cores()) as pool:
            return np.stack([one_query(row, pool) for row in rows])

    return scores
