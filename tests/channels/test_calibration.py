import numpy as np
import pytest
from scipy.stats import norm

from csi.channels.calibration import chances, fit_calibration, standardised, statistic_at


def unrelated(seed):
    """Normal scores whose centre and spread grow with one term of the length, and their true standard scores."""
    random = np.random.default_rng(seed)
    length, standard = random.uniform(-2, 2, 200_000), random.normal(size=200_000)
    return 3 + length + np.exp(0.3 * length) * standard, np.column_stack([np.ones_like(length), length]), standard


@pytest.fixture(scope="module")
def calibration():
    scores, terms, _ = unrelated(0)
    return fit_calibration([scores], terms, 200)


def test_chances_are_those_of_the_true_distribution_at_every_length(calibration):
    scores, terms, standard = unrelated(1)
    found, inside = chances(calibration, standardised(calibration.impostors, [scores], terms)), abs(standard - 1.5) < 1
    np.testing.assert_allclose(found[inside], norm.sf(standard[inside]), rtol=0.1)


@pytest.mark.parametrize("chance", [0.4, 0.01, 1e-30])
def test_a_chance_leads_back_to_its_statistic(calibration, chance):
    assert chances(calibration, np.array(statistic_at(calibration, chance))) == pytest.approx(chance, rel=1e-6, abs=0)


def test_a_cohort_makes_a_verdict_stricter_and_never_more_lenient(calibration):
    statistics, high = np.array([1.0, 2, 3]), norm.isf(0.1)
    usual = chances(calibration, statistics)
    assert chances(calibration, statistics + 4, {0.5: 4}) == pytest.approx(usual, rel=0.1)
    assert chances(calibration, 2 * statistics + 4, {0.5: 4, 0.1: 2 * high + 4}) == pytest.approx(usual, rel=0.15)
    assert (chances(calibration, statistics, {0.5: -1, 0.1: -0.9}) == usual).all()
