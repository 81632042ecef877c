from unittest import mock

import numpy as np
import pytest
import songs
import torch

from csi.channels.calibration import chances
from csi.channels.embedded import Embedded
from csi.channels.frames.aligned import align
from csi.channels.segments.scores import Stack, segment_scores, statistics
from csi.channels.segments.whitening import weighted
from csi.channels.vectors import embed_cqts
from csi.corpus.tracks import Entry, Track
from csi.features import cqt
from csi.metrics.ranking import unit_rows
from csi.models.files import read_model, save_model
from csi.models.model import Model
from csi.settings import Run, Training
from csi.training import finishing
from csi.training.finishing import cohort_and_calibration, finish


def listed(name, works, versions=2):
    return [Entry(Track(f"{work}/{each}", f"{name}{work}"), {}) for work in range(works) for each in range(versions)]


def works_of(entries):
    return {entry.track.work for entry in entries}


def song(model, work, version=0):
    """Segments that share a direction with all songs, and another with their work's versions."""
    random = np.random.default_rng(list(work.encode()))
    rows = 1 + random.normal(size=model.size) + random.normal(size=(random.integers(3, 20), model.size))
    rows = unit_rows(rows + np.random.default_rng(version).normal(0, 0.3, rows.shape))
    return weighted(torch.from_numpy(rows), model.whitening).numpy() if model.whitening else rows


def finished(training, validation, model=None):
    model = model or Model(Run("toys:Tiny", training=Training(width=4)))

    def read(entries, seconds):
        return [(entry.track, [entry.track]) for entry in entries]

    def embed(model, cqts, matching):
        return [Embedded(song(model, track.work, int(track.track[-1]))) for [track] in cqts]

    with mock.patch.object(finishing, "embed_cqts", embed):
        finish(model, training, validation, read)
    return model


@pytest.mark.parametrize(
    ("works", "held_out", "expected"),
    [
        (900, 600, (600, 1000)),
        (350, 20, (260, 220)),
        (250, 20, (0, 220)),
        (10, 0, (0, 20)),
        (250, 0, (0, 500)),
        (350, 0, (240, 220)),
        (5000, 0, (600, 1000)),
    ],
)
def test_the_cohort_and_the_calibration_share_no_work(works, held_out, expected):
    training, validation = listed("t", works), listed("v", held_out)
    cohort, calibrating = cohort_and_calibration(training, validation)
    assert (len(cohort), len(calibrating)) == expected
    assert len(works_of(cohort)) == len(cohort)
    assert works_of(cohort) <= works_of(training) - works_of(calibrating)
    assert works_of(calibrating) >= works_of(validation) or works_of(calibrating) <= works_of(validation)
    assert works_of(cohort_and_calibration(training[::-1], validation[::-1])[0]) == works_of(cohort)


def test_works_with_many_versions_do_not_crowd_others_out_of_the_calibration():
    _, calibrating = cohort_and_calibration(listed("t", 300, versions=20), listed("v", 1))
    assert len(works_of(calibrating)) > 50


@pytest.mark.parametrize(("works", "most"), [(20, 0.06), (350, 0.02)], ids=["rough", "enough tracks"])
def test_strangers_match_at_about_the_stated_rate_and_versions_do_match(tmp_path, works, most):
    save_model(finished(listed("t", works), listed("v", 5)), tmp_path / "model.safetensors")
    model = read_model(tmp_path)
    assert (model.whitening is not None) == (works == 350)
    stack = Stack.of([song(model, f"new{work}") for work in range(150)])
    covers = [song(model, f"new{work}", 1) for work in range(150)]
    calibration = model.calibrations["segments"]
    matches = chances(
        calibration, np.array([statistics(calibration, segment_scores(q, stack), q, stack) for q in covers])
    )
    assert (matches.diagonal() <= 0.01).all()
    assert 0.003 < (matches[~np.eye(150, dtype=bool)] <= 0.01).mean() < most


def test_a_small_set_keeps_the_weighting_that_a_model_has_and_never_its_calibration(caplog):
    caplog.set_level("INFO", "csi")
    model = finished(listed("t", 350), [])
    whitening = model.whitening
    assert finished(listed("other", 20), [], model).calibrations["segments"].tracks == 40
    assert finished(listed("other", 7), [], model).calibrations == {}
    assert model.whitening is whitening
    assert "keeps what it knew of that" in caplog.text
    assert "calibrating needs 8 works" in caplog.text


def test_a_network_with_frames_is_finished_to_align_and_keeps_that_in_its_file(tmp_path, monkeypatch):
    monkeypatch.setattr(finishing, "LEAST_COHORT", 8)
    monkeypatch.setattr(finishing, "WANTED_TRACKS", 10)
    monkeypatch.setattr("csi.training.cohort.PIECES", 1)
    torch.manual_seed(0)
    model = Model(Run("ringnet", training=Training(width=0.1)))

    def heard(work, **change):
        return cqt.stored(cqt.fast(songs.song(work, 30, aimless=True, **change), songs.RATE))

    def read(entries, seconds):
        return [(entry.track, heard(int(entry.track.work[1:]))) for entry in entries]

    assert model.matching == "segments"
    finish(model, listed("t", 20, versions=1), [], read)
    save_model(model, tmp_path / "model.safetensors")
    loaded = read_model(tmp_path)
    assert (loaded.matching, loaded.calibrations) == ("aligned", model.calibrations)
    assert len(loaded.cohort) >= 3 and (loaded.cohort == model.cohort).all()
    cover, *others = embed_cqts(loaded, [heard(50, semitones=2), *map(heard, range(50, 55))], "aligned")
    evidence, keys, _ = align(cover, others, loaded.calibrations["frames"])
    assert (evidence.argmax(), keys[0]) == (0, 10)
