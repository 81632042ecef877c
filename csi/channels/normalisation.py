"""Each pair against its own kind: an adaptive, symmetric score normalisation, as in speaker verification.

Two string quartets or two drum loops score high without being one piece. So a pair is held against the unrelated tracks
that lie nearest to both of its sides, from the model's cohort and from the library's candidates. A track's *nearness*
to a pair is the lower of its statistics with the two sides. The verdict already allows for the nearness that a library
of its size holds by chance. What the `NEAREST` have beyond that is the pair's *surplus*, which is taken from it.

Nearness goes by segments alone, which show the kind of music and cost little.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from csi.channels.calibration import statistic_at
from csi.channels.segments.scores import Stack
from csi.models.calibration import Calibration
from csi.settings import RATE

NEAREST = 5
MOST_STRANGERS = 15  # of a library's tracks: those that are nearest to the query
FEWEST_TRACKS = 25  # rendered songs lie as near to the cohort as to a library of so many, so none counts as smaller


@dataclass
class Neighbourhood:
    """The tracks with which one query is compared, each as its segments."""

    query: np.ndarray
    tracks: Sequence[np.ndarray]
    cohort: Sequence[np.ndarray]
    nearness: Callable[[np.ndarray, Stack], np.ndarray]  # of one track to many, on the scale of the statistic
    calibration: Calibration
    searched: int  # the size of the library that the tracks are from; 0 without one

    @property
    def usual(self) -> float:
        """The nearness that the middle one of the `NEAREST` reaches by chance."""
        return statistic_at(self.calibration, (NEAREST + 1) / 2 / max(FEWEST_TRACKS, self.searched))

    def strangers(
        self, statistics: np.ndarray, proofs: np.ndarray, proofs_between: Callable[[int, np.ndarray], np.ndarray]
    ) -> np.ndarray:
        """The places of the library's nearest tracks, without the versions of the query.

        A *proof* is a statistic that the kind of music does not explain. A track is a version if it would be a match by
        its proof with the query, or with the query's best match. Some versions have no such proof, so for each that
        has, one more of the nearest is passed over. The default rate decides, so no score depends on the one asked for.
        """
        if not self.searched:
            return np.zeros(0, int)
        own, best = self.nearness(self.query, Stack.of(self.tracks)), int(statistics.argmax())
        least = statistic_at(self.calibration, RATE / self.searched)
        related = proofs >= least
        doubtful = np.setdiff1d(np.flatnonzero(~related & (own > self.usual)), best)
        if statistics[best] >= least and len(doubtful):
            related[doubtful] = proofs_between(best, doubtful) >= least
            related[best] |= related[doubtful].any()
        order = np.argsort(-own, kind="stable")
        return order[~related[order]][related.sum() :][:MOST_STRANGERS]

    def surpluses(self, strangers: Sequence[int] | np.ndarray = ()) -> np.ndarray:
        """Of the query with each track, against the cohort and the tracks at these places."""
        others, usual = [*self.cohort, *(self.tracks[place] for place in strangers)], self.usual
        own, found = self.nearness(self.query, Stack.of(others)) if others else np.zeros(0), np.zeros(len(self.tracks))
        if not len(near := np.flatnonzero(own > usual)):  # no other can add to a surplus
            return found
        stack, places = Stack.of([others[each] for each in near]), np.append([-1] * len(self.cohort), strangers)[near]
        for place, track in enumerate(self.tracks):
            shared = np.minimum(own[near], self.nearness(track, stack))[places != place]
            found[place] = np.sort(shared - usual)[-NEAREST:].clip(0).sum() / NEAREST
        return found
