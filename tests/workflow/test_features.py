"""A model on a feature of the user's, from the config to a library."""

import sys
from contextlib import chdir

import numpy as np
import pytest
from projects import Project
from songs import song, write
from tunes import midi, tune

import csi
from csi.corpus.tracks import select
from csi.planning import places
from csi.planning.plan import load_plan

FEATURE = """import numpy as np
def spectra(samples, rate):
    frames = samples[: len(samples) // 2048 * 2048].reshape(-1, 2048)
    return np.log1p(np.abs(np.fft.rfft(frames))[:, 10:138])
"""
TRAINING = {"epochs": 2, "batch_size": 8, "crops": [20], "width": 0.125, "threads": 1}
MODELS = [
    {"name": "head", "encoder": "frames", "feature": "mine", "discover": {"factors": ["f0"]}, "objective": "discover"},
    {"name": "untrained", "encoder": "frames", "feature": "mine", "training": {"epochs": 0}},
    {"name": "raw", "encoder": "toys:Strided", "feature": "waveform", "training": {"augment": "tempo"}},
]


def build(folder):
    (folder / "own_spectra.py").write_text(FEATURE)
    for work in range(12):
        for version in range(2):
            write(folder / f"songs/{work}/{version}.wav", song(work, 24, speed=1 + version / 10))
    project = Project(folder, datasets={"songs": {"kind": "folder", "path": "songs"}}, train="songs", training=TRAINING)
    project.configure(features={"mine": {"function": "own_spectra:spectra", "frame_rate": 6}}, models=MODELS)
    project.configure(evaluation={"query_seconds": [10]})
    project.make("score", "excerpts")


@pytest.fixture
def folder(once, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    with chdir(made := once("own-features", build)):
        sys.path.append(str(made))
        yield made


@pytest.mark.parametrize("name", ["head", "untrained", "raw"])
def test_a_model_embeds_a_file_as_the_workflow_embeds_its_shards(folder, name):
    plan = load_plan(None)
    [cell] = (cell for cell in plan.scores if cell.model == name)
    files = [entry.track.path for entry in select(places.catalogue("songs"), cell.holdout.selection)]
    stored = np.load(places.embeddings(cell.runs[0], cell.holdout.name))
    np.testing.assert_allclose(csi.embed(files[:2], name), stored[:2], atol=1e-5)
    assert csi.load_model(name).feature_size == (1 if name == "raw" else 128)


def test_such_a_model_searches_a_library(folder, tmp_path, caplog):
    midi(tmp_path / "air.mid", tune(0))
    library = csi.Library(tmp_path / "library", "head")
    library.index([*(f"songs/{work}/0.wav" for work in (0, 1)), tmp_path / "air.mid"])
    assert "feature is made from audio" in caplog.text
    assert library.query("songs/1/1.wav")[0]["path"].endswith("songs/1/0.wav")
    [played] = library.setlist("songs/1/0.wav")
    assert played["path"].endswith("songs/1/0.wav")
