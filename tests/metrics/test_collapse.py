import numpy as np
import pytest
from sklearn.metrics.pairwise import cosine_similarity

from csi.metrics.collapse import is_collapsed, typical_cosine

NOISE = np.random.default_rng(0).normal(size=(40, 64)).astype(np.float32)
NEARLY_EQUAL = NOISE[0] + 1e-3 * NOISE
SILENCE = np.zeros((100, 64), np.float32)


@pytest.mark.parametrize(
    "vectors", [NOISE, NOISE + 2, NEARLY_EQUAL, NOISE > 0, (40 * NOISE).astype(np.int8), NOISE.astype(np.longdouble)]
)
def test_the_typical_cosine_agrees_with_scikit_learn_and_leaves_out_zeros(vectors):
    cosines = cosine_similarity(vectors.astype(float))
    typical = np.argsort(-cosines.sum(1))[:32]
    expected = cosines[np.ix_(typical, typical)][~np.eye(32, dtype=bool)].mean()
    assert typical_cosine(vectors) == pytest.approx(expected, abs=1e-12)
    assert typical_cosine(np.vstack([vectors, SILENCE])) == pytest.approx(expected, abs=1e-12)


COLLAPSED = {
    "equal": np.ones((8, 3)),
    "zero": SILENCE,
    "nearly equal": NEARLY_EQUAL,
    "unequal only in length": np.outer(np.arange(1, 9), NOISE[0]),
    "one outlier in eight": np.vstack([NEARLY_EQUAL[:7], -1000 * NOISE[:1]]),
    "several outliers": np.vstack([NOISE[1:7], NEARLY_EQUAL]),
    "with silent segments": np.vstack([NEARLY_EQUAL, SILENCE]),
}
WORKING = {
    "spread": NOISE,
    "never negative": np.abs(NOISE) + 5,
    "with a common offset": NOISE + 30,
    "tiny": 1e-30 * NOISE,
    "two perfect works": np.repeat(np.eye(2), 2, axis=0),
    "half duplicates": np.vstack([NOISE, NEARLY_EQUAL]),
    "with silent segments": np.vstack([NOISE[:8], SILENCE]),
}


@pytest.mark.parametrize("name", COLLAPSED)
def test_collapsed(name):
    assert is_collapsed(COLLAPSED[name]) is True


@pytest.mark.parametrize("name", WORKING)
def test_not_collapsed(name):
    assert is_collapsed(WORKING[name]) is False
