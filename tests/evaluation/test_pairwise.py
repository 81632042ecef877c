import numpy as np
import pytest
from scipy.stats import zscore
from sklearn.metrics import pairwise_distances

import csi
from csi.evaluation.outside.pairwise import pairwise_kind

RANDOM = np.random.default_rng(0)
POINTS = (np.repeat(RANDOM.normal(size=(6, 5)), 2, axis=0) + RANDOM.normal(0, 0.1, (12, 5))).astype(np.float32)
DISTANCES, SAME = pairwise_distances(POINTS), np.kron(np.eye(6), np.ones((2, 2)))


@pytest.mark.parametrize(
    "matrix",
    [
        DISTANCES,
        DISTANCES * RANDOM.uniform(0.8, 1.2, (12, 12)),
        DISTANCES + np.diag(np.full(12, np.inf)),
        DISTANCES.argsort(1).argsort(1),
        1 - SAME,
        -DISTANCES,
        1 - pairwise_distances(POINTS, metric="cosine"),
        POINTS @ POINTS.T,
        np.triu(DISTANCES),
        (DISTANCES + 0.2) * RANDOM.uniform(0.9, 1.1, (12, 12)),
        zscore(DISTANCES, 1),
        -zscore(DISTANCES, 1),
        0.9 - 0.8 * SAME,
    ],
    ids=[
        *("distances", "asymmetric", "masked", "ranks", "perfect", "negated", "cosines", "products"),
        *("triangle", "alignments", "standardised", "standardised similarities", "two levels"),
    ],
)
def test_a_matrix_of_pairs_is_named_and_not_scored(tmp_path, matrix):
    (tmp_path / "m.csv").write_text("work\n" + "".join(f"{row // 2}\n" for row in range(12)))
    with pytest.raises(csi.CsiError, match="square matrix of"):
        csi.score(matrix, tmp_path / "m.csv")


@pytest.mark.parametrize("size", [4, 6, 12, 64])
def test_square_embeddings_are_never_taken_for_one(size):
    for seed in range(200):
        rows = np.random.default_rng(seed).normal(size=(size, size))
        for embeddings in rows, np.abs(rows), rows.astype(np.float16), rows + 5:
            assert not pairwise_kind(embeddings)
    for embeddings in np.eye(size), np.ones((size, size)), np.zeros((size, size)), np.eye(size)[np.arange(size) // 2]:
        assert not pairwise_kind(embeddings)
