import numpy as np
from sklearn.metrics.pairwise import cosine_similarity

from csi.matching.neighbours import nearest


def test_agrees_with_a_full_sort_and_leaves_the_query_out():
    vectors = np.random.default_rng(0).normal(size=(30, 5))
    references = np.arange(0, 30, 2)
    for query, hits in enumerate(nearest(vectors, np.arange(30), references, 4)):
        others = references[references != query]
        assert [row for row, _ in hits] == list(others[np.argsort(-cosine_similarity(vectors)[query, others])][:4])


def test_copies_of_the_query_and_too_large_a_count():
    [hits] = nearest(np.ones((3, 4)), np.array([1]), np.arange(3), 10)
    assert sorted(row for row, _ in hits) == [0, 2]
