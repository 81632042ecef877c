import json
from pathlib import Path

import numpy as np
import pytest
from songs import RATE, song

import csi
from csi.channels.calibration import chances
from csi.channels.embedded import Embedded, EmbeddedSet, write_set
from csi.channels.frames import aligned, paths
from csi.channels.frames.vectors import SIZE, packed, spectrum
from csi.channels.vectors import embed_cqts
from csi.corpus.tracks import Track
from csi.evaluation.scores import evaluate_set
from csi.features import cqt
from csi.metrics.ranking import unit_rows
from csi.models.model import Model
from csi.settings import Run
from csi.storage.tables import write_csv


def plain_total(products):
    totals = np.zeros((products.shape[0] + 2, products.shape[1] + 2))
    for row, column in np.ndindex(products.shape):
        skipping = max(totals[row + 1, column], totals[row, column + 1]) - paths.SKIP
        totals[row + 2, column + 2] = max(
            0, max(totals[row + 1, column + 1], skipping) + products[row, column] - paths.FLOOR
        )
    return totals.max()


def random_frames(random, count):
    return unit_rows(random.normal(size=(count, 12 * SIZE))).reshape(count, 12, SIZE)


@pytest.mark.parametrize("seed", range(5))
def test_all_matrices_at_once_get_what_plain_smith_waterman_gives(seed):
    random = np.random.default_rng(seed)
    products = random.normal(0, 0.15, (random.integers(1, 20), 4, random.integers(1, 20))).astype(np.float32)
    expected = [plain_total(products[:, each]) for each in range(4)]
    np.testing.assert_allclose(paths.best_totals(products), expected, atol=1e-5)


@pytest.mark.parametrize("cells", [1, 1 << 20])
def test_a_planted_passage_is_found_in_its_key_whatever_it_is_batched_with(monkeypatch, cells):
    monkeypatch.setattr(paths, "CELLS", cells)
    random = np.random.default_rng(0)
    query, tracks = random_frames(random, 30), [random_frames(random, count) for count in (12, 50, 25)]
    tracks[0][1:11], tracks[2][5:15] = np.roll(query[3:13], 4, 1), np.roll(query[6:26:2], -1, 1)
    gains, keys = paths.best_paths(spectrum(query), [spectrum(each) for each in tracks])
    assert keys[[0, 2]].tolist() == [4, 11]
    assert gains == pytest.approx([10 * (1 - paths.FLOOR), 0, 10 * (1 - paths.FLOOR) - 9 * paths.SKIP], abs=0.15)


def invented(work, version=0, cut=False):
    """Frames that a work's versions share in part. Its segments are their means, and so say less."""
    random = np.random.default_rng(work)
    count = random.integers(2, 6) if cut else random.integers(6, 20)
    common = random_frames(np.random.default_rng(0), 8)[random.integers(8, size=3 * count)]
    own = common + random_frames(random, 3 * count) + random_frames(np.random.default_rng([work, version]), 3 * count)
    frames = unit_rows(own.reshape(len(own), -1))
    return Embedded(unit_rows(frames.reshape(count, 3, -1).mean(1)[:, :64]), packed(frames.reshape(-1, 12, SIZE)))


@pytest.fixture(scope="module")
def calibration():
    return aligned.calibrate([invented(work, cut=work % 2) for work in range(70)], [*map(str, range(70))])


@pytest.mark.parametrize("cut", [False, True])
def test_new_strangers_of_either_length_match_at_about_the_stated_rate(calibration, cut):
    tracks = [invented(work) for work in range(100, 140)]
    evidence = [aligned.align(invented(work, cut=cut), tracks, calibration).statistics for work in range(200, 240)]
    assert 0.025 < (chances(calibration, np.concatenate(evidence)) <= 0.05).mean() < 0.1
    versions = [
        aligned.align(invented(100 + row, 1), [each], calibration).statistics for row, each in enumerate(tracks)
    ]
    assert (chances(calibration, np.concatenate(versions)) < 1e-4).all()


def test_the_evidence_is_the_same_in_both_directions_and_beside_any_other_tracks(calibration):
    tracks = [invented(work // 2, work, cut=work > 4) for work in range(8)]
    together = np.array([aligned.align(each, tracks, calibration).statistics for each in tracks])
    alone = [[aligned.align(one, [other], calibration).statistics[0] for other in tracks] for one in tracks]
    np.testing.assert_allclose(together, together.T, atol=1e-3)
    np.testing.assert_allclose(together, alone, atol=1e-3)


def test_a_song_is_found_late_in_a_track_that_is_too_long_to_align_whole(calibration):
    parts = [invented(work) for work in range(300, 330)]
    concert = Embedded(*map(np.concatenate, zip(*parts, strict=True)))
    assert len(concert.frames) > 3 * aligned.LONGEST
    for pair in (concert, [invented(327, 1)]), (invented(327, 1), [concert]):
        assert chances(calibration, aligned.align(*pair, calibration).statistics) < 1e-6


def test_a_runs_vectors_score_as_the_run_did_even_where_only_some_are_aligned(calibration, tmp_path, monkeypatch):
    monkeypatch.setattr(aligned, "EVALUATED", 4)
    tracks = [Track(str(row), str(row // 2), Path(f"{row}.wav")) for row in range(12)]
    embedded = EmbeddedSet(
        [invented(row // 2 if row % 3 else 50 + row, row) for row in range(12)], "aligned", calibration
    )
    write_set(tmp_path / "vectors.npz", embedded)
    write_csv(tmp_path / "m.csv", ["track", "work"], [[track.track, track.work] for track in tracks])
    expected = evaluate_set(embedded, tracks, 12).scores["map"]
    assert 0.3 < expected < 1
    assert csi.score(tmp_path / "vectors.npz", tmp_path / "m.csv")["map"] == expected

    segments, frames = map(vars, calibration.impostors)  # as releases wrote it
    old = {"segments": segments, "paths": frames, "standard": calibration.quantiles, "solos": 0.0}
    with np.load(tmp_path / "vectors.npz") as stored:
        arrays = {**stored, "calibration": json.dumps(old | {"log_chance": calibration.log_chance})}
    np.savez(tmp_path / "old.npz", **arrays)
    assert csi.score(tmp_path / "old.npz", tmp_path / "m.csv")["map"] == expected


def test_order_counts_where_segments_cannot_tell():
    model, samples = csi.load_model().cpu(), song(5, 96, aimless=True)
    reordered = samples.reshape(6, -1)[[3, 0, 4, 2, 5, 1]].ravel()
    heard = (cqt.stored(cqt.fast(each, RATE)) for each in (song(5, 96, 3, 1.1, aimless=True), samples, reordered))
    cover, *others = map(aligned.spectrum_of, embed_cqts(model, heard, "aligned"))
    gains, keys = paths.best_paths(cover, others)
    assert gains[0] > 2 * gains[1]
    assert keys.tolist() == [9, 9]


@pytest.mark.parametrize(("encoder", "reason"), [("2dfm", "has no frames"), ("ringnet", "was not finished")])
def test_a_model_that_cannot_align_says_so_and_uses_segments(caplog, encoder, reason):
    assert Model(Run(encoder)).matching_for("aligned") == "segments"
    assert reason in caplog.text
