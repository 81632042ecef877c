import numpy as np
import pytest
from scipy import stats

from csi.metrics.intervals import Difference, Estimate, Sample, by_work, difference, estimate, gap


def drawn(random, sizes, seed, work, luck, seeds=3):
    """A model with a true mean of 0, given the spread between its seeds, its works, and a seed's luck on a work."""
    noise = random.normal(0, seed, (seeds, 1)) + random.normal(0, work, len(sizes))
    return Sample(sizes * (noise + random.normal(0, luck, (seeds, len(sizes)))), sizes)


def test_the_mean_is_over_tracks_and_the_spread_over_seeds():
    found = estimate(by_work(np.array([[1, 1, 1, 0], [1, 0, 0, 0.0]]), ["a", "a", "a", "b"]))
    assert (found.mean, found.sd) == pytest.approx((0.5, np.std([0.75, 0.25], ddof=1)))
    assert estimate(by_work(np.array([[1.0, 0]]), ["a", "a"])) == Estimate(0.5, None, None, None)


def test_the_interval_agrees_with_scipy_and_more_versions_do_not_narrow_it():
    values = np.random.default_rng(0).beta(2, 1, 300)
    expected = stats.bootstrap([values], np.mean, method="percentile", random_state=0).confidence_interval
    sample = by_work(np.repeat(values, 9)[None], np.repeat(np.arange(300), 9))
    assert (estimate(sample).low, estimate(sample).high) == pytest.approx(expected, abs=0.003)
    assert estimate(sample) == estimate(sample)


def test_the_interval_covers_the_truth_with_ten_works():
    random = np.random.default_rng(0)
    found = [estimate(drawn(random, random.integers(2, 7, 10), 0, 0.2, 0.1)) for _ in range(600)]
    assert 0.91 <= np.mean([each.low < 0 < each.high for each in found]) <= 0.98


def test_one_seed_is_the_paired_t_test():
    model, base = np.random.default_rng(0).random((2, 1, 12))
    found, expected = difference(*(Sample(each, np.ones(12)) for each in (model, base))), stats.ttest_rel(*model, *base)
    assert (found.low, found.high, found.p) == pytest.approx((*expected.confidence_interval(), expected.pvalue))


def test_seeds_alone_give_welchs_test():
    model, base = np.array([0.5, 0.56, 0.61]), np.array([0.4, 0.42, 0.47, 0.43])
    found = difference(*(Sample(np.tile(each[:, None], 20), np.ones(20)) for each in (model, base)))
    assert found.p == pytest.approx(stats.ttest_ind(model, base, equal_var=False).pvalue)


@pytest.mark.parametrize("works", [10, 50])
@pytest.mark.parametrize("spread", [(0, 0, 0.1), (0, 0.1, 0.1), (0.015, 0.05, 0.1), (0.1, 0.05, 0.1)])
def test_false_positives_are_near_five_percent_with_three_seeds(works, spread):
    random, found = np.random.default_rng(0), []
    for _ in range(1500):
        sizes = random.integers(2, 7, works)
        found.append(difference(drawn(random, sizes, *spread), drawn(random, sizes, *spread)).p)
    assert 0.025 <= np.mean(np.array(found) < 0.05) <= 0.07


def test_pairing_finds_a_small_gain_under_large_differences_between_works():
    random, sizes = np.random.default_rng(0), np.full(50, 3)
    hardness = sizes * random.normal(0, 0.3, 50)
    model, base = (
        Sample(drawn(random, sizes, 0.002, 0, 0.02).totals + hardness + sizes * up, sizes) for up in (0.02, 0)
    )
    assert difference(model, base).p < 0.01
    assert estimate(model).low < estimate(base).mean


def test_equal_models_and_unequal_works():
    sample = Sample(np.ones((3, 4)), np.ones(4))
    assert difference(sample, sample) == Difference(0, 0, 0, 1)
    with pytest.raises(ValueError, match="different works"):
        difference(sample, Sample(np.ones((3, 5)), np.ones(5)))


def test_a_gap_between_separate_groups_is_near_welchs():
    values = np.random.default_rng(0).normal(0, np.repeat([1, 3], [60, 40]))[None]
    first = np.arange(100) < 60
    ours = estimate(gap(values, list(map(str, range(100))), first, ~first))
    welch = stats.ttest_ind(values[0, 60:], values[0, :60], equal_var=False).confidence_interval()
    assert ours.mean == pytest.approx(values[0, 60:].mean() - values[0, :60].mean())
    assert (ours.low, ours.high) == pytest.approx(tuple(welch), abs=0.08)


def test_a_clip_and_its_copy_are_drawn_together():
    random = np.random.default_rng(1)
    own = random.normal(0, 10, 50)
    copies = own - 1 + random.normal(0, 1, 50)
    first = np.arange(100) < 50
    ours = estimate(gap(np.append(own, copies)[None], list(map(str, range(50))) * 2, first, ~first))
    assert (ours.low, ours.high) == pytest.approx(tuple(stats.ttest_rel(copies, own).confidence_interval()), abs=0.04)


def test_a_group_of_one_singer_has_a_gap_and_no_interval():
    first = np.array([True, True, False, False, False])
    ours = estimate(gap(np.array([[1.0, 3, 4, 5, 9]]), list("aabcd"), first, ~first))
    assert (ours.mean, ours.low) == (4, None)
