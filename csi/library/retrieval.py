"""A query's segments against a store: candidates by FAISS, then the likeliest of those by matching."""

from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from csi.channels.segments.scores import Stack, length, mutual_scores, relative, segment_scores
from csi.channels.verdicts import BACKGROUND, chances
from csi.cores import one_blas_thread
from csi.library.candidates import CANDIDATES, candidates, encode, joined
from csi.library.store import Store
from csi.models.calibration import Calibration
from csi.settings import from_plain

READERS, AT_ONCE = 2, 32  # threads, so that waits for the disk overlap; and the tracks that each holds


class Likely(NamedTuple):
    id: int
    score: float
    chance: float | None  # that one unrelated track does as well


class Searcher:
    """The codes are either `held` in memory, or read again for each query."""

    def __init__(self, store: Store, held: bool) -> None:
        self.store = store
        with store.reading():
            facts, self.count, self.has_details = store.facts(), store.count(), store.has_details()
            self.centre = store.centre()
            self.calibration: Calibration | None = from_plain(Calibration, facts["calibration"])
            self.background = store.segments(store.sample(BACKGROUND))
            self.blocks = list(joined(store.blocks())) if held and self.count > BACKGROUND else None

    def search(self, vectors: np.ndarray, k: int, without: Collection[int] = (), mutual: bool = False) -> list[Likely]:
        """The best `k` tracks, as if the library lacked those `without`. `mutual` orders them by `mutual_scores`."""
        if not vectors.any():
            return []
        tracks = dict(self.background)
        if self.count > BACKGROUND:
            ids = self._candidates(vectors, max(CANDIDATES, 2 * k))
            with self.store.reading():
                tracks |= self.store.segments([number for number in ids if number not in tracks])
        tracks = {number: rows for number, rows in tracks.items() if number not in without and rows.any()}
        if not tracks:
            return []
        ids, stack = list(tracks), Stack.of(list(tracks.values()))
        scores = segment_scores(vectors, stack)
        chance = [None] * len(ids)
        if self.calibration:
            sampled = np.array([number in self.background for number in ids])
            chance = chances(self.calibration, scores, length(vectors), stack.lengths, sampled).tolist()
        best = np.argsort(-(mutual_scores(vectors, stack) if mutual else scores), kind="stable")[:k]
        shown = relative(scores, vectors)
        return [Likely(ids[row], float(shown[row]), chance[row]) for row in best]

    def _candidates(self, vectors: np.ndarray, count: int) -> list[int]:
        held = self.blocks is not None
        with self.store.reading():
            centre = self.centre if held else self.store.centre()  # a writer may move it
            blocks = self.blocks or joined(self.store.blocks())
            ids = candidates(encode(vectors, centre), blocks, count, self.count, self.store.weights)
        if len(ids) <= count:
            return ids
        with one_blas_thread(), ThreadPoolExecutor(READERS) as pool:
            parts = pool.map(partial(_matched, self.store.path, vectors), np.array_split(np.sort(ids), READERS))
            scores = dict(chain.from_iterable(parts))
        return sorted(scores, key=lambda number: -scores[number])[:count]


def _matched(path: Path, query: np.ndarray, ids: np.ndarray) -> list[tuple[int, float]]:
    """On a connection of its own. The caller must hold no transaction, or a waiting writer would block them both."""
    store, scores = Store(path), list[tuple[int, float]]()
    with store.reading():
        for first in range(0, len(ids), AT_ONCE):
            if tracks := store.segments(ids[first : first + AT_ONCE].tolist()):
                scores += zip(tracks, segment_scores(query, Stack.of(list(tracks.values()))), strict=True)
    return scores
