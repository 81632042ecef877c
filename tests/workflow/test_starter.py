"""The shipped weights in the workflow: as a model, and as a start."""

import json
import re
from collections import defaultdict
from itertools import count
from subprocess import DEVNULL

import numpy as np
import pytest
import torch
from projects import Project
from songs import song, write

import csi

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A grouped library fine-tunes `starter`. Both are tested on covers that are hard enough to be missed."""
    tmp_path = tmp_path_factory.mktemp("starter")
    for work in range(8):
        write(tmp_path / "hard" / str(work) / "a.wav", song(20 + work, 45, aimless=True))
        halves = song(20 + work, 12, 3, 1.2, aimless=True), song(40 + work % 2, 33, aimless=True)
        write(tmp_path / "hard" / str(work) / "b.wav", np.concatenate(halves))
    for work in range(12):
        for version, semitones in enumerate((0, 3)):
            write(tmp_path / "music" / f"{work}-{version}.wav", song(work, 30, semitones))
    nudge = {"epochs": 1, "batch_size": 4, "crops": [48], "learning_rate": 1e-5}
    project = Project(
        tmp_path,
        datasets={"mine": {"kind": "manifest", "path": "works.csv"}, "hard": {"kind": "folder", "path": "hard"}},
        train="mine",
        test="hard",
        models=["starter", {"name": "tuned", "init": "starter", "objective": "contrastive", "training": nudge}],
    )
    project.csi("index", "library", "music")
    project.csi("groups", "library", "-o", "works.csv")
    # A group's name depends on where its files lie. It decides the split, and so the few tracks that calibrate.
    manifest, numbers = tmp_path / "works.csv", defaultdict(count().__next__)
    manifest.write_text(re.sub(r"work-\w+", lambda name: f"work-{numbers[name[0]]}", manifest.read_text()))
    project.make()
    return project


@pytest.mark.parametrize("row", [0, 1], ids=["starter", "tuned"])
def test_the_workflow_the_command_and_the_function_give_one_map(project, monkeypatch, row):
    monkeypatch.chdir(project.folder)
    table = project.table()[row]
    # The covers share their second halves, and a warning says so.
    printed = json.loads(project.csi("evaluate", "hard", "--model", table["model"], "--json", stderr=DEVNULL))
    returned = csi.evaluate("hard", table["model"])
    assert table["matching"] == printed["matching"] == returned["matching"] == "aligned"
    assert float(table["map"]) == printed["map"] == returned["map"]
    assert returned["map"] != csi.evaluate("hard", table["model"], matching="track")["map"]


def test_a_fine_tuned_starter_gives_calibrated_verdicts(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    frozen, _ = project.table()
    assert (frozen["run"], frozen["train_synthetic"]) == ("starter-v1", "True")
    starter, tuned = csi.load_model("starter"), csi.load_model("tuned")
    assert not torch.equal(starter.encoder.projection.weight, tuned.encoder.projection.weight)
    assert torch.allclose(starter.encoder.projection.weight, tuned.encoder.projection.weight, atol=1e-3)
    assert torch.equal(starter.whitening.cohort, tuned.whitening.cohort)
    tracks = json.loads((project.folder / "results/runs" / project.table()[1]["run"] / "training.json").read_text())
    assert (
        tracks["tracks"] <= tuned.calibrations["segments"].tracks < 24
    )  # with the validation tracks, and without the test's
    original, cover, *strangers = (
        write(project.folder / "new" / f"{number}.wav", song(work, 30, semitones))
        for number, (work, semitones) in enumerate([(60, 0), (60, 2), (61, 0), (62, 0), (63, 0)])
    )
    assert [csi.compare(original, other, "tuned")["match"] for other in (cover, *strangers)] == [True] + [False] * 3
    library = csi.Library("tuned-library", "tuned")
    library.index([original, *strangers])
    assert [hit["match"] for hit in library.query(cover)] == [True, False, False, False]
