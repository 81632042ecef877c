import numpy as np
import pytest

from csi.channels import candidates as module
from csi.channels.candidates import BITS, candidates, encode, joined
from csi.metrics.ranking import unit_rows


@pytest.mark.parametrize("size", [128, 512, 900])
def test_hamming_distance_estimates_the_angle(size):
    random = np.random.default_rng(0)
    first = unit_rows(random.normal(size=(200, size)))
    second = unit_rows(first + random.uniform(0, 3, (200, 1)) * unit_rows(random.normal(size=(200, size))))
    differing = np.bitwise_count(encode(first, 0) ^ encode(second, 0)).sum(1)
    assert np.abs(differing * np.pi / BITS - np.arccos((first * second).sum(1).clip(max=1))).mean() < 0.06


@pytest.mark.parametrize("size", [100, 1_000])
@pytest.mark.parametrize("trend", [0, 1, -1], ids=["shuffled", "near blocks first", "far blocks first"])
def test_a_large_library_gives_more_candidates_and_the_closest_first(trend, size, monkeypatch):
    monkeypatch.setattr(module, "PIECE", 300)
    codes = encode(unit_rows(np.random.default_rng(0).normal(size=(4_000, 64))), 0)
    distances = np.bitwise_count(codes ^ codes[7]).sum(1, dtype=int)
    owners = np.argsort(trend * distances, kind="stable").astype("<i4")
    blocks = [module.Codes(ids, codes[ids]) for ids in owners.reshape(-1, size)]
    found = candidates(codes[[7]], blocks, 3, tracks=10_000)
    assert len(found) == 333
    np.testing.assert_array_equal(distances[found], np.sort(distances)[:333])


def test_one_noisy_segment_finds_its_track_in_any_block(monkeypatch):
    monkeypatch.setattr(module, "AT_ONCE", 1000)
    random = np.random.default_rng(0)
    vectors = unit_rows(3 + random.normal(size=(3500, 64)))  # far from centred, as 2DFM's are
    centre, owners = vectors.mean(0), np.arange(3500, dtype="<i4") // 10
    blocks = list(zip(np.split(owners, 7), np.split(encode(vectors, centre), 7), strict=True))
    for row in 0, 1700, 3499:
        query = unit_rows(vectors[[row]] + random.normal(0, 0.03, (1, 64)))
        assert candidates(encode(query, centre), joined(blocks), 3)[0] == owners[row]


def test_with_weights_a_fifth_of_the_candidates_hold_the_best_scores():
    random = np.random.default_rng(0)
    vectors, weights = unit_rows(random.normal(size=(20_000, 6)) @ random.normal(size=(6, 64))), np.ones(20_000)
    weights[random.random(20_000) < 0.9] = 0.7
    blocks = [module.Codes(np.arange(20_000, dtype="<i4"), encode(vectors, 0))]
    best = set(np.argsort(-weights * (vectors @ vectors[0]))[:10].tolist())
    found = candidates(encode(vectors[:1], 0), blocks, 3, 10_000, weights.__getitem__)
    assert len(found) == 66 and best <= set(found)
    assert not best <= set(candidates(encode(vectors[:1], 0), blocks, 3, 10_000)[:66])
