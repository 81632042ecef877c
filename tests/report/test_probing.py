import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from csi.report.probing import accuracy, explained, held_out, ridge

WORKS = np.repeat(np.arange(40), 4).astype(str)


@pytest.mark.parametrize("size", [5, 60])
def test_ridge_agrees_with_scikit_learn(size):
    random = np.random.default_rng(0)
    vectors, targets = random.normal(2, 3, (40, size)), random.normal(size=(30, 2))
    vectors[:, 0] = 7
    penalties = np.array([1e-3, 1.0])
    for penalty, found in zip(penalties, ridge(vectors[:30], targets, vectors[30:], penalties), strict=True):
        model = make_pipeline(StandardScaler(), Ridge(30 * penalty)).fit(vectors[:30], targets)
        assert found == pytest.approx(model.predict(vectors[30:]))


def test_r2_finds_the_planted_share_and_agrees_with_scikit_learn():
    random = np.random.default_rng(0)
    vectors = random.normal(size=(160, 6))
    values = vectors[:, 0] + random.normal(size=160)
    [found] = explained([vectors], values, WORKS).by_seed
    assert found == pytest.approx(r2_score(values, held_out(vectors, values[:, None], WORKS)))
    assert found == pytest.approx(0.5, abs=0.12)


def test_knowing_the_work_does_not_pass_for_knowing_the_factor():
    random = np.random.default_rng(0)
    vectors = np.repeat(random.normal(size=(40, 100)), 4, axis=0) + random.normal(0, 0.1, (160, 100))
    values = np.repeat(random.normal(size=40), 4)
    assert explained([vectors], values, WORKS).by_seed < 0.15
    assert accuracy([vectors], (values > np.median(values)).astype(int), WORKS).by_seed < 0.7
    assert explained([vectors], values, np.arange(160).astype(str)).by_seed > 0.8  # as folds of tracks would have it


def test_a_collapsed_embedding_explains_nothing():
    values = np.random.default_rng(0).normal(size=160)
    assert explained([np.ones((160, 4))], values, WORKS).by_seed == pytest.approx(0, abs=0.05)
