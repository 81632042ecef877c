"""Damage, a full disk, edits and copies, through the real workflow. Each test starts from one finished project."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from projects import ROOT, TINY, Project
from toys import tune_folder, write_tune

pytestmark = pytest.mark.slow

CONFIG = {
    "datasets": {"mine": {"kind": "manifest", "path": "tracks.csv"}},
    "train": "mine",
    "test": "mine:all",
    "models": [{"encoder": "toys:Tiny", "objective": "discover"}],
    "training": TINY,
}


def only(project, pattern):
    [path] = project.folder.glob(f"results/{pattern}")
    return path


def outcome(project):
    return only(project, "tables/scores.csv").read_text(), only(project, "runs/*/model.safetensors").read_bytes()


def rot(path):
    """Change one bit in the middle, and neither the size nor the time."""
    status, content = path.stat(), bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def inputs_of(project, folder):
    """A new project with the same songs, manifest and config."""
    shutil.copytree(project.folder / "songs", folder / "songs")
    shutil.copy(project.folder / "tracks.csv", folder)
    return Project(folder, **project.config)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("finished"), **CONFIG)
    rows = ["work,path,split"]
    for path in tune_folder(project.folder / "songs", range(6), 3):
        split = {"w04": "val", "w05": "test"}.get(path.parent.name, "train")
        rows.append(f"{path.parent.name},{path.relative_to(project.folder)},{split}")
    (project.folder / "tracks.csv").write_text("\n".join(rows))
    project.run()
    return project


@pytest.fixture
def project(finished, tmp_path):
    return Project(shutil.copytree(finished.folder, tmp_path / "project"), **CONFIG)


def test_damaged_results_are_named_and_rebuilt_without_decoding_or_training(finished, project):
    patterns = ["data/*/manifest.csv", "data/*/catalogue.jsonl", "data/*/clusters/*", "runs/*/model.safetensors"]
    damaged = [only(project, each) for each in [*patterns, "runs/*/*/embeddings.npy", "runs/*/*/queries.csv"]]
    for path in damaged:
        rot(path)
    only(project, "reports/*/report.html").unlink()
    output = project.run()
    assert set(re.findall(r"csi: (\S+) is damaged", output)) == {str(p.relative_to(project.folder)) for p in damaged}
    assert "decoded 0 tracks" in output and "Epoch" not in output
    assert outcome(project) == outcome(finished)


def test_a_changed_score_does_not_reach_the_table(finished, project):
    scores = only(project, "runs/*/*/scores.json")
    scores.write_text(re.sub(r'"map": [\d.]+', '"map": 0.123', scores.read_text()))
    assert "scores.json is damaged or was edited" in project.run()
    assert outcome(project) == outcome(finished)


def test_a_damaged_state_or_shard_is_refused_and_deleting_it_mends_the_run(finished, project):
    shards = sorted(project.folder.glob("results/features/mine/cqt-*/*.h5"))
    state = only(project, "runs/*/state.pt")
    for path in (state, shards[0]):
        rot(path)
    only(project, "runs/*/model.safetensors").unlink()
    left = {state, shards[0]}
    while left:
        [named] = set(re.findall(r"csi: (\S+) is damaged\. Delete it", project.run(fails=True)))
        left.remove(project.folder / named)
        (project.folder / named).unlink()
    shards[1].write_bytes(shards[1].read_bytes()[:999])
    assert f"{shards[1].name} is damaged; rebuilding it" in project.run()
    assert outcome(project) == outcome(finished)


def test_a_new_label_and_new_audio_of_the_same_size_give_what_a_fresh_project_does(finished, project, tmp_path):
    manifest = project.folder / "tracks.csv"
    manifest.write_text(manifest.read_text().replace("w00,songs/w00/v2", "w01,songs/w00/v2"))
    output = project.run()
    relabelled = outcome(project)
    assert "decoded 0 tracks" in output and "training starts again" in output
    assert relabelled[1] != outcome(finished)[1]

    song = project.folder / "songs/w02/v0.wav"
    assert song.stat().st_size == write_tune(song, 99, 0).stat().st_size
    shutil.rmtree(project.folder / ".snakemake")  # as `cp -r project/* elsewhere` loses it
    assert "decoded 1 tracks" in project.run()
    fresh = inputs_of(project, tmp_path / "fresh")
    fresh.run()
    assert outcome(project) == outcome(fresh) != relabelled


def test_a_changed_recipe_is_extracted_and_trained_on(finished, project):
    project.configure(features={"f0": "reference"})
    output = project.run()
    assert "decoded 12 tracks" in output and "Epoch 1/" in output
    assert project.table()[0]["run"] != finished.table()[0]["run"]
    assert list(project.folder.glob("results/features/mine/f0-reference-*/*.h5"))


def test_a_failed_run_does_not_pass_on_older_results_the_next_time(project):
    project.configure(features={"max_lost": 0})
    (project.folder / "songs/w00/v0.wav").unlink()
    assert "1 of 18 tracks cannot be used" in project.run(fails=True)
    assert "collect" in project.pending()


def test_moving_does_nothing_and_a_copy_without_times_decodes_and_trains_nothing(finished, project, tmp_path):
    moved = Project(project.folder.rename(tmp_path / "moved"), **CONFIG)
    assert "Nothing to be done" in moved.run()
    subprocess.run(["cp", "-r", moved.folder, tmp_path / "copy"], check=True)
    shutil.rmtree(moved.folder)
    copy = Project(tmp_path / "copy", **CONFIG)
    output = copy.run()
    assert "decoded 0 tracks" in output and "Epoch" not in output
    assert outcome(copy) == outcome(finished)


FILLING = """
mount -t tmpfs -o size=64m small disk && cp -r inputs/. disk && cd disk || exit 9
for room in $1; do
    mount -o remount,size=$(( $(du -sk --exclude results --exclude logs --exclude .snakemake | cut -f1) + room ))k .
    "$0" run --cores 1 > "../$room.out" 2>&1 && exit 8
