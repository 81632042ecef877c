"""All ten studies from recordings to tables, on tiny data and with a user's own encoder."""

import csv
import json

import numpy as np
import pytest
from projects import TINY, Project
from toys import tune_folder

pytestmark = pytest.mark.slow

SCORED = [*(f"discover-table{number}" for number in range(2, 8)), "controls", "probes"]
FULL = {"factors": ["f0", "timbre"], "tradeoff": True, "gadm": True, "distance": "euclidean", "mask_ratio": 0.01}
KDM = FULL | {"gadm": False}
# What each label promises of its run's DisCover settings; None is plain classification.
PROMISED = {
    **dict.fromkeys(["2DFM", "Tiny", "Untrained", "Masking and stretching"]),
    "Tiny-Dis": FULL | {"reading": "balanced"},
    "Tiny-Dis, given the work": FULL | {"given_work": True},
    "Batches and normalisation alone": FULL
    | {"factors": [], "mask_ratio": 0, "alignment_weight": 0, "transition_weight": 0},
    "w/o KDM": FULL | {"factors": []},
    "w/o GADM": KDM,
    "LayerNorm and transition loss": FULL | {"factors": [], "mask_ratio": 0, "alignment_weight": 0},
    **{name: FULL | {"factors": [], "distance": name.lower()} for name in ("Manhattan", "Euclidean", "Cosine")},
    **{f"{n:,} clusters": KDM | {"factors": ["timbre"], "clusters": n} for n in (100, 1000, 5000, 10000)},
    **{
        name + " with trade-off" * tradeoff: KDM | {"factors": sorted(name.lower().split(" & ")), "tradeoff": tradeoff}
        for name in ("F0", "Timbre", "Timbre & F0")
        for tradeoff in (False, True)
    },
}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("studies")
    works = {"main": range(8), "held": range(10, 17), "mine": range(20, 28)}
    for name, numbers in works.items():
        tune_folder(folder / name, numbers, versions=3, seconds=8)
    studies = [
        "discover-table1",
        *({"name": name, "encoders": ["toys:Tiny"]} for name in [*SCORED, "discover-figure5"]),
    ]
    datasets = {name: {"kind": "folder", "path": name} for name in works}
    config = {"train": "main", "test": ["held"], "collection": "mine", "training": TINY}
    project = Project(folder, datasets=datasets, studies=studies, **config)
    project.jobs = project.make()
    return project


def stored(project, *names):
    return json.loads(project.folder.joinpath("results/runs", *names).read_text())


def check_run(project, name, row):
    run, label = stored(project, name, "settings.json"), row["model"]
    assert run["encoder"] == row["encoder"] == ("2dfm" if label == "2DFM" else "toys:Tiny")
    assert run["objective"] == ("discover" if PROMISED[label] else "classification")
    assert all(run["objective_args"][key] == value for key, value in (PROMISED[label] or {}).items())
    assert run["training"]["augment"] == (label == "Masking and stretching")
    assert len(stored(project, name, "training.json")["history"]) == (0 if label in ("2DFM", "Untrained") else 2)
    if label in ("2DFM", "Untrained"):
        assert not row["train"]
    else:
        assert (run["train"], run["split"]) == (row["train"], row["split"])


@pytest.mark.parametrize(("study", "cells"), list(zip(SCORED, [6, 4, 8, 7, 4, 3, 8, 5], strict=True)))
def test_each_cell_comes_from_the_run_that_it_names(finished, study, cells):
    rows = finished.table(study)
    assert len(rows) == cells
    for row in rows:
        check_run(finished, row["runs"], row)
        if study == "discover-table6":
            assert not row["map"] and f"too few for {row['model'].split()[0]} timbre clusters" in row["reason"]
            continue
        holdout = "held.all" if row["test"] == "held" else f"mine.{row['split']}-test"
        scores = stored(finished, row["runs"], holdout, "scores.json")
        for key in ("map", "tracks", "coverage") if study == "probes" else ("map", "p10", "mr1", "tracks", "coverage"):
            assert float(row[key]) == pytest.approx(scores[key])
        if study == "probes":
            assert float(row["f0_r2"]) <= 1 and 0 <= float(row["timbre_accuracy"]) <= 1
        elif row["model"] not in ("2DFM", "Tiny"):
            check_run(finished, row["base_runs"], row | {"model": "Tiny", "train": row["train"] or "main"})
            base = stored(finished, row["base_runs"], holdout, "scores.json")
            assert float(row["gain"]) == pytest.approx(scores["map"] - base["map"])
        assert not row.get("published_map")


def test_the_statistics_the_figure_and_the_page(finished):
    sizes = {
        row["dataset"]: (row["obtained_tracks"], float(row["obtained_hours"]))
        for row in finished.table("discover-table1")
    }
    assert sizes == {
        name: (str(n), pytest.approx(n * 8 / 3600)) for name, n in {"main": 24, "mine": 24, "held": 21}.items()
    }
    with (finished.folder / "results/figures/discover-figure5.csv").open() as file:
        points = list(csv.DictReader(file))
    assert len(points) == 2 * 21 and np.isfinite([float(point["x"]) for point in points]).all()
    for point in points:
        check_run(finished, point["run"], point)
    page = (finished.folder / "results/report.html").read_text(encoding="utf-8")
    assert page.count('<h2 id="study-') == 10


def test_a_run_that_studies_share_is_trained_once(finished):
    named = [row["runs"] for study in SCORED for row in finished.table(study)]
    trained = [job.wildcards["run"] for job in finished.jobs if job.step == "train"]
    assert sorted(trained) == sorted(set(named))
    assert (len(named), len(trained)) == (45, 28)
    assert finished.make() == []
