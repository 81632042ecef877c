"""The channel of segments. Every model has it, and it offers the candidates for a recording."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from csi.channels.calibration import ENOUGH_TRACKS, chances
from csi.channels.channel import Channel, Decoded, Descriptors, Facts, Found, Stored
from csi.channels.fusion import Evidence, score_of
from csi.channels.normalisation import Neighbourhood
from csi.channels.query import Query
from csi.channels.segments.alignment import SegmentAlignment, has_music
from csi.channels.segments.grid import grid
from csi.channels.segments.index import Likely, SegmentIndex
from csi.channels.segments.scores import Stack, length, relative, segment_scores, statistics
from csi.models.calibration import Calibration
from csi.models.cohort import cohort_of
from csi.settings import from_plain

if TYPE_CHECKING:
    from csi.models.model import Model


class Segments(Channel):
    """A descriptor is (segments, size) float32. It is stored as int8, with a scale for each row."""

    name = "segments"

    @classmethod
    def first_facts(cls, model: "Model") -> Facts:
        calibration = model.calibrations.get(cls.name)
        return {
            "size": model.segment_size,
            "centre": [0] * model.segment_size,  # from which codes are taken
            "fitted_on": 0,  # tracks
            "calibration": calibration and asdict(calibration),
            "own_calibration": not calibration or calibration.tracks < ENOUGH_TRACKS,  # the library is to fit one
        }

    @cached_property
    def calibration(self) -> Calibration | None:
        return from_plain(Calibration, self.facts["calibration"])

    @cached_property
    def _row(self) -> np.dtype:
        return np.dtype([("scale", "<f4", (1,)), ("values", "i1", (self.facts["size"],))])

    def describe(self, source: Decoded) -> np.ndarray:
        """As it is once stored, so that `compare` and a library tell the same of a pair."""
        return self.unpack(self.pack(source.embedded.vectors))

    def pack(self, descriptor: np.ndarray) -> bytes:
        rows = np.empty(len(descriptor), self._row)
        rows["scale"] = np.abs(descriptor).max(1, keepdims=True) / 127
        rows["values"] = np.rint(descriptor / rows["scale"].clip(1e-12))
        return rows.tobytes()

    def unpack(self, stored: bytes) -> np.ndarray:
        rows = np.frombuffer(stored, self._row)
        return rows["scale"] * rows["values"]

    def index(self, library: Stored) -> SegmentIndex:
        return SegmentIndex(self, library)

    def score(self, query: Query, tracks: Mapping[int, Descriptors], found: Found) -> Mapping[int, Evidence]:
        music = {number: track for number, track in tracks.items() if has_music(query.own) and has_music(track)}
        likely = [found.candidates.get(number) or self._pair(query.own, track) for number, track in music.items()]
        each_chance = self._chances(query.own, list(music.values()), likely, found)
        evidence = dict.fromkeys(tracks, Evidence.of(1))
        for (number, track), (score, _), chance in zip(music.items(), likely, each_chance, strict=True):
            if self.model.aligns and chance is not None:  # it stands among tracks that are scored by their chance
                score = score_of(chance)
            may_be_a_copy = not track.is_midi and "copies" not in track.channels  # and nothing can tell
            alignment = SegmentAlignment(query.own, track, grid(self.model))
            evidence[number] = Evidence(chance, score, alignment, None if may_be_a_copy else "version")
        return evidence

    def _chances(
        self, query: Descriptors, tracks: Sequence[Descriptors], likely: Sequence[Likely], found: Found
    ) -> list[float | None]:
        """With no path to prove a version, a proof is what the cohort leaves of a statistic.

        That fails where most of a library matches, so its median track is also taken to be unrelated.
        """
        if not (tracks and (calibration := self.calibration)):
            return [None] * len(tracks)

        def nearness(one: np.ndarray, stack: Stack) -> np.ndarray:
            return statistics(calibration, segment_scores(one, stack), one, stack)

        def proofs_between(place: int, places: np.ndarray) -> np.ndarray:
            others = replace(around, query=rows[place], tracks=[rows[each] for each in places])
            return nearness(rows[place], Stack.of(others.tracks)) - others.surpluses()

        raw, rows = np.array([each.statistic for each in likely]), [each.channels[self.name] for each in tracks]
        around = Neighbourhood(query.channels[self.name], rows, self._cohort, nearness, calibration, found.tracks)
        normalised = raw - around.surpluses(around.strangers(raw, raw - around.surpluses(), proofs_between))
        return np.maximum(chances(calibration, normalised), chances(calibration, raw, found.cohort)).tolist()

    @cached_property
    def _cohort(self) -> list[np.ndarray]:
        return cohort_of(self.model)

    def _pair(self, *both: Descriptors) -> Likely:
        """The shorter one asks, so the order of the two changes no score."""
        shorter, longer = sorted((each.channels[self.name] for each in both), key=lambda x: (length(x), x.sum()))
        scores = segment_scores(shorter, other := Stack.of([longer]))
        statistic = statistics(self.calibration, scores, shorter, other)[0] if self.calibration else None
        return Likely(float(relative(scores, shorter)[0]), statistic)
