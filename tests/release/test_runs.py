"""A project that 9a281c2 left opens whole: finished runs stay finished, and halted ones continue.

When one of these tests fails, mend csi. The specimens stay as they are.
"""

import json
import shutil
import tarfile
from pathlib import Path

import pytest
from commands import as_json
from projects import trainings
from release.specimens import (
    RUNS,
    assert_agrees,
    assert_same_weights,
    history,
    model_and_seed,
    run_folders,
    stored_project,
    table,
    times_of,
)
from safetensors.numpy import load, load_file

from csi.planning.runner import run_jobs
from csi.planning.time_left import pace_of

ANSWERS = json.loads((RUNS / "answers.json").read_text())


@pytest.fixture
def opened(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda config: stored_project(RUNS / "project.tar.xz", config, tmp_path)


def assert_scores_as_released(config):
    """The table may gain rows, and has to keep the release's figures in the others."""
    now = {row["model"]: row for row in table(Path("results/tables/scores.csv").read_text())["rows"]}
    for row in ANSWERS[config]["scores"]["rows"]:
        assert_agrees(now[row["model"]], {key: row[key] for key in ("tracks", "map", "p10", "mr1")}, row["model"])


def test_each_config_finds_its_runs_as_they_were(opened):
    opened("finished.yaml")
    for config, answers in ANSWERS.items():
        runs, state = as_json(f"status --configfile {config}")["runs"], "unfinished" if "halted" in config else "ready"
        states = {model_and_seed(row["run"]): row["state"] for row in runs}
        assert states == dict.fromkeys(map(model_and_seed, answers["histories"]), state)


@pytest.mark.slow
def test_finished_runs_are_not_trained_again_and_score_as_they_did(opened):
    project = opened("finished.yaml")
    stored = times_of("runs/*/model.safetensors") | times_of("features/**/*.h5")
    for folder in Path("results/runs").glob("*/tunes.official-test"):
        shutil.rmtree(folder)  # so that today's code has to read the models
    for config in ("finished.yaml", "default-crops.yaml"):
        assert trainings(project.run("--dry-run", "--configfile", config)) == []
        assert trainings(project.run("results/tables/scores.csv", "--configfile", config)) == []
        assert_scores_as_released(config)
    assert trainings(project.run("--configfile", "finished.yaml")) == []
    assert stored <= times_of("runs/*/model.safetensors") | times_of("features/**/*.h5")


@pytest.mark.slow
def test_halted_runs_continue_to_the_weights_that_the_release_reached(opened):
    opened("halted.yaml")
    run_jobs("singing_train", "results/tables/scores.csv")
    answers, runs = ANSWERS["halted.yaml"], {model_and_seed(run): run for run in run_folders("halted.yaml")}
    with tarfile.open(RUNS / "continued.tar.xz") as archive:
        reached = {Path(member.name).stem: load(archive.extractfile(member).read()) for member in archive}
    assert reached.keys() == answers["continued"].keys()
    for name, then in reached.items():
        run = runs[model_and_seed(name)]
        assert answers["continued"][name] in Path("logs/train", f"{run}.log").read_text()
        assert pace_of(run).epochs_done == 3 and pace_of(run).hours_an_epoch is not None  # for `csi status`
        assert_agrees(history(run), answers["histories"][name], run)
        assert_same_weights(load_file(Path("results/runs", run, "model.safetensors")), then)
    assert_scores_as_released("halted.yaml")
