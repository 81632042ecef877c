"""Snakemake and the runner that other tests use make the same files, so what those tests find holds for both."""

import numpy as np
import pytest
from projects import TINY, Project
from toys import tune_folder

pytestmark = pytest.mark.slow

TINY_DIS = {"name": "tiny", "encoder": "toys:Tiny", "objective": "discover"}
CONFIG = {
    "datasets": {"mine": {"kind": "folder", "path": "../songs"}},
    "train": "mine",
    "test": "mine:all",
    "models": ["2dfm", TINY_DIS, {"name": "theirs", "results": {"mine": "../theirs.npy"}, "kind": "distances"}],
    "training": TINY,
    "evaluation": {"query_seconds": [4]},
    "studies": ["discover-table1", {"name": "discover-figure5", "encoders": ["toys:Tiny"]}],
    "singing": {
        "datasets": {"voices": {"kind": "demo", "clips": 10}},
        "train": "voices",
        "models": ["compact"],
        "training": {"width": 0.25, "epochs": 1, "steps": 2, "batch_size": 2, "threads": 1},
    },
}
RECORDS_OF_TIME = {"tensorboard", "extracted", ".snakemake_timestamp"}


def files(project):
    results = project.folder / "results"
    names = (path.relative_to(results) for path in results.rglob("*") if path.is_file())
    return {str(name): (results / name).read_bytes() for name in names if RECORDS_OF_TIME.isdisjoint(name.parts)}


def test_snakemake_and_the_runner_write_the_same_files(tmp_path):
    tunes = tune_folder(tmp_path / "songs", range(8), versions=3, seconds=8)
    np.save(tmp_path / "theirs.npy", np.random.default_rng(0).uniform(size=[len(tunes)] * 2))
    project = Project(tmp_path / "project", **CONFIG)
    project.run()
    by_snakemake = files(project)
    assert project.pending() == set()

    project.folder.rename(tmp_path / "by-snakemake")  # some files name their project's folder
    project = Project(tmp_path / "project", **CONFIG)
    project.make()
    by_the_runner = files(project)
    assert by_the_runner.keys() == by_snakemake.keys()
    assert [name for name in by_snakemake if by_the_runner[name] != by_snakemake[name]] == []
