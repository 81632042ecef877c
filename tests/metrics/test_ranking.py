import numpy as np
import pytest
from sklearn.metrics import average_precision_score
from sklearn.metrics.pairwise import cosine_similarity

import csi
from csi.errors import CsiError
from csi.metrics import ranking
from csi.metrics.ranking import cosine, rank


def test_the_worked_example():
    works = ["a"] + ["a" if place in (1, 3, 12) else f"other{place}" for place in range(1, 21)]
    angles = np.linspace(0, 1.5, 21)
    result = rank(cosine(np.c_[np.cos(angles), np.sin(angles)]), works, ["query"] + ["reference"] * 20).means()
    nar = 100 * (0 + 1 + 9) / 3 / 17
    assert result == pytest.approx({"map": 0.63889, "p10": 0.2, "mr1": 1, "nar": nar}, abs=1e-5)


@pytest.mark.parametrize("seed", range(8))
def test_agrees_with_scikit_learn_and_a_full_sort(seed, monkeypatch):
    monkeypatch.setattr(ranking, "BLOCK", 500)
    random = np.random.default_rng(seed)
    works = random.integers(0, 25, 70).astype(str)
    roles = random.choice(["both", "both", "query", "reference"], 70) if seed % 2 else np.full(70, "both")
    vectors = random.normal(size=(70, 6)) * random.uniform(0.1, 10, (70, 1))
    expected = []
    for query, scores in enumerate(cosine_similarity(vectors)):
        others = (np.arange(70) != query) & (roles != "query")
        relevant = works[others] == works[query]
        if roles[query] != "reference" and relevant.any():
            ordered = relevant[np.argsort(-scores[others])]
            nar = 100 * np.cumsum(~ordered)[ordered].mean() / (~ordered).sum()
            ap = average_precision_score(relevant, scores[others])
            expected.append((query, ap, ordered[:10].sum() / 10, ordered.argmax() + 1, nar))
    found = rank(cosine(vectors), list(works), list(roles))
    np.testing.assert_allclose(np.transpose(list(vars(found).values())), expected, atol=1e-9)


@pytest.mark.parametrize("vector", [np.zeros(301), np.random.default_rng(0).normal(size=301)])
def test_a_collapsed_model_ranks_every_cover_last(vector):
    result = rank(cosine(np.tile(vector, (74, 1))), [str(row // 2) for row in range(74)], ["both"] * 74).means()
    assert result == pytest.approx({"map": 1 / 73, "p10": 0, "mr1": 73, "nar": 100})


def test_nothing_to_query_and_nan_are_refused():
    with pytest.raises(CsiError, match="another version"):
        rank(cosine(np.eye(2)), ["a", "b"], ["both"] * 2)
    with pytest.raises(CsiError, match="Embedding 2"):
        cosine(np.array([[1, 0], [np.nan, 1]]))


def test_embeddings_in_extended_precision_score_as_they_do_in_double(tmp_path):
    manifest = tmp_path / "tracks.csv"
    manifest.write_text("work,path\n" + "".join(f"w{row // 2},{row}.wav\n" for row in range(12)))
    vectors = np.random.default_rng(0).normal(size=(12, 5))
    assert csi.score(vectors.astype(np.longdouble), manifest) == csi.score(vectors, manifest)
