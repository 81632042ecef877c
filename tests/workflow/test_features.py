"""A model on a feature of the user's, from the config to a library."""

import importlib
import json
import pickle
import re
import sys
from contextlib import chdir

import numpy as np
import pytest
import soundfile
import soxr
from projects import ROOT, Project
from songs import song, write
from torch.utils.data import DataLoader
from toys import tune_folder
from tunes import midi, tune

import csi
from csi.corpus.tracks import select
from csi.planning import places
from csi.planning.plan import load_plan

pytestmark = pytest.mark.slow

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


def test_the_features_reach_a_data_loader_with_workers(folder, tmp_path):
    with chdir(tmp_path):
        tracks, everything = (csi.read_features(folder, each, "mine") for each in ("songs:train", "songs"))
        assert {row["part"] for row in tracks.rows} == {"train"} and (len(tracks), len(everything)) == (16, 24)
        row, array = tracks[0]  # so that the workers inherit an open shard
        samples = soxr.resample(*soundfile.read(row["path"]), 16_000)
        expected = importlib.import_module("own_spectra").spectra(samples, 16_000)
        assert array.shape == (24 * 6, 128) and np.corrcoef(array.mean(0), expected.mean(0))[0, 1] > 0.999
        loaded = list(DataLoader(tracks, num_workers=2, multiprocessing_context="fork"))
        for (rows, arrays), (row, array) in zip(loaded, pickle.loads(pickle.dumps(tracks)), strict=True):
            assert rows["track"] == [row["track"]] and np.array_equal(arrays[0], array)
        with pytest.raises(csi.CsiError, match=r"Add `extract: \[f0\]` to datasets.songs"):
            csi.read_features(folder, "songs", "f0")  # only its train part has any


def test_the_manuals_reader_of_shards_agrees(folder):
    code = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs/reference/features.md").read_text())[-1]
    listed = json.loads(places.catalogue("songs").read_text().splitlines()[1])
    exec(code, names := {"folder": "results/features/songs", "key": listed["key"]})
    row, array = csi.read_features(".", "songs")[0]
    assert row["track"] == listed["track"]["track"] and np.array_equal(names["cqt"], array)


def test_a_set_is_extracted_for_no_model_and_only_what_it_lacks(tmp_path):
    tune_folder(tmp_path / "songs", range(2), seconds=2)
    project = Project(tmp_path, datasets={"songs": {"kind": "folder", "path": "songs", "extract": "cqt"}}, models=[])
    project.make()
    shards = {path: path.stat().st_mtime_ns for path in tmp_path.glob("results/features/songs/*/*.h5")}
    project.config["datasets"]["songs"]["extract"] = ["waveform"]
    project.configure()
    project.make()
    assert [array.shape for _, array in csi.read_features(tmp_path, "songs", "waveform")] == [(32_000, 1)] * 4
    assert shards == {path: path.stat().st_mtime_ns for path in shards} and len(shards) == 4
    assert not project.make()
