"""A project that the release left opens whole: finished runs stay finished, and halted ones continue.

When one of these tests fails, mend csi. The specimens stay as they are.
"""

import json
import os
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest
import yaml
from projects import Project, trainings
from release import program
from release.specimens import assert_agrees
from safetensors.numpy import load, load_file

from csi.planning.time_left import pace_of

RUNS = Path(__file__).parent / "runs"
ANSWERS = json.loads((RUNS / "answers.json").read_text())


def unpacked(archive, config, folder):
    """With its times to the nanosecond, and `config` as its config.yaml."""
    with tarfile.open(RUNS / archive) as packed:
        packed.extractall(folder, filter="data")
        for member in packed:
            nanoseconds = int(member.pax_headers["mtime"].replace(".", ""))
            os.utime(folder / member.name, ns=(nanoseconds, nanoseconds))
    shutil.copytree(RUNS / "configs", folder, dirs_exist_ok=True)
    return Project(folder, **yaml.safe_load((folder / config).read_text()))


@pytest.fixture
def opened(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda config: unpacked("project.tar.xz", config, tmp_path)


def times_of(pattern):
    return {path: path.stat().st_mtime_ns for path in Path("results").glob(pattern)}


def assert_scores_as_released(config):
    """The table may gain rows, and has to keep the release's figures in the others."""
    now = {row["run"]: row for row in program.table(Path("results/tables/scores.csv").read_text())["rows"]}
    for row in ANSWERS[config]["scores"]["rows"]:
        assert_agrees(now[row["run"]], {key: row[key] for key in ("model", "tracks", "map", "p10", "mr1")}, row["run"])


@pytest.mark.parametrize("config", ANSWERS)
def test_runs_keep_their_names_and_states(opened, config):
    opened(config)
    states = {row["run"]: row["state"] for row in program.as_json("status")["runs"]}
    assert states == dict.fromkeys(ANSWERS[config]["histories"], "unfinished" if config == "halted.yaml" else "ready")


@pytest.mark.slow
@pytest.mark.parametrize("config", ["finished.yaml", "default-crops.yaml"])
def test_finished_runs_are_not_trained_again_and_score_as_they_did(opened, config):
    project = opened(config)
    stored = times_of("runs/*/model.safetensors") | times_of("features/**/*.h5")
    assert trainings(project.run("--dry-run")) == []
    for folder in Path("results/runs").glob("*/tunes.official-test"):
        shutil.rmtree(folder)  # so that today's code has to read the models
    assert trainings(project.run()) == []
    assert_scores_as_released(config)
    assert stored.items() <= (times_of("runs/*/model.safetensors") | times_of("features/**/*.h5")).items()


@pytest.mark.slow
def test_halted_runs_continue_to_the_weights_that_the_release_reached(opened):
    opened("halted.yaml").run()
    answers = ANSWERS["halted.yaml"]
    with tarfile.open(RUNS / "continued.tar.xz") as archive:
        reached = {Path(member.name).stem: load(archive.extractfile(member).read()) for member in archive}
    assert reached.keys() == answers["continued"].keys()
    for run, then in reached.items():
        assert answers["continued"][run] in Path("logs/train", f"{run}.log").read_text()
        assert pace_of(run).epochs_done == 3 and pace_of(run).hours_an_epoch is not None  # for `csi status`
        assert_agrees(program.history(run), answers["histories"][run], run)
        now = load_file(Path("results/runs", run, "model.safetensors"))
        # A step moves a weight by about 1e-3. Adam magnifies rounding in the odd one, so the mean is what is held.
        assert np.concatenate([np.abs(now[name] - then[name]).ravel() for name in then]).mean() < 5e-5, run
    assert_scores_as_released("halted.yaml")
