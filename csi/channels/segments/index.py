"""A query's segments against a library: candidates by FAISS, then the likeliest of those by matching.

The library keeps one bit a direction of each segment, so that a search reads no track but its candidates. It also keeps
the mean weight of each track's segments, which the bits do not show.
"""

from collections import Counter
from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from csi.channels.calibration import ENOUGH_TRACKS, LEAST_SAMPLE, SAMPLE
from csi.channels.candidates import CANDIDATES, candidates, encode, joined
from csi.channels.channel import Found, Index
from csi.channels.query import Query
from csi.channels.segments.scores import Stack, calibrate, length, mutual_scores, relative, segment_scores, statistics
from csi.cores import one_blas_thread

READERS, AT_ONCE = 4, 32  # threads, so that waits for the disk overlap (8 gain no more); the tracks that each holds
SETTLED = 1_000  # tracks; until then, what is fitted to a library is fitted again whenever it has doubled
RECODED = 256  # tracks at once


class Likely(NamedTuple):
    score: float  # from 0 to 1
    statistic: float | None  # None without a calibration


class SegmentIndex(Index):
    def _read(self, ids: Collection[int]) -> dict[int, np.ndarray]:
        """Those that hold music."""
        return {number: rows for number, rows in self.library.descriptors(self.channel, sorted(ids)) if rows.any()}

    def _centre(self) -> np.ndarray:
        return np.array(self.library.facts()["centre"], np.float32)

    def add(self, descriptors: Mapping[int, np.ndarray]) -> None:
        centre, name = self._centre(), self.channel.name
        self.library.recode(name, {number: encode(rows, centre) for number, rows in descriptors.items()})
        weights = {
            each: np.linalg.norm(rows, axis=1).sum() / max(1, length(rows)) for each, rows in descriptors.items()
        }
        self.library.weigh(name, weights)

    def refit(self) -> None:
        """Centre the codes, and calibrate on the library's own tracks if need be, when it has grown enough."""
        library = self.library
        facts, count = library.facts(), library.count()
        doubled = facts["fitted_on"] < SETTLED and count >= max(1, 2 * facts["fitted_on"])
        can_calibrate = not facts["calibration"] and count >= ENOUGH_TRACKS
        if not (doubled or can_calibrate) or not (sample := self._read(library.sample(SETTLED))):
            return
        centre = np.mean([rows.sum(0) / length(rows) for rows in sample.values()], axis=0)
        ids = sorted(library.sample(count))
        for first in range(0, count, RECODED):
            tracks = self._read(ids[first : first + RECODED])
            library.recode(self.channel.name, {number: encode(rows, centre) for number, rows in tracks.items()})
        library.note(centre=centre.tolist(), fitted_on=count)
        if facts["own_calibration"] and len(sample) >= ENOUGH_TRACKS:
            works = library.works(list(sample))
            if max(Counter(works).values()) > len(works) / 20:  # folders of albums or artists, not of works
                works = list(map(str, sample))
            library.note(calibration=asdict(calibrate(list(sample.values()), works)))

    def load(self, held: bool) -> None:
        """The codes are either `held` in memory, or read again for each query."""
        with self.library.reading():
            self.count, self.centre = self.library.count(), self._centre()
            self.sample = self._read(self.library.sample(SAMPLE))
            self.blocks = list(joined(self.library.codes(self.channel.name))) if held and self.count > SAMPLE else None

    def search(self, query: Query, count: int, without: Collection[int]) -> Found:
        """For tracks that will be aligned, the order is that of the score which the alignment is added to."""
        vectors, searched = query.own.channels[self.channel.name], self.count - len(without)
        if not vectors.any():
            return Found(tracks=searched)
        tracks = dict(self.sample)
        if self.count > SAMPLE:
            ids = self._candidates(vectors, max(CANDIDATES, 2 * count))
            with self.library.reading():
                tracks |= self._read([number for number in ids if number not in tracks])
        if not (ids := [number for number in tracks if number not in without]):
            return Found(tracks=searched)
        stack = Stack.of([tracks[number] for number in ids])
        scores = segment_scores(vectors, stack)
        standard, cohort = [None] * len(ids), {}
        if calibration := self.channel.calibration:
            standard = statistics(calibration, scores, vectors, stack).tolist()
            sampled = [each for number, each in zip(ids, standard, strict=True) if number in self.sample]
            cohort = {0.5: float(np.median(np.array(sampled)))} if len(sampled) >= LEAST_SAMPLE else {}
        order = mutual_scores(vectors, stack) if "frames" in query.own.channels else scores
        shown, best = relative(scores, vectors), np.argsort(-order, kind="stable")[:count]
        return Found({ids[row]: Likely(float(shown[row]), standard[row]) for row in best}, searched, cohort)

    def _candidates(self, vectors: np.ndarray, count: int) -> list[int]:
        library, name = self.library, self.channel.name
        with library.reading():
            centre = self._centre() if self.blocks is None else self.centre  # a writer may move it
            blocks = self.blocks or joined(library.codes(name))
            ids = candidates(encode(vectors, centre), blocks, count, self.count, partial(library.weights, name))
        if len(ids) <= count:
            return ids
        with one_blas_thread(), ThreadPoolExecutor(READERS) as pool:
            parts = pool.map(partial(self._matched, vectors), np.array_split(np.sort(ids), READERS))
            scores = dict(chain.from_iterable(parts))
        return sorted(scores, key=lambda number: -scores[number])[:count]

    def _matched(self, query: np.ndarray, ids: np.ndarray) -> list[tuple[int, float]]:
        """On a connection of its own. The caller must hold no transaction, or a waiting writer would block both."""
        library, scores = self.library.reopened(), list[tuple[int, float]]()
        with library.reading():
            for first in range(0, len(ids), AT_ONCE):
                if tracks := dict(library.descriptors(self.channel, ids[first : first + AT_ONCE].tolist())):
                    scores += zip(tracks, segment_scores(query, Stack.of(list(tracks.values()))), strict=True)
        return scores
