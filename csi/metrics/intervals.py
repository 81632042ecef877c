"""How sure a mean over tracks is, and whether two models differ.

Versions of one work rise and fall together, so the work is the unit that is drawn; for singing, the singer stands in
its place. Intervals hold 95%.
A statistic is a ratio of two sums over works: a plain mean weighs every track 1, and R^2 by its squared deviation.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

RESAMPLES = 2_000
TAIL = 0.025
BLOCK = 100  # resamples held at once


@dataclass(frozen=True)
class Sample:
    totals: np.ndarray  # (seeds, works)
    weights: np.ndarray  # (works,)

    @property
    def by_seed(self) -> np.ndarray:
        return self.totals.sum(1) / self.weights.sum()


@dataclass(frozen=True)
class Estimate:
    mean: float
    sd: float | None  # over seeds; None for one
    low: float | None  # None for one work
    high: float | None


@dataclass(frozen=True)
class Difference:
    mean: float
    low: float | None  # None for one work
    high: float | None
    p: float | None  # two-sided


def keys_of(key: str, kind: type[Estimate | Difference]) -> list[str]:
    """Its columns in a table, such as `map`, `map_sd`, `map_low` and `map_high`."""
    return [key if each.name == "mean" else f"{key}_{each.name}" for each in fields(kind)]


def keyed(key: str, found: Estimate | Difference) -> dict[str, Any]:
    return dict(zip(keys_of(key, type(found)), vars(found).values(), strict=True))


def by_work(values: np.ndarray, works: Sequence[str], weights: np.ndarray | None = None) -> Sample:
    """Sum (seeds, tracks) values, and each track's weight, within works."""
    number = np.unique(works, return_inverse=True)[1]
    return Sample(np.stack([np.bincount(number, row) for row in values]), np.bincount(number, weights))


def gap(values: np.ndarray, works: Sequence[str], first: np.ndarray, second: np.ndarray) -> Sample:
    """The mean of (seeds, tracks) values where `second` holds, less their mean where `first` does.

    Each work gets the gap plus its own pull on it, so a work with tracks on both sides moves both at once.
    A side with one work has a spread that cannot be measured, so the sample then has one work, and no interval.
    """
    sides, either, names = (first, second), first | second, np.asarray(works)
    means = [values[:, side].mean(1, keepdims=True) for side in sides]
    result = means[1] - means[0]
    if min(len(set(names[side])) for side in sides) < 2:
        return Sample(result, np.ones(1))
    before, after = (np.where(side, values - mean, 0) / side.sum() for side, mean in zip(sides, means, strict=True))
    pulls = by_work((after - before)[:, either], names[either].tolist()).totals
    return Sample(result + pulls.shape[1] * pulls, np.ones(pulls.shape[1]))


def estimate(sample: Sample) -> Estimate:
    """The mean and spread over seeds, and a percentile interval of that mean from resampling works.

    Plain percentiles are too narrow for few works, so they move outwards as far as Student's t does from the normal.
    """
    from scipy.special import ndtr, stdtrit

    seeds, works = sample.totals.shape
    mean, sd = float(sample.by_seed.mean()), float(sample.by_seed.std(ddof=1)) if seeds > 1 else None
    if works < 2:
        return Estimate(mean, sd, None, None)
    random, totals = np.random.default_rng(0), sample.totals.mean(0)
    draws = (random.integers(works, size=(BLOCK, works)) for _ in range(RESAMPLES // BLOCK))
    means = np.concatenate([totals[drawn].sum(1) / sample.weights[drawn].sum(1) for drawn in draws])
    tail = ndtr(np.sqrt(works / (works - 1)) * stdtrit(works - 1, TAIL))
    return Estimate(mean, sd, *np.quantile(means, [tail, 1 - tail]).tolist())


def _work_variance(totals: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The variance that resampling works gives each row's ratio, in closed form and unbiased for equal works."""
    residuals = totals - totals.sum(-1, keepdims=True) / weights.sum() * weights
    return (residuals**2).sum(-1) / weights.sum() ** 2 * len(weights) / (len(weights) - 1)


def difference(model: Sample, base: Sample) -> Difference:
    """Model minus base on the same works: a t test in which both works and seeds are random.

    Works are paired. Seeds are not, since one seed takes two objectives down different paths. A side with one seed
    adds no variance of seeds, and with one on each side this is the paired t test over works.
    """
    from scipy.special import stdtr, stdtrit

    weights, mean = model.weights, float(model.by_seed.mean() - base.by_seed.mean())
    if not np.array_equal(weights, base.weights):
        raise ValueError("The two samples are of different works.")
    if len(weights) < 2:
        return Difference(mean, None, None, None)
    of_works = float(_work_variance(model.totals.mean(0) - base.totals.mean(0), weights))
    parts, shared = [], 0.0  # variances with their degrees of freedom; a seed's luck on single works, which both see
    for side in (model, base):
        if (seeds := len(side.totals)) > 1:
            parts.append((side.by_seed.var(ddof=1) / seeds, seeds - 1))
            shared += _work_variance(side.totals - side.totals.mean(0), weights).sum() / (seeds - 1) / seeds
    of_seeds = sum(variance for variance, _ in parts)
    kept = max(0.0, 1 - shared / of_seeds) if of_seeds else 0.0
    parts = [(of_works, len(weights) - 1), *((kept * variance, freedom) for variance, freedom in parts)]
    variance = sum(variance for variance, _ in parts)
    if variance < 1e-24:  # every work and seed agrees, and a t test has nothing to measure against
        return Difference(mean, mean, mean, 1.0 if abs(mean) < 1e-12 else None)
    freedom = variance**2 / sum(part**2 / each for part, each in parts)  # Satterthwaite's
    reach = float(-stdtrit(freedom, TAIL) * variance**0.5)
    return Difference(mean, mean - reach, mean + reach, float(2 * stdtr(freedom, -abs(mean) / variance**0.5)))
