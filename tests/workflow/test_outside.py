"""Another system's results as a row of the tables."""

import numpy as np
import pytest
from projects import Project

import csi

pytestmark = pytest.mark.slow


def test_a_matrix_gets_the_row_and_the_paired_test_that_csi_score_gives(tmp_path):
    datasets = {"tunes": {"kind": "demo", "works": 6, "versions": 2, "seconds": 10}}
    project = Project(tmp_path, datasets=datasets, test=["tunes:all"], models=["2dfm"])
    project.make()
    [ours] = tmp_path.glob("results/runs/*/*/embeddings.npy")
    manifest = tmp_path / "results/data/tunes/manifest.csv"
    np.save(tmp_path / "theirs.npy", np.random.default_rng(0).uniform(size=[len(np.load(ours))] * 2))
    project.configure(models=["2dfm", {"name": "theirs", "results": {"tunes": "theirs.npy"}, "kind": "distances"}])
    project.make()
    found = csi.score(tmp_path / "theirs.npy", manifest, kind="distances", against=ours, against_kind="vectors")
    _, row = project.table()
    assert (row["model"], row["matching"], row["leaked_works"]) == ("theirs", "distances", "")
    for key in "map", "map_low", "map_high", "mr1", "nar":
        assert float(row[key]) == pytest.approx(found[key])
    [pair] = project.table("differences")
    for key in "against_map", "difference", "difference_low", "difference_high", "difference_p":
        assert float(pair[key]) == pytest.approx(found[key])
