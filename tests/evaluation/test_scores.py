import numpy as np
import pytest
from sklearn.neighbors import NearestNeighbors

from csi.channels.embedded import Embedded, EmbeddedSet
from csi.corpus.tracks import Track
from csi.evaluation.scores import closest, evaluate_set


@pytest.mark.parametrize("keep", [3, 30])
def test_neighbours_agree_with_scikit_learn_and_are_never_the_query_or_a_mere_query(keep):
    vectors = np.random.default_rng(0).normal(size=(20, 6))
    tracks = [Track(str(row), f"w{row // 4}", role="query" if row < 2 else "both") for row in range(20)]
    found = evaluate_set(EmbeddedSet([Embedded(row[None]) for row in vectors], "track"), tracks, 20, keep).neighbours
    distances, rows = NearestNeighbors(n_neighbors=18, metric="cosine").fit(vectors[2:]).kneighbors(vectors)
    for query in range(20):
        expected = [(str(row), 1 - far) for row, far in zip(rows[query] + 2, distances[query], strict=True)]
        expected = [(track, pytest.approx(score, abs=1e-5)) for track, score in expected if track != str(query)]
        assert [(track, score) for name, _, track, _, score in found if name == str(query)] == expected[:keep]


def test_of_equal_neighbours_the_earlier_come_first():
    assert closest(np.array([1.0, 2, 1, 2, 1]), np.arange(5), 3).tolist() == [1, 3, 0]
