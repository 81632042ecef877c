"""One project on a folder of recordings, through the changes that a user makes to it."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from projects import COLD, TINY, Project, environment
from sklearn.metrics import average_precision_score
from toys import tune_folder, write_tune

MODELS = ["2dfm", {"name": "tiny", "encoder": "toys:Tiny", "objective": "discover"}]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("it's a") / "project"
    tune_folder(folder / "songs", range(12))
    (folder / "songs" / "w00" / "broken.MP3").write_bytes(b"not audio" * 99)
    datasets = {"mine": {"kind": "folder", "path": "songs"}}
    project = Project(folder, datasets=datasets, train="mine", test=["mine", "mine:all"], models=MODELS, training=TINY)
    project.init()
    project.snakemake("--cores", "all")
    return project


@pytest.fixture
def moved(finished, tmp_path):
    shutil.copytree(finished.folder, tmp_path / "elsewhere")
    return Project(tmp_path / "elsewhere", **finished.config)


def test_the_table_states_its_coverage(finished):
    rows = {(row["model"], row["test"]): row for row in finished.table()}
    assert set(rows) == {(model, test) for model in ("2dfm", "tiny") for test in ("mine", "mine:all")}
    whole = rows["tiny", "mine:all"]
    assert (whole["tracks"], whole["queries"], float(whole["coverage"])) == ("24", "24", 24 / 25)
    assert (whole["leaked_works"], rows["tiny", "mine"]["leaked_works"], whole["synthetic"]) == ("8", "0", "False")
    assert "broken.MP3" in (finished.folder / "results/data/mine/lost.csv").read_text()


def test_the_commands_agree_with_the_workflow_and_with_scikit_learn(finished, tmp_path):
    row = next(row for row in finished.table() if (row["model"], row["test"]) == ("tiny", "mine:all"))
    model = f"results/runs/{row['run']}"
    evaluated = finished.csi("evaluate", "songs", "--model", model, "--json")
    assert "Skipped" in evaluated
    finished.csi("embed", "songs", "--model", model, "-o", tmp_path / "out.npy")
    printed = finished.csi("score", tmp_path / "out.npy", tmp_path / "out.csv", "--json")
    scored = json.loads(printed[printed.index("{") :])
    vectors, works = np.load(tmp_path / "out.npy"), np.arange(24) // 2
    precisions = [
        average_precision_score(np.delete(works == works[at], at), np.delete(vectors @ vectors[at], at))
        for at in range(24)
    ]
    for found in (float(row["map"]), scored["map"], json.loads(evaluated[evaluated.index("{") :])["map"]):
        assert found == pytest.approx(np.mean(precisions))


def test_status_and_check(finished):
    status = json.loads(finished.csi("status", "--json"))
    assert status["datasets"] == [
        {"dataset": "mine", "needed": 25, "with_audio": 25, "cqt": 24, "f0": 16, "timbre": 16, "lost": 1}
    ]
    assert {run["state"] for run in status["runs"]} == {"ready"}
    check = json.loads(finished.csi("check", "--json"))
    assert (check["datasets"][0]["tracks"], check["training"][0]["left"]) == (25, 0)


def test_a_second_run_and_a_moved_project_do_nothing(finished, moved):
    assert finished.pending() == set()
    assert "Nothing to be done" in moved.snakemake("--cores", "all")


def test_another_working_directory_takes_the_config_beside_the_snakefile(finished, tmp_path):
    assert "results/data/mine/" in finished.snakemake("--dry-run", "--directory", tmp_path)


def test_an_own_rule_may_read_a_table_and_the_files_of_runs_that_the_config_does_not_have(moved):
    [tiny] = {row["run"] for row in moved.table() if row["model"] == "tiny"}
    shutil.copytree(moved.folder / "results/runs" / tiny, moved.folder / "results/runs/other")
    read = [
        "results/tables/scores.csv",
        "results/runs/other/model.safetensors",
        "results/runs/other/mine.all/scores.json",
    ]
    with (moved.folder / "Snakefile").open("a") as file:
        file.write(
            f"\n\nrule mine:\n    input: {read}\n    output: '{{job}}.bin'\n    shell: 'cat {{input}} > {{output}}'\n"
        )
    moved.snakemake("--cores", "1", "mine.bin")
    assert (moved.folder / "mine.bin").read_bytes() == b"".join((moved.folder / each).read_bytes() for each in read)
    assert "No rule to produce" in moved.run("results/runs/misspelt/model.safetensors", fails=True)


def test_on_a_read_only_disk_status_answers_and_a_dry_run_says_why_it_cannot(finished):
    private = ["unshare", "--user", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*private, "true"]).returncode:
        pytest.skip("there are no user namespaces in which to mount a folder read-only")
    script = 'mount --bind -o ro "$1" "$1" && cd "$1" && "$0" status && "$0" run --dry-run'
    command = [*private, "sh", "-c", script, Path(sys.executable).with_name("csi"), finished.folder]
    done = subprocess.run(command, env=environment() | COLD, capture_output=True, text=True)
    assert "2 of 2 runs are done." in done.stdout
    assert done.returncode and "which is read-only" in done.stderr and "Traceback" not in done.stderr


def test_a_training_setting_reruns_no_extraction(moved):
    moved.configure(training=TINY | {"learning_rate": "1e-2"}, discover={"factors": ["timbre"]})
    assert moved.pending() >= {"train", "scores"}
    assert not moved.pending() & {"manifest", "inventory", "extract"}
    moved.configure(training=TINY | {"device": "cpu", "threads": 2}, discover={})
    assert moved.pending() == set()


def test_only_new_and_replaced_tracks_are_decoded(moved):
    moved.configure(models=["2dfm"], test=["mine:all"])
    tune_folder(moved.folder / "songs", range(20, 25))
    write_tune(moved.folder / "songs/w01/v0.wav", 99, 0)
    assert "decoded 11 tracks" in moved.run()
    assert moved.table()[0]["tracks"] == "34"


def test_too_many_lost_tracks_fail_the_run(moved):
    moved.configure(features={"max_lost": 0.01})
    assert "1 of 25 tracks cannot be used" in moved.run(fails=True)
    assert "max_lost" in json.loads(moved.csi("status", "--json"))["failures"][0]["reason"]


def test_a_misspelt_key_stops_the_run_before_any_job(tmp_path):
    output = Project(tmp_path, train="demo", training={"epoch": 3}).run(fails=True)
    assert "training.epoch is not a setting. Did you mean epochs?" in output
    assert "Traceback" not in output
    assert not (tmp_path / "results").exists()


def test_a_named_config_replaces_the_projects_and_its_paths_start_beside_it(finished, tmp_path):
    other = Project(tmp_path / "other", datasets={"few": {"kind": "folder", "path": "few"}}, test="few", models="2dfm")
    tune_folder(other.folder / "few", range(2))
    finished.run("--directory", tmp_path / "work", "--configfile", other.folder / "config.yaml")
    assert [row["test"] for row in Project(tmp_path / "work").table()] == ["few"]
    assert [path.name for path in (tmp_path / "work/results/features/few").iterdir()] == ["cqt-fast-v1"]