done
mount -o remount,size=64m . && "$0" run --cores 2 && cp -r results ../after
"""
WITH_A_WARM_SERVER = """
import subprocess, sys
from projects import environment, warm_server

with warm_server() as warm:  # the tests' own does not see the disk
    subprocess.run(sys.argv[1:], env=environment() | warm, check=True)
"""


def test_a_disk_that_fills_stops_the_run_and_costs_no_score(finished, tmp_path):
    """The project lies on a small disk of its own, which fills in extraction, then later, and then has room."""
    private = ["unshare", "--user", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*private, "true"]).returncode:
        pytest.skip("there are no user namespaces in which to mount a small disk")
    inputs_of(finished, tmp_path / "inputs")
    (tmp_path / "disk").mkdir()
    after = Project(tmp_path / "after")

    def kilobytes(*paths):
        return int(subprocess.check_output(["du", "-skc", *paths], cwd=finished.folder).split()[-2])

    state = only(finished, "runs/*/state.pt")
    rooms = [kilobytes("results/features") // 2, kilobytes("results/features") + kilobytes(state) // 2]
    filling = ["bash", "-c", FILLING, Path(sys.executable).with_name("csi"), " ".join(map(str, rooms))]
    command = [*private, sys.executable, "-c", WITH_A_WARM_SERVER, *filling]
    subprocess.run(command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(ROOT / "tests")}, check=True)
    for room, rule in zip(rooms, ("extract", "train"), strict=True):
        output = (tmp_path / f"{room}.out").read_text()
        assert re.search("csi: .*its disk is full", output) and "csi failed unexpectedly" not in output, output
        assert re.findall(r"localrule (\w+):", output)[-1] == rule
    assert outcome(after) == outcome(finished)
