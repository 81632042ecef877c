from itertools import permutations

import numpy as np
import pytest

from csi.metrics.chance import beats_chance, chance_map
from csi.metrics.intervals import by_work, estimate
from csi.metrics.ranking import cosine, rank


def over_every_order(relevant):
    orders = np.array(list(permutations(relevant)))
    precisions = orders.cumsum(1) / np.arange(1, len(relevant) + 1)
    return (precisions * orders).sum(1).mean() / sum(relevant)


@pytest.mark.parametrize(
    ("works", "roles"),
    [("aa", "bb"), ("aabbccdd", "bbbbbbbb"), ("aaaabbc", "bbbbbbb"), ("aaabbbcd", "qrbqqrbq"), ("aab", "qrq")],
)
def test_chance_is_the_mean_over_every_order(works, roles):
    expected = []
    for query, work in enumerate(works):
        relevant = [other == work for row, other in enumerate(works) if row != query and roles[row] != "q"]
        if roles[query] != "r" and any(relevant):
            expected.append(over_every_order(relevant))
    names = [{"q": "query", "r": "reference", "b": "both"}[letter] for letter in roles]
    assert chance_map(list(works), names) == pytest.approx(np.mean(expected))


@pytest.mark.parametrize(
    ("each_work", "expected"),
    [
        ([1], False),
        ([1, 1, 1], False),
        ([0.5, 0.5, 0.5, 0.5], False),
        ([1, 1, 1, 0.2], False),
        ([1, 1, 0.75, 0.5], True),
        ([1, 1, 1, 1], True),
        ([0.5] * 20, True),
        ([0.37] * 20, False),
    ],
)
def test_what_beats_chance(each_work, expected):
    found = estimate(by_work(np.array([each_work]), np.arange(len(each_work))))
    assert beats_chance(found, 0.37, len(each_work)) is expected


@pytest.mark.parametrize("count", [4, 10])
def test_random_embeddings_score_chance_and_seldom_beat_it(count):
    random, works, roles = np.random.default_rng(0), [str(row // 2) for row in range(2 * count)], ["both"] * 2 * count
    rankings = [rank(cosine(random.normal(size=(len(works), 16))), works, roles) for _ in range(300)]
    found = [estimate(by_work(ranking.average_precision[None], works)) for ranking in rankings]
    chance = chance_map(works, roles)
    assert np.mean([each.mean for each in found]) == pytest.approx(chance, abs=0.02)
    assert np.mean([beats_chance(each, chance, count) for each in found]) < 0.05
