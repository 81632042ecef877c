"""Linear probes: ridge regression from embeddings to a factor, scored on works that it was not fitted on.

Scaling and the penalty are chosen within each fold's own training works. A class is predicted by regressing its
indicator. Folds depend on the works' names alone, so every model meets the same ones.

scikit-learn's `RidgeCV` either leaves out single tracks, whose other versions then flatter a small penalty, or with
folds of works fits anew for each penalty, which takes five times as long.
"""

from collections.abc import Sequence

import numpy as np

from csi.metrics.intervals import Sample, by_work

FOLDS = 5
PENALTIES = 10.0 ** np.arange(-4, 3.1, 0.5)  # for each training track, on elements of unit variance


def folds(works: Sequence[str]) -> np.ndarray:
    """Each track's fold."""
    names, number = np.unique(works, return_inverse=True)
    return np.random.default_rng(0).permutation(len(names))[number] % FOLDS


def ridge(vectors: np.ndarray, targets: np.ndarray, others: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    """Predictions for `others`, as (penalties, tracks, targets). One decomposition serves every penalty."""
    centre, scale = vectors.mean(0), vectors.std(0)
    scale[scale < 1e-9] = np.inf  # an element that never varies says nothing
    known, others = (vectors - centre) / scale, (others - centre) / scale
    if len(known) < known.shape[1]:
        _, singular, rows = np.linalg.svd(known, full_matrices=False)
        spread, axes = singular**2, rows.T
    else:
        spread, axes = np.linalg.eigh(known.T @ known)
    along = axes.T @ (known.T @ (targets - targets.mean(0)))
    return (others @ axes) @ (along / (spread + len(known) * penalties[:, None])[..., None]) + targets.mean(0)


def held_out(vectors: np.ndarray, targets: np.ndarray, works: Sequence[str]) -> np.ndarray:
    """Each track's (tracks, targets) prediction, by a probe that saw no version of its work."""
    vectors, fold, predicted = vectors.astype(float), folds(works), np.empty(targets.shape)
    for outer in range(FOLDS):
        errors = np.zeros(len(PENALTIES))
        for inner in set(range(FOLDS)) - {outer}:
            fit, check = (fold != outer) & (fold != inner), fold == inner
            errors += ((ridge(vectors[fit], targets[fit], vectors[check], PENALTIES) - targets[check]) ** 2).sum((1, 2))
        fit = fold != outer
        predicted[~fit] = ridge(vectors[fit], targets[fit], vectors[~fit], PENALTIES[[errors.argmin()]])[0]
    return predicted


def explained(seeds: Sequence[np.ndarray], values: np.ndarray, works: Sequence[str]) -> Sample:
    """R^2 of each seed's embeddings. It is near 0, or below, where they hold nothing of the values."""
    deviations = (values - values.mean()) ** 2
    errors = np.array([(held_out(vectors, values[:, None], works)[:, 0] - values) ** 2 for vectors in seeds])
    return by_work(deviations - errors, works, deviations)


def accuracy(seeds: Sequence[np.ndarray], labels: np.ndarray, works: Sequence[str]) -> Sample:
    indicators = np.eye(labels.max() + 1)[labels]
    return by_work(np.array([held_out(vectors, indicators, works).argmax(1) == labels for vectors in seeds]), works)
