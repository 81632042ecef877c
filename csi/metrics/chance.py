"""The MAP of a random ranking, and whether a model is shown to do better."""

import math
from collections.abc import Sequence

import numpy as np

from csi.metrics.intervals import Estimate
from csi.metrics.ranking import relevant_rows

FEWEST_WORKS = 4  # with fewer, random embeddings get an interval above chance too often
FEW_WORKS = 5  # with fewer, works may all score alike by luck


def random_average_precision(relevant: np.ndarray, ranked: np.ndarray) -> np.ndarray:
    """Each query's expected AP when its `ranked` tracks, of which some are `relevant`, come in a random order.

    A relevant track is as likely at one rank as at another. At rank k, its precision is 1/k for itself, plus
    (k - 1)/k times the share of the other tracks that are relevant. This is the mean of that over k.
    """
    harmonic = np.cumsum(1 / np.arange(1, ranked.max() + 1))
    for_itself = harmonic[ranked - 1] / ranked
    share_of_others = (relevant - 1) / np.maximum(ranked - 1, 1)
    return for_itself + (1 - for_itself) * share_of_others


def chance_map(works: Sequence[str], roles: Sequence[str]) -> float:
    """The exact expected MAP of a uniformly random ranking, over the queries that `ranking.rank` scores."""
    references = sum(role != "query" for role in roles)
    own_work = relevant_rows(works, roles)
    itself = np.array([1 if roles[query] == "both" else 0 for query in own_work])  # a query does not rank itself
    relevant = np.array([len(rows) for rows in own_work.values()]) - itself
    return float(random_average_precision(relevant, references - itself).mean())


def beats_chance(found: Estimate, chance: float, works: int) -> bool:
    """Whether a MAP's interval lies above chance, and rests on enough works to be believed.

    On few works, an interval of no width has measured nothing. It counts only for a perfect score, which luck gives
    to fewer than 1 in 100 rankings of four works.
    """
    if works < FEWEST_WORKS or found.low is None or found.high is None:
        return False
    no_width, perfect = math.isclose(found.low, found.high), math.isclose(found.mean, 1)
    if works < FEW_WORKS and no_width and not perfect:
        return False
    return found.low > chance
