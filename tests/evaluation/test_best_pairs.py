import numpy as np
import pytest
from sets import similarity

from csi.evaluation import best_pairs


def plainly(query, track):
    query, track = ([row.astype(float) for row in rows if row.any()] for rows in (query, track))
    pairs = sorted((np.mean((a - b) ** 2), i, j) for i, a in enumerate(query) for j, b in enumerate(track))
    chosen = []
    for distance, i, j in pairs:
        if all(i != other_i and j != other_j for _, other_i, other_j in chosen):
            chosen.append((distance, i, j))
    return -np.mean([distance for distance, _, _ in chosen[:10]]) if chosen else best_pairs.NO_MUSIC


def random_tracks(random, counts, size=8):
    """Far from the origin, with some segments that hold no music."""
    return [np.float32((100 + random.normal(size=(n, size))) * (random.random((n, 1)) > 0.2)) for n in counts]


@pytest.mark.parametrize("cells", [1, 300, 2**22])
def test_tracks_and_excerpts_agree_with_loops(monkeypatch, cells):
    monkeypatch.setattr(best_pairs, "CELLS", cells)
    random = np.random.default_rng(cells)
    tracks = [np.zeros((2, 8), np.float32), *random_tracks(random, [1, 3, 9, 16, 20, 2])]
    excerpts = dict(enumerate(random_tracks(random, [1, 2, 4])))
    for given, queries in (None, tracks), (excerpts, excerpts.values()):
        found = similarity(tracks, "best-pairs", given)(np.arange(len(queries)))
        np.testing.assert_allclose(found, [[plainly(query, track) for track in tracks] for query in queries], atol=1e-5)


def test_no_segment_is_used_twice():
    query, track = np.float32([[1, 1], [1, 3]]), np.float32([[1, 1.5], [1, 7], [9, 9]])
    assert best_pairs.scorer([track])(query) == pytest.approx([-(0.5**2 / 2 + 4**2 / 2) / 2])


def test_identical_tracks_tie_exactly():
    tracks = random_tracks(np.random.default_rng(0), [7, 13, 5], size=300)
    scores = similarity([tracks[0], *tracks[1:] * 9], "best-pairs")(np.array([0]))[0]
    assert len(set(scores[1::2])) == len(set(scores[2::2])) == 1
