"""How often unrelated songs score as high as a given pair, which is what a verdict rests on.

Scores of unrelated pairs rise with the track's length, and scatter less with the query's. A calibration
takes both out, and keeps the tail of what is left. A library also holds each query against a sample of its own tracks,
so a query that resembles everything has to score higher. That can only make a verdict stricter.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from csi.errors import CsiError
from csi.matching.scores import Stack, length, segment_scores
from csi.settings import from_plain

RATE = 0.01  # the false-match rate, unless another is asked for
BACKGROUND = 200  # tracks of a library that every query is held against
LEAST_BACKGROUND = 20
LEAST_TRACKS = 200  # to calibrate on
SEEN = 50  # pairs beyond the last point of the tail; fewer may all be one song under two names
SHIPPED = Path(__file__).parents[1] / "models" / "weights"


def _spread_out(scores: np.ndarray) -> np.ndarray:
    """Fisher's transform, under which cosines near 1 are not crowded together."""
    return np.arctanh(np.minimum(scores, 1 - 1e-6, dtype=float))


def _terms(own: int, lengths: np.ndarray) -> np.ndarray:
    query, track = np.log(np.full(len(lengths), max(1, own))), np.log(lengths.clip(1))
    return np.column_stack([np.ones(len(lengths)), query, track, np.minimum(query, track)])


@dataclass(frozen=True)
class Calibration:
    centre: tuple[float, ...]  # of unrelated scores, as weights of `_terms`
    log_spread: tuple[float, ...]  # the same for their mean distance from it
    standard: tuple[float, ...]  # rising quantiles of the scores with both taken out; the first is the median
    log_chance: tuple[float, ...]  # of exceeding each

    def chances(
        self, scores: np.ndarray, own: int, lengths: np.ndarray, sampled: np.ndarray | None = None
    ) -> np.ndarray:
        """For a query of `own` segments and tracks of `lengths`. Those `sampled` were drawn regardless of the query."""
        terms = _terms(own, lengths)
        standard = (_spread_out(scores) - terms @ self.centre) / np.exp(terms @ self.log_spread)
        if sampled is not None and sampled.sum() >= LEAST_BACKGROUND:
            standard -= max(0.0, np.median(standard[sampled]) - self.standard[0])
        slope = (self.log_chance[-1] - self.log_chance[-3]) / max(1e-6, self.standard[-1] - self.standard[-3])
        beyond = slope * (standard - self.standard[-1]).clip(0)  # an exponential tail, as over the last stretch
        return np.exp(np.interp(standard, self.standard, self.log_chance, left=0) + beyond)


def calibrate(tracks: Sequence[np.ndarray], works: Sequence[str]) -> Calibration:
    """From tracks' segments, whole and cut to every length. Pairs of one work are left out, unless nearly all are."""
    random, music = np.random.default_rng(0), [rows[rows.any(1)] for rows in tracks]

    def cut(rows: np.ndarray) -> np.ndarray:
        count = int((len(rows) + 1) ** random.random())
        return rows[random.integers(len(rows) - count + 1) :][:count]

    _, labels, sizes = np.unique(works, return_inverse=True, return_counts=True)
    if sizes.max() > len(works) / 20:  # folders of albums or artists, not of works
        labels = np.arange(len(works))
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
    chances = np.geomspace(0.5, SEEN / (len(music) ** 2 / 2), 9)
    standard = np.quantile(rest / np.exp(design @ log_spread), 1 - chances)
    return Calibration(*(tuple(each.round(5).tolist()) for each in (centre, log_spread, standard, np.log(chances))))


def shipped(release: str | None) -> Calibration | None:
    """The calibration that comes with shipped weights."""
    path = SHIPPED / f"{release}.json"
    return from_plain(Calibration, json.loads(path.read_text())) if path.exists() else None


def check_rate(rate: float) -> None:
    if not 0 < rate < 1:
        raise CsiError(f"rate must lie between 0 and 1, such as 0.01 for one in a hundred, not {rate}.")
