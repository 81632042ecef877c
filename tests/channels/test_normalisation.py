"""Pairs against their own kind: the rule by itself, and what it does to `starter`'s verdicts."""

from itertools import combinations

import numpy as np
import pytest
from scipy.stats import norm

from csi.channels.channel import Decoded, Found, channels_for, first_facts
from csi.channels.normalisation import NEAREST, Neighbourhood
from csi.channels.query import Query
from csi.channels.vectors import embed_cqts
from csi.corpus.tracks import Track
from csi.features import cqt
from csi.features.layout import FRAME_SECONDS
from csi.metrics.ranking import unit_rows
from csi.models.calibration import Calibration
from csi.models.cohort import cohort_of
from csi.synthesis import idioms
from csi.training import cohort

SIZE, TAIL = 400, np.geomspace(0.5, 1e-8, 30)
NORMAL = Calibration((), tuple(norm.isf(TAIL)), tuple(np.log(TAIL)), 200)


def tracks_of(count, seed, kind=0.0):
    """One segment each. Their cosines are about `kind`, and a standard normal one over the root of `SIZE`."""
    own = unit_rows(np.random.default_rng(seed).normal(size=(count, SIZE)))
    return list((own * np.sqrt(1 - kind) + np.eye(SIZE)[0] * np.sqrt(kind))[:, None])


def nearness(one, stack):
    return stack.vectors @ one[0] * np.sqrt(SIZE)


def around(query, tracks, cohort=(), searched=0):
    return Neighbourhood(query, tracks, cohort, nearness, NORMAL, searched)


def test_a_surplus_is_what_the_plain_rule_gives_from_either_side():
    (query, *tracks), pieces = tracks_of(12, 0, 0.1), tracks_of(30, 1, 0.1)
    strangers, usual = [0, 3, 4], norm.isf(3 / 50)
    for place, found in enumerate(around(query, tracks, pieces, 50).surpluses(strangers)):
        others = [*pieces, *(tracks[each] for each in strangers if each != place)]
        shared = sorted(20 * min(query[0] @ other[0], tracks[place][0] @ other[0]) for other in others)
        assert found == pytest.approx(np.mean([max(0, each - usual) for each in shared[-NEAREST:]]), abs=0.02)
    one, other = (around(first, [second], pieces).surpluses() for first, second in [tracks[:2], tracks[1::-1]])
    assert one == other > 0


def test_a_cohort_of_another_kind_takes_next_to_nothing():
    (query, *tracks), pieces = tracks_of(50, 0), tracks_of(60, 1, 0.3)
    assert np.median(around(query, tracks, pieces).surpluses()) < 0.05


def normalised(query, tracks, proofs, between=0.0):
    statistics, near = np.concatenate(tracks) @ query[0] * 20, around(query, tracks, searched=len(tracks))
    strangers = near.strangers(statistics, proofs, lambda _, places: np.where(places < 50, between, 0))
    return statistics, statistics - near.surpluses(strangers)


def test_a_minority_of_one_kind_does_not_match_itself():
    query, *minority = tracks_of(11, 0, 0.3)
    before, after = normalised(query, [*minority, *tracks_of(90, 1)], np.zeros(100))
    assert before[:10].min() > norm.isf(0.01 / 100) > after.max()


@pytest.mark.parametrize(("proven", "between"), [(50, 0), (25, 0), (0, 9)])
def test_fifty_versions_are_not_held_against_each_other(proven, between):
    query, *versions = tracks_of(51, 0, 0.5)
    proofs = np.where(np.arange(150) < proven, 9, 0)
    before, after = normalised(query, [*versions, *tracks_of(100, 1)], proofs, between)
    assert after[:50] == pytest.approx(before[:50], abs=0.3)


def test_the_shipped_cohort_is_what_finishing_makes(starter, monkeypatch):
    monkeypatch.setattr(cohort, "PIECES", 1)
    made = cohort.make_cohort(starter)
    assert len(made) >= 3
    np.testing.assert_allclose(made, cohort_of(starter)[: len(made)], atol=0.02)


@pytest.mark.parametrize("idiom", [idioms.drone, idioms.chamber_piece])
def test_new_pieces_of_one_idiom_match_only_without_the_cohort(starter, monkeypatch, idiom):
    cqts = [cqt.stored(idiom(130, FRAME_SECONDS, np.random.default_rng([seed, 99]))) for seed in range(9)]
    track = Track("", "")
    decoded = [Decoded(track, 30, *each) for each in zip(cqts, embed_cqts(starter, cqts, "aligned"), strict=True)]

    def matches(name):
        channels = channels_for("recording", first_facts(starter), lambda: starter)
        [channel] = [each for each in channels if each.name == name]
        pairs = combinations([Query.of(channels, track, each) for each in decoded], 2)
        found = (each for one, other in pairs for each in channel.score(one, {0: other.own}, Found()).values())
        return sum(each.chance <= 0.01 for each in found)

    assert matches("frames") <= 1 and matches("segments") <= 1
    monkeypatch.setattr(starter, "cohort", np.zeros(0))
    assert matches("frames") >= 4 and matches("segments") >= 4
