import numpy as np
import pytest

from csi.channels.segments.scores import Stack, relative, segment_scores


def plainly(query, track):
    query, track = ([row for row in rows if row.any()] for rows in (query, track))
    if not track:
        return 0
    forward = np.mean([max(0, *(ours @ theirs for theirs in track)) for ours in query])
    backward = np.mean([max(0, *(ours @ theirs for ours in query)) for theirs in track])
    return np.average([forward, backward], weights=[2, min(1, len(query) / len(track))])


@pytest.mark.parametrize("seed", range(5))
def test_scores_agree_with_loops(seed):
    random = np.random.default_rng(seed)
    tracks = [random.normal(size=(count, 8)) * (random.random((count, 1)) > 0.2) for count in random.integers(1, 9, 12)]
    query = random.normal(size=(1 + seed, 8))
    expected = [plainly(query, track) for track in tracks]
    assert segment_scores(query, Stack.of(tracks)) == pytest.approx(expected, rel=1e-5)


def test_a_whole_version_outranks_a_loop_of_one_passage_and_an_excerpt_finds_its_song():
    song = 0.7 * np.eye(12)
    stack = Stack.of([song, song[[3, 3, 3]], 0.6 * song])
    assert relative(segment_scores(song, stack), song) == pytest.approx([1, (2 / 12 + 1) / 3, 0.6])
    assert relative(segment_scores(song[5:6], stack), song[5:6])[0] > 0.95
