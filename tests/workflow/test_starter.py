"""The shipped weights in the workflow: as a model, as a start, and their own recipe at toy size."""

import json
import re
from collections import defaultdict
from itertools import count
from subprocess import DEVNULL

import numpy as np
import pretty_midi
import pytest
import torch
import yaml
from projects import ROOT, Project
from songs import song, write

import csi
from csi.features.layout import BINS, LOWEST_PITCH
from csi.synthesis.instruments import bank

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
    project.run()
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


def one_instrument_a_family(folder):
    """Fills a note bank in an eighth of the time: each General MIDI family sounds like its first instrument."""
    for first in range(0, bank.EFFECTS, 8):
        for pitch in range(LOWEST_PITCH, LOWEST_PITCH + BINS):
            bank.sample(folder, first, pitch)
        for octave in list(folder.glob(f"*/{first}-*.npy")):
            for program in range(first + 1, first + 8):
                octave.with_name(f"{program}-{octave.name.partition('-')[2]}").hardlink_to(octave)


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
    one_instrument_a_family(tmp_path / "resources/sources/lakh/bank")
    project.run()
    [row] = project.table()
    assert (row["matching"], row["train_synthetic"], row["queries"]) == ("segments", "True", "6")
    first, _, last = json.loads((tmp_path / "results/runs" / row["run"] / "training.json").read_text())["history"]
    assert last["task"] < first["task"]
    assert csi.load_model(tmp_path / "results/runs" / row["run"]).calibrations["segments"].tracks >= 20
    listed = (tmp_path / "results/data/lakh/manifest.csv").read_text()
    assert "Song 3.mid" in listed and "Song 2.mid" not in listed
    assert not list(tmp_path.rglob("*.flac"))
    assert project.pending() == set()
