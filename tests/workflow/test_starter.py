"""The shipped weights in the workflow: as a model, as a start, and their own recipe at toy size."""

import json

import numpy as np
import pretty_midi
import pytest
import torch
import yaml
from projects import ROOT, Project
from songs import song, write

import csi

pytestmark = pytest.mark.slow


def test_a_grouped_library_fine_tunes_starter(tmp_path):
    for work in range(10):
        for version, semitones in enumerate((0, 3)):
            write(tmp_path / "music" / f"{work}-{version}.wav", song(work, 30, semitones))
    nudge = {"epochs": 1, "batch_size": 4, "crops": [48], "learning_rate": 1e-5}
    project = Project(
        tmp_path,
        datasets={"mine": {"kind": "manifest", "path": "works.csv"}},
        train="mine",
        test="mine:all",
        models=["starter", {"name": "tuned", "init": "starter", "objective": "contrastive", "training": nudge}],
    )
    project.csi("index", "library", "music")
    project.csi("groups", "library", "-o", "works.csv")
    project.run()
    frozen, tuned = project.table()
    assert (frozen["run"], frozen["queries"], frozen["train_synthetic"]) == ("starter-v1", "20", "True")
    before, after = (
        csi.load_model(each).encoder.projection.weight for each in ("starter", tmp_path / "results/runs" / tuned["run"])
    )
    assert not torch.equal(before, after)
    assert torch.allclose(before, after, atol=1e-3)


def test_starters_config_trains_from_notes_and_renders_no_audio(tmp_path):
    (tmp_path / "midi").mkdir()
    for work in range(30):
        file, random = pretty_midi.PrettyMIDI(), np.random.default_rng(work)
        for program, lowest, seconds in (73, 67, 0.5), (33, 36, 2):
            file.instruments.append(pretty_midi.Instrument(program))
            file.instruments[-1].notes = [
                pretty_midi.Note(90, int(lowest + random.integers(9)), at, at + seconds)
                for at in np.arange(0, 70, seconds)
            ]
        file.write(str(tmp_path / "midi" / f"Song {work}.mid"))
    for work in range(3):
        for version in range(2):
            write(tmp_path / "covers" / f"Song {work}" / f"{version}.wav", song(work, 25, version))
    config = yaml.safe_load((ROOT / "workflow/configs/starter.yaml").read_text())
    config["datasets"]["lakh"]["path"] = "midi"
    config["datasets"]["covers80"] = {"kind": "folder", "path": "covers"}
    config["models"][0]["training"] |= {"epochs": 3, "batch_size": 32, "width": 0.125, "crops": [48]}
    project = Project(tmp_path, **config)
    project.run()
    [row] = project.table()
    assert (row["matching"], row["train_synthetic"], row["queries"]) == ("segments", "True", "6")
    first, _, last = json.loads((tmp_path / "results/runs" / row["run"] / "training.json").read_text())["history"]
    assert last["task"] < first["task"]
    listed = (tmp_path / "results/data/lakh/manifest.csv").read_text()
    assert "Song 3.mid" in listed and "Song 2.mid" not in listed
    assert not list(tmp_path.rglob("*.flac"))
    assert project.pending() == set()
