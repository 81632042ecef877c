"""Where two solos match and how they differ, from the pieces of one that were placed in the other."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from csi.channels.alignment import Alignment, Grid, Picture, Route, Times
from csi.channels.melody.hums import Hum
from csi.channels.melody.indexed import Melodies
from csi.channels.melody.matches import HumMatch, match_of

if TYPE_CHECKING:
    from csi.channels.melody.search import Placing

TELLING = 0.0  # the statistic from which a piece shows a passage: the track explains it better than any tune would
SLACK = 3.0  # seconds by which a piece may begin off the end of the last, and go on with its passage
CELL, MOST_CELLS = 0.25, 1_200  # seconds of the picture's cells, which grow where a track would have more
OFF_KEY = 1.0  # semitones; the spread of two singers' pitches for one note


def _goes_on(earlier: HumMatch, later: HumMatch) -> bool:
    own_gap, gap = later.route[0] - earlier.route[-1]
    return bool(abs(own_gap) <= SLACK and abs(gap - own_gap) <= SLACK)


def _points(passage: list[HumMatch]) -> np.ndarray:
    return np.maximum.accumulate(np.vstack([match.route for match in passage]))


def _pitch_at(notes: np.ndarray, times: np.ndarray) -> np.ndarray:
    in_order = np.sort(notes, order="onset")
    return in_order["pitch"][(np.searchsorted(in_order["onset"], times) - 1).clip(0)].astype(np.float32)


@dataclass
class SoloAlignment(Alignment):
    placed: list[tuple[Hum, "Placing"]]  # in the query's order
    own: Melodies
    other: Melodies

    @cached_property
    def _passages(self) -> list[list[HumMatch]]:
        """Best first. Each has the matches of pieces that follow each other in both solos."""
        least = min(TELLING, max(placing.statistic for _, placing in self.placed))
        passages: list[list[HumMatch]] = []
        strengths: list[float] = []
        for piece, placing in self.placed:
            if placing.statistic >= least and (match := match_of(piece, placing, self.other)):
                if not (passages and _goes_on(passages[-1][-1], match)):
                    passages.append([])
                    strengths.append(0)
                passages[-1].append(match)
                strengths[-1] += placing.statistic
        return [passages[number] for number in np.argsort(strengths)[::-1]]

    def routes(self) -> Iterator[Route]:
        return (Route(points, np.ones(len(points))) for points in map(_points, self._passages))

    def passages(self) -> Iterator[Times]:
        return (route.times for route in self.routes())

    def differences(self) -> tuple[int | None, float | None]:
        if not self._passages:
            return None, None
        shift = np.median([match.shift for match in self._passages[0]])
        return (round(shift) + 5) % 12 - 5, round(next(self.routes()).tempo_ratio, 2)

    def picture(self) -> Picture | None:
        """How near the two pitches are, in one key."""
        if not self._passages:
            return None
        both = self.own.notes, self.other.notes
        cell = max(CELL, *(float(notes["offset"].max()) / MOST_CELLS for notes in both))
        own, other = (_pitch_at(notes, np.arange(cell / 2, notes["offset"].max(), cell)) for notes in both)
        apart = (other - own[:, None] - self._passages[0][0].shift) / OFF_KEY
        return Picture(np.exp(-(apart**2) / 2), Grid(1, 1, cell))
