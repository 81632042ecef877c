import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import librosa
import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy.spatial.distance import cdist
from sets import similarity
from songs import song, write

import csi
from csi.channels.vectors import embed_cqts
from csi.cores import limited_to
from csi.errors import CsiError
from csi.evaluation import qmax, recurrence


def plain_trace(plot, opening=5, extension=0.5):
    q = np.zeros(plot.shape)
    for i in range(2, plot.shape[0]):
        for j in range(2, plot.shape[1]):
            before = (i - 1, j - 1), (i - 2, j - 1), (i - 1, j - 2)
            if plot[i, j]:
                q[i, j] = max(q[cell] for cell in before) + 1
            else:
                q[i, j] = max(0, *(q[cell] - (opening if plot[cell] else extension) for cell in before))
    return q.max()


def is_neighbour(distances):
    """Of each row's nearest tenth: closer than the first that is left out."""
    count = max(1, int(0.1 * distances.shape[1] + 0.5))
    return distances < np.sort(distances)[:, [count]]


def plainly(query, track):
    if min(len(query), len(track)) < 12:
        return 0
    query, track = query.astype(float), track.astype(float)
    keys = [np.roll(track, shift, 1) for shift in range(12)]
    track = max(keys, key=lambda moved: moved.sum(0) @ query.sum(0))
    distances = cdist(*(sliding_window_view(each, 10, 0).reshape(-1, 120) for each in (query, track)))
    return plain_trace(is_neighbour(distances) & is_neighbour(distances.T).T) / np.sqrt(len(track))


def versions(seed):
    """Of one tune: in other keys and tempos, with noise and a cut. Then a loop, a drone, extremes and scraps."""
    random = np.random.default_rng(seed)
    tune = random.integers(0, 200, (40, 12)).repeat(3, 0)
    played = [np.roll(tune[np.arange(0, 120, step).astype(int)], random.integers(12), 1) for step in (1, 0.85, 1.63)]
    played.append(np.delete(tune, range(50, 62), 0))
    tracks = [each + random.integers(0, 56, each.shape) for each in played]
    tracks += [np.tile(tune[:14], (5, 1)), tune[[0] * 30], 255 * (random.random((64, 12)) > 0.5)]
    return [np.uint8(each) for each in (*tracks, tune[:12], tune[:11], np.zeros((1, 12)))]


@pytest.mark.parametrize("seed", range(3))
def test_tracks_and_excerpts_agree_with_the_plain_version(seed):
    tracks = versions(seed)
    excerpts = {row: tracks[row][20:41] for row in range(3)}
    for given, queries in (None, tracks), (excerpts, excerpts.values()):
        found = similarity(tracks, "qmax", given)(np.arange(len(queries)))
        np.testing.assert_allclose(found, [[plainly(query, track) for track in tracks] for query in queries], 1e-6)
        assert found[0, :4].all()


def test_a_worked_example_opens_and_extends_a_gap():
    plot = np.eye(24, dtype=bool)
    plot[[12, 13, 14], [12, 13, 14]] = False
    # Ten matches after the two rows that never count; three missing cells, crossed in two skips; nine more.
    assert recurrence.longest_trace(plot) == 10 - 5 - 0.5 + 9


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_the_alignment_is_librosas(seed):
    plot = np.random.default_rng(seed).random((60, 70)) < 0.45
    plot[:2] = plot[:, :2] = False  # librosa lets a trace start there
    expected = librosa.sequence.rqa(plot.astype(float), gap_onset=5, gap_extend=0.5, backtrack=False).max()
    assert recurrence.longest_trace(plot) == expected == plain_trace(plot)


@pytest.mark.parametrize("remembered", [0, 25, 2**28])
def test_remembering_pairs_changes_no_score(monkeypatch, remembered):
    monkeypatch.setattr(qmax, "REMEMBERED", remembered)
    tracks = versions(5)
    similarity, rows = qmax.similarity(tracks), [3, 0, 2, 0, 1]
    found = np.concatenate([similarity(np.array(rows[:2])), similarity(np.array(rows[2:]))])
    expected = [[recurrence.qmax(tracks[row], track) / len(track) ** 0.5 for track in tracks] for row in rows]
    np.testing.assert_allclose(found, expected, 1e-6)


def test_a_limit_of_one_thread_is_kept(monkeypatch):
    sizes = []
    monkeypatch.setattr(qmax, "ThreadPoolExecutor", lambda size: sizes.append(size) or ThreadPoolExecutor(size))
    similarity = qmax.similarity(versions(0))
    with limited_to(1):
        similarity(np.array([0]))
    similarity(np.array([1]))
    assert sizes == [1, len(os.sched_getaffinity(0))]


def test_loops_compile_where_nothing_can_be_cached():
    """A function with no file has no place for a cache either, and numba refuses it in the same way."""
    script = "from csi.storage.compiling import compiled; assert compiled(lambda x: x + 1)(1) == 2"
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.fixture(scope="module")
def covers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("covers")
    for work in range(3):
        write(folder / f"{work}/a.wav", song(work, aimless=True))
        write(folder / f"{work}/b.wav", song(work, semitones=3 + work, speed=1.15, aimless=True))
    return folder


def test_it_finds_covers_in_another_key_and_tempo(covers):
    row = csi.evaluate(covers, "qmax")
    assert (row["map"], row["matching"], row["collapsed"]) == (1, "qmax", False)


def test_silence_matches_nothing():
    silent, short = np.zeros((200, 84), np.float16), np.random.default_rng(0).random((1, 84)).astype(np.float16)
    tracks = [*(each.vectors for each in embed_cqts(csi.load_model("qmax"), [silent, short], "qmax")), versions(0)[0]]
    assert np.count_nonzero(similarity(tracks, "qmax")(np.arange(3))) == 1


def test_what_needs_an_embedding_is_refused_and_writes_nothing(covers, tmp_path):
    for job in (
        lambda: csi.embed(covers, "qmax", output=tmp_path / "out.npy"),
        lambda: csi.compare(covers / "0/a.wav", covers / "0/b.wav", "qmax"),
        lambda: csi.calibrate("qmax", covers, output=tmp_path / "out.safetensors"),
        lambda: csi.Library(tmp_path / "library", "qmax").index(covers),
    ):
        with pytest.raises(CsiError, match="qmax aligns pairs of tracks and has no embedding"):
            job()
    assert not list(tmp_path.iterdir())


def test_only_qmax_uses_its_matching_and_it_uses_no_other():
    own, other = csi.load_model("qmax"), csi.load_model("2dfm")
    assert {own.matching_for(asked) for asked in (None, "track", "segments", "best-pairs")} == {"qmax"}
    assert [other.matching_for(asked) for asked in (None, "segments", "qmax")] == ["track", "segments", "track"]


@pytest.mark.slow
def test_real_covers(real_data):
    row = csi.evaluate(real_data / "covers80-half", "qmax")
    assert row["map"] >= 0.55 and not row["collapsed"]
