"""From a channel's scores to the chance that an unrelated track does as well.

Scores of unrelated pairs (impostors) depend on the two tracks' lengths. So each score is standardised by a centre and a
spread that are fitted to terms of those lengths, and the standardised scores are added to one statistic. A calibration
keeps the tail of that. A library also holds each query against its own tracks, which can only make a verdict stricter.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from csi.models.calibration import Calibration, Impostors

ENOUGH_TRACKS = 200  # a calibration on fewer is rough
SAMPLE, LEAST_SAMPLE = 200, 20  # tracks of a library that a query is held against
SEEN = 50  # pairs beyond the last point of the tail; fewer may all be one song under two names
TAIL = 0.02  # the tail reaches at least this chance, however few the pairs

# For one or two shares of a library's tracks, the statistic that they reach with a query: {0.5: their median}.
Cohort = Mapping[float, float]


def standardised(impostors: Sequence[Impostors], scores: Sequence[np.ndarray], terms: np.ndarray) -> np.ndarray:
    """The statistic of pairs with these scores, and these (pairs, terms) of their lengths."""
    each = zip(scores, impostors, strict=True)
    return np.sum([(score - terms @ fit.centre) / np.exp(terms @ fit.log_spread) for score, fit in each], axis=0)


def _slope(calibration: Calibration) -> float:
    """Of the log chance over the tail's last stretch. It goes on like that."""
    points, log_chance = calibration.quantiles, calibration.log_chance
    return (log_chance[-1] - log_chance[-3]) / max(1e-6, points[-1] - points[-3])


def statistic_at(calibration: Calibration, chance: float) -> float:
    """What unrelated pairs reach so often. A chance above a half gives their median."""
    log_chance = np.log(max(chance, 1e-300))
    beyond = min(0, log_chance - calibration.log_chance[-1]) / _slope(calibration)
    return float(np.interp(-log_chance, np.negative(calibration.log_chance), calibration.quantiles) + beyond)


def _against(cohort: Cohort, calibration: Calibration, statistics: np.ndarray) -> np.ndarray:
    """For a query that resembles everything: lowered and shrunk until the cohort does no better than impostors did."""
    reached, usual = list(cohort.values()), [statistic_at(calibration, share) for share in cohort]
    spread = (reached[1] - reached[0]) / (usual[1] - usual[0]) if len(cohort) > 1 else 1
    return np.minimum(statistics, usual[0] + (statistics - reached[0]) / max(1, spread))


def chances(calibration: Calibration, statistics: np.ndarray, cohort: Cohort | None = None) -> np.ndarray:
    """How often an unrelated pair's statistic is as high."""
    if cohort:
        statistics = _against(cohort, calibration, statistics)
    beyond = _slope(calibration) * (statistics - calibration.quantiles[-1]).clip(0)
    return np.exp(np.interp(statistics, calibration.quantiles, calibration.log_chance, left=0) + beyond)


def _stored(values: np.ndarray) -> tuple[float, ...]:
    return tuple(values.round(5).tolist())


def _fit_impostors(scores: np.ndarray, terms: np.ndarray) -> Impostors:
    """A least-squares fit with a slight pull towards no effect of length, for sets whose tracks are all of one."""
    ridge = np.diag([0, *[1e-3 * len(terms)] * (terms.shape[1] - 1)])
    centre = np.linalg.solve(terms.T @ terms + ridge, terms.T @ scores)
    distances = np.abs(scores - terms @ centre) + 1e-6
    log_spread = np.linalg.solve(terms.T @ terms + ridge, terms.T @ np.log(distances))
    log_spread[0] += np.log(np.square(distances / np.exp(terms @ log_spread)).mean()) / 2  # to a standard deviation
    return Impostors(_stored(centre), _stored(log_spread))


def fit_tail(statistics: np.ndarray, tracks: int) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """Rising quantiles of the unrelated pairs among so many tracks, and the log of the chance of exceeding each."""
    tail = np.geomspace(0.5, min(TAIL, SEEN / (tracks**2 / 2)), 9)
    return _stored(np.quantile(statistics, 1 - tail)), _stored(np.log(tail))


def fit_calibration(scores: Sequence[np.ndarray], terms: np.ndarray, tracks: int) -> Calibration:
    """From the unrelated pairs among so many tracks. The first of the `terms` is 1."""
    impostors = tuple(_fit_impostors(each, terms) for each in scores)
    return Calibration(impostors, *fit_tail(standardised(impostors, scores, terms), tracks), tracks)
