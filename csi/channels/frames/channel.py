"""The channel of frames, which a model has if it aligns. It scores the best of the candidates that segments offer."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from csi.channels.calibration import chances
from csi.channels.channel import Channel, Decoded, Descriptors, Found, Index, Stored
from csi.channels.frames.aligned import align, frame_count, segment_statistics
from csi.channels.frames.alignment import FrameAlignment, embedded_of
from csi.channels.frames.vectors import PACKED
from csi.channels.fusion import Evidence
from csi.channels.normalisation import Neighbourhood
from csi.channels.query import Query
from csi.channels.segments.alignment import has_music
from csi.channels.segments.channel import Segments
from csi.channels.segments.grid import frame_grid, grid
from csi.channels.segments.scores import Stack, length
from csi.models.calibration import Calibration
from csi.models.cohort import cohort_of

FRAMES, FEWEST, MOST = 4_000, 30, 150  # tracks to align: as many as make so many of the query's frames, within limits
# A MIDI file sounds cleaner than any recording, so unrelated ones match better. With a statistic that is so much lower,
# rendered Lakh works and MIDI queries got about the stated rate of false matches among 2,000 MIDI files.
HANDICAP = 3.0


def _handicaps(one: Descriptors, others: Sequence[Descriptors]) -> np.ndarray:
    return HANDICAP * np.array([one.is_midi or other.is_midi for other in others])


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
        statistics, keys = self._statistics(query.own, list(music.values()), self.calibration, found.tracks)
        each = zip(music.items(), chances(self.calibration, statistics), keys.tolist(), strict=True)
        return {
            number: Evidence.of(chance, FrameAlignment(query.own, track, frame_grid(self.model), key))
            for (number, track), chance, key in each
        }

    def _statistics(
        self, query: Descriptors, tracks: Sequence[Descriptors], calibration: Calibration, searched: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Normalised, and with the keys. A statistic has two scores, so one that stands for both is doubled."""
        own, others, handicaps = embedded_of(query), [*map(embedded_of, tracks)], _handicaps(query, tracks)
        segments, frames = grid(self.model), frame_grid(self.model)

        def frames_in(count: Any) -> Any:
            return ((count - 1) * segments.hop + segments.frames) // frames.hop

        def nearness(one: np.ndarray, stack: Stack) -> np.ndarray:
            return 2 * segment_statistics(one, frames_in(length(one)), stack, frames_in(stack.lengths), calibration)

        def proofs_between(place: int, places: np.ndarray) -> np.ndarray:
            paths = align(others[place], [others[each] for each in places], calibration).paths
            return 2 * paths - _handicaps(tracks[place], tracks)[places]

        statistics, keys, paths = align(own, others, calibration)
        around = Neighbourhood(
            own.vectors, [each.vectors for each in others], self._cohort, nearness, calibration, searched
        )
        strangers = around.strangers(statistics - handicaps, 2 * paths - handicaps, proofs_between)
        return statistics - np.maximum(handicaps, around.surpluses(strangers)), keys

    @cached_property
    def _cohort(self) -> list[np.ndarray]:
        return cohort_of(self.model)


class FrameIndex(Index):
    """It offers no candidates, and says only how many tracks those of the others were chosen from."""

    def load(self, held: bool) -> None:
        with self.library.reading():
            self._count = self.library.count()

    def shortlist(self, query: Query) -> int:
        return min(MOST, max(FEWEST, FRAMES // max(1, frame_count(embedded_of(query.own)))))

    def search(self, query: Query, count: int, without: Collection[int]) -> Found:
        return Found(tracks=self._count - len(without))
