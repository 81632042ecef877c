"""The channel of frames, which a model has if it aligns. It scores the best of the candidates that segments offer."""

from collections.abc import Collection, Iterable, Mapping
from functools import cached_property

import numpy as np

from csi.channels.calibration import LEAST_SAMPLE, SAMPLE, chances
from csi.channels.channel import Channel, Decoded, Descriptors, Found, Index, Stored
from csi.channels.embedded import Embedded
from csi.channels.frames.aligned import Aligned, align, frame_count, segment_statistics
from csi.channels.frames.alignment import FrameAlignment
from csi.channels.frames.vectors import PACKED
from csi.channels.fusion import Evidence
from csi.channels.query import Query
from csi.channels.segments.alignment import has_music
from csi.channels.segments.channel import Segments
from csi.channels.segments.grid import frame_grid, grid
from csi.channels.segments.scores import Stack
from csi.models.calibration import Calibration

FRAMES, FEWEST, MOST = 4_000, 30, 150  # tracks to align: as many as make so many of the query's frames, within limits
# A MIDI file sounds cleaner than any recording, so unrelated ones match better. With a statistic that is so much lower,
# rendered Lakh works and MIDI queries got about the stated rate of false matches among 2,000 MIDI files.
HANDICAP = 3.0
UNUSUAL = 1.0  # standard deviations above an impostor's, of the median track's segments; 3 to 4% of recordings reach it
COHORT = 50  # tracks of the library that an unusual query is aligned with


def _embedded(track: Descriptors) -> Embedded:
    return Embedded(track.channels[Segments.name], track.channels[Frames.name])


def _aligned(query: Descriptors, tracks: Collection[Descriptors], calibration: Calibration) -> Aligned:
    statistics, keys = align(_embedded(query), [*map(_embedded, tracks)], calibration)
    return Aligned(statistics - HANDICAP * np.array([query.is_midi or track.is_midi for track in tracks]), keys)


class Frames(Channel):
    """A descriptor is rows of `PACKED`."""

    name, refines = "frames", Segments.name

    @property
    def calibration(self) -> Calibration | None:
        return self.model.calibrations.get(self.name)

    def describe(self, source: Decoded) -> np.ndarray | None:
        return source.embedded.frames if self.calibration else None

    def pack(self, descriptor: np.ndarray) -> bytes:
        return descriptor.tobytes()

    def unpack(self, stored: bytes) -> np.ndarray:
        return np.frombuffer(stored, PACKED)

    def index(self, library: Stored) -> Index:
        return FrameIndex(self, library)

    def score(self, query: Query, tracks: Mapping[int, Descriptors], found: Found) -> Mapping[int, Evidence]:
        music = {number: track for number, track in tracks.items() if has_music(track)}
        if not (self.calibration and music and has_music(query.own)):
            return {}
        statistics, keys = _aligned(query.own, music.values(), self.calibration)
        each = zip(music.items(), chances(self.calibration, statistics, found.cohort), keys.tolist(), strict=True)
        return {
            number: Evidence.of(chance, FrameAlignment(query.own, track, frame_grid(self.model), key))
            for (number, track), chance, key in each
        }


class FrameIndex(Index):
    """It offers no candidates. It holds a query against a sample of the library, where that is worth the time."""

    @cached_property
    def _segments(self) -> Segments:
        return Segments(self.channel.facts, lambda: self.channel.model)

    @cached_property
    def _sample(self) -> dict[int, np.ndarray]:
        with self.library.reading():
            read = self.library.descriptors(self._segments, sorted(self.library.sample(SAMPLE)))
            return {number: rows for number, rows in read if rows.any()}

    def shortlist(self, query: Query) -> int:
        return min(MOST, max(FEWEST, FRAMES // max(1, frame_count(_embedded(query.own)))))

    def search(self, query: Query, count: int, without: Collection[int]) -> Found:
        calibration, ids = self.channel.calibration, [number for number in self._sample if number not in without]
        if not (calibration and len(ids) >= LEAST_SAMPLE and self._is_unusual(query.own, ids, calibration)):
            return Found()
        with self.library.reading():
            described = self.library.described([self._segments, self.channel], ids[:COHORT])
        cohort = [track for track in described.values() if self.channel.name in track.channels]
        if len(cohort) < LEAST_SAMPLE:
            return Found()
        median, high = np.quantile(_aligned(query.own, cohort, calibration).statistics, [0.5, 0.9])
        return Found(cohort={0.5: median, 0.1: high})

    def _is_unusual(self, query: Descriptors, ids: Iterable[int], calibration: Calibration) -> bool:
        """Whether even the median track, which must be unrelated, resembles the query as few impostors did."""
        stack, size = Stack.of([self._sample[number] for number in ids]), grid(self.channel.model)
        frames = ((stack.lengths - 1) * size.hop + size.frames) // frame_grid(self.channel.model).hop
        statistics = segment_statistics(_embedded(query), stack, frames, calibration)
        return has_music(query) and bool(np.median(statistics) > UNUSUAL)
