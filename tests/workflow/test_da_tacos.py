import pytest
from projects import Project
from tacos import SUBSET, chords, write_tacos

SCORES = "results/tables/scores.csv"


@pytest.fixture
def project(tmp_path):
    """Its crema has other chords in every track, and one file is missing."""
    folder = write_tacos(tmp_path / "tacos", ["single_files"], features=lambda number: {"crema": chords(50 + number)})
    (folder / f"{SUBSET}_single_files/W_0/P_2.h5").unlink()
    datasets = {"tacos": {"kind": "da-tacos", "path": "tacos"}}
    return Project(tmp_path, datasets=datasets, test=["tacos"], models=["qmax"], features={"max_lost": 0.1})


def test_qmax_is_scored_on_it_whatever_matching_is_asked_for(project):
    project.configure(evaluation={"matching": "segments"})
    project.make(SCORES)
    assert "W_0/P_2.h5" in project.logged()
    [row] = project.table()
    assert (row["matching"], row["tracks"], row["queries"], float(row["map"])) == ("qmax", "10", "8", 1)
    assert row["collapsed"].lower() == "false"
    assert float(row["coverage"]) == pytest.approx(10 / 11, abs=1e-3)


@pytest.mark.slow
def test_another_feature_is_extracted_from_the_same_files_and_a_cqt_model_is_refused(project):
    project.configure(models=["qmax", "2dfm"], evaluation={"query_seconds": [10, 30]})
    project.make()
    assert min(float(row["map"]) for row in project.table()) > 0.9
    project.configure(datasets={"tacos": {"kind": "da-tacos", "path": "tacos", "feature": "crema"}})
    project.make(SCORES)
    assert max(float(row["map"]) for row in project.table()) < 0.7
    project.configure(models=["starter"])
    assert "has only chroma" in project.csi("check", fails=True)
