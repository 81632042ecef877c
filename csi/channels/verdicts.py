"""How often unrelated songs score as high as a given pair, which is what a verdict rests on.

Scores of unrelated pairs rise with the track's length, and scatter less with the query's. A calibration
takes both out, and keeps the tail of what is left. A library also holds each query against a sample of its own tracks,
so a query that resembles everything has to score higher. That can only make a verdict stricter.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from csi.channels.copies.same_recording import Copy
from csi.channels.segments.scores import Stack, length, segment_scores
from csi.errors import CsiError
from csi.models.calibration import AlignedCalibration, Calibration

BACKGROUND = 200  # tracks of a library that every query is held against
LEAST_BACKGROUND = 20
ENOUGH_TRACKS = 200  # a calibration on fewer is rough
SEEN = 50  # pairs beyond the last point of the tail; fewer may all be one song under two names
TAIL = 0.02  # the tail reaches at least this chance, however few the pairs


class Scored(NamedTuple):
    """One track for a query."""

    score: float  # from 0 to 1
    chance: float | None  # that one unrelated track does as well; None without a calibration
    key: int | None = None  # in which its frames were aligned, if they were
    copy: Copy | None = None

    def match(self, rate: float, tracks: int = 1) -> bool | None:
        """The one verdict: among so many unrelated tracks, one would do as well less often than `rate`."""
        return None if self.chance is None else self.chance * tracks <= rate


def score_of(chance: float) -> float:
    """0.37 for a chance of one in a hundred, 0.75 for one in a million, and 0.9 for one in ten billion."""
    return 1 - chance**0.1


def _spread_out(scores: np.ndarray) -> np.ndarray:
    """Fisher's transform, under which cosines near 1 are not crowded together."""
    return np.arctanh(np.minimum(scores, 1 - 1e-6, dtype=float))


def _terms(own: int, lengths: np.ndarray) -> np.ndarray:
    query, track = np.log(np.full(len(lengths), max(1, own))), np.log(lengths.clip(1))
    return np.column_stack([np.ones(len(lengths)), query, track, np.minimum(query, track)])


def chances(
    calibration: Calibration, scores: np.ndarray, own: int, lengths: np.ndarray, sampled: np.ndarray | None = None
) -> np.ndarray:
    """For a query of `own` segments and tracks of `lengths`. Those `sampled` were drawn regardless of the query."""
    terms = _terms(own, lengths)
    standard = (_spread_out(scores) - terms @ calibration.centre) / np.exp(terms @ calibration.log_spread)
    if sampled is not None and sampled.sum() >= LEAST_BACKGROUND:
        standard -= max(0.0, np.median(standard[sampled]) - calibration.standard[0])
    return tail_chances(calibration, standard)


def tail_chances(calibration: Calibration | AlignedCalibration, standard: np.ndarray) -> np.ndarray:
    """How often an unrelated pair's standardised score is as high."""
    points, log_chance = calibration.standard, calibration.log_chance
    slope = (log_chance[-1] - log_chance[-3]) / max(1e-6, points[-1] - points[-3])
    beyond = slope * (standard - points[-1]).clip(0)  # an exponential tail, as over the last stretch
    return np.exp(np.interp(standard, points, log_chance, left=0) + beyond)


def fit_calibration(tracks: Sequence[np.ndarray], works: Sequence[str]) -> Calibration:
    """From tracks' segments, whole and cut to every length. Pairs of one work are left out."""
    random, music = np.random.default_rng(0), [rows[rows.any(1)] for rows in tracks]

    def cut(rows: np.ndarray) -> np.ndarray:
        count = int((len(rows) + 1) ** random.random())
        return rows[random.integers(len(rows) - count + 1) :][:count]

    labels = np.unique(works, return_inverse=True)[1]
    stack, others = Stack.of([*music, *map(cut, music)]), np.tile(labels, 2)
    scores, terms = [], []
    for rows, label in zip(music, labels, strict=True):
        for query in rows, cut(rows):
            scores.append(segment_scores(query, stack)[others != label])
            terms.append(_terms(length(query), stack.lengths[others != label]))
    values, design = _spread_out(np.concatenate(scores)), np.concatenate(terms)
    centre = np.linalg.lstsq(design, values)[0]
    rest = values - design @ centre
    log_spread = np.linalg.lstsq(design, np.log(np.abs(rest) + 1e-6))[0]
    tail = fit_tail(rest / np.exp(design @ log_spread), len(music))
    return Calibration(_stored(centre), _stored(log_spread), *tail, len(music))


def fit_tail(standard: np.ndarray, tracks: int) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """Rising quantiles of unrelated pairs' scores among so many tracks, and the log of the chance of exceeding each."""
    tail = np.geomspace(0.5, min(TAIL, SEEN / (tracks**2 / 2)), 9)
    return _stored(np.quantile(standard, 1 - tail)), _stored(np.log(tail))


def _stored(values: np.ndarray) -> tuple[float, ...]:
    return tuple(values.round(5).tolist())


def check_rate(rate: float) -> None:
    if not 0 < rate < 1:
        raise CsiError(f"rate must lie between 0 and 1, such as 0.01 for one in a hundred, not {rate}.")
