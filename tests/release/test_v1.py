"""What was written against the first release still works, and what that release stored still opens.

When one of these tests fails, mend csi. The program and the specimens stay as they are.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml
from release import program
from release.program import V1
from release.specimens import assert_agrees
from safetensors.numpy import load_file

import csi

ANSWERS = json.loads((V1 / "answers.json").read_text())
CONTINUED = json.loads((V1 / "continued" / "answers.json").read_text())
# A corrected fault. These prune a library whose folders are all gone, which the release emptied, and now takes force.
PRUNING = ("small_library", "search_with_a_stored_model")


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("v1")
    program.unpack(folder)
    shutil.copytree(V1 / "configs", folder, dirs_exist_ok=True)
    return folder


@pytest.fixture
def as_released(unpacked, tmp_path, monkeypatch):
    """Work in a copy of the stored project."""
    monkeypatch.chdir(shutil.copytree(unpacked, tmp_path / "project"))


@pytest.fixture
def project(as_released):
    """The same, with the one key that asks for DisCover as the release read it."""
    for path in Path().glob("*.yaml"):
        config = yaml.safe_load(path.read_text())
        config.setdefault("discover", {})["reading"] = "literal"
        path.write_text(yaml.safe_dump(config, sort_keys=False))


@pytest.mark.parametrize("name", ANSWERS)
def test_the_program_gets_the_answers_that_the_release_gave(project, name, monkeypatch):
    if name in PRUNING:
        with pytest.raises(csi.CsiError, match="is missing or empty"):
            csi.Library("libraries/small").index(prune=True)
        index = csi.Library.index
        monkeypatch.setattr(csi.Library, "index", lambda *given, **named: index(*given, **named | {"force": True}))
    assert_agrees(program.QUESTIONS[name](), ANSWERS[name], name)


@pytest.mark.parametrize("config", ["every-key.yaml", "built-in.yaml", "initial/config.yaml"])
def test_a_released_config_passes_the_check_unedited(as_released, config):
    forecast = program.as_json(f"check --configfile {config}")
    assert forecast["datasets"]
    assert not any(problem["stops_the_run"] for problem in forecast["problems"])


@pytest.mark.parametrize("config", ["config.yaml", "every-key.yaml"])
def test_without_the_key_only_discover_runs_get_new_folders(as_released, config):
    then, now = set(ANSWERS["names_of_runs"][config]), set(program.run_folders(config))
    assert then - now == {name for name in then if "-dis." in name}
    assert len(now) == len(then)


def stored_shards():
    """With their times, since a shard that was computed again might have the same bytes."""
    return {path: path.stat().st_mtime_ns for path in Path("results/features").rglob("*.h5")}


def assert_continued(run):
    """A restart would reach the same weights, so the log has to say where training took up."""
    halfway = len(CONTINUED["histories"][run]["history"]) // 2
    assert f"Continuing after epoch {halfway}, step 1" in Path("logs/train", f"{run}.log").read_text()
    assert not Path("results/runs", run, "state.stale.pt").exists()
    assert_agrees(program.history(run), CONTINUED["histories"][run], run)
    now = load_file(Path("results/runs", run, "model.safetensors"))
    then = load_file(V1 / "continued" / f"{run.partition('.')[0]}.safetensors")
    # A step moves a weight by about 1e-3. Adam magnifies rounding in the odd one, so the mean is what is held.
    assert np.concatenate([np.abs(now[name] - then[name]).ravel() for name in then]).mean() < 5e-5


@pytest.mark.slow
def test_stopped_runs_continue_from_the_stored_shards_to_the_same_weights_and_scores(project):
    shards = stored_shards()
    program.workflow()
    for run in ANSWERS["names_of_runs"]["config.yaml"]:
        assert_continued(run)
    assert_agrees(program.result_tables(), CONTINUED["tables"], "tables")
    assert Path("results/report.html").exists()
    assert shards.items() <= stored_shards().items()


@pytest.mark.slow
def test_a_stopped_run_continues_from_the_stored_notes(project):
    shards = stored_shards()
    [run] = ANSWERS["names_of_runs"]["notes.yaml"]
    program.workflow(f"results/runs/{run}/model.safetensors", "--configfile", "notes.yaml")
    assert_continued(run)
    assert shards.items() <= stored_shards().items()
