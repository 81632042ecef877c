"""Singing through the real workflow."""

import csv
import shutil

import numpy as np
import pytest
from projects import Project

import csi

pytestmark = pytest.mark.slow

STUDIES = ["ncal-table1", "ncal-table2", "ncal-table3", "ncal-figures"]


def test_the_studies_on_synthetic_voices(tmp_path):
    models = ["compact", {"name": "fair <b>", "encoder": "compact", "method": "ncal2", "lambda": [0.1, 0.2]}]
    training = {"width": 0.5, "epochs": 1, "steps": 50, "batch_size": 4, "threads": 1}
    singing = {"datasets": {"voices": {"kind": "demo", "clips": 24}}, "train": "voices", "training": training}
    project = Project(tmp_path, singing=singing | {"models": models}, studies=STUDIES)
    assert "voices (synthetic)" in project.csi("check")
    project.run()
    for row in project.table("ncal-table3"):
        if not row["reason"]:
            with (tmp_path / "results/runs" / row["run"] / "voices.test.csv").open() as file:
                clips = list(csv.DictReader(file))
            high, low = (np.mean([float(c[row["metric"]]) for c in clips if c["group"] == g]) for g in ("high", "low"))
            assert (float(row["high"]), float(row["fairness"])) == pytest.approx((high, low - high))
            assert f"-{row['method']}." in row["run"] and float(row["utility"]) > 10
    assert len(project.table("singing")) == 3 * 3 and {row["synthetic"] for row in project.table("singing")} == {"True"}
    page = (tmp_path / "results/report.html").read_text(encoding="utf-8")
    assert page.count('<h2 id="study-') == 4 and "fair &lt;b&gt;" in page and "Validation COnPOff" in page
    assert project.pending() == set() and project.csi("status").count(" ready ") == 3
    shutil.rmtree(tmp_path / "results/features")
    assert "singing_prepare" in project.pending()


def test_ssvd_with_a_third_of_the_usual_training(tmp_path, real_data):
    models = ["voice", {"encoder": "compact", "training": {"epochs": 3, "threads": 1}}]
    datasets = {"ssvd": {"kind": "ssvd", "path": str(real_data / "ssvd")}}
    project = Project(tmp_path, singing={"datasets": datasets, "train": "ssvd", "models": models})
    assert "1311.txt, line 1: nobody sings MIDI pitch 119.26" in project.run()
    shipped, trained = (row for row in project.table("singing") if row["metric"] == "COnPOff")
    assert shipped["clips"] == trained["clips"] == "126"
    assert float(shipped["utility"]) >= 50 and float(trained["utility"]) >= 65


def test_an_audit_of_the_saved_notes_gives_the_workflows_table(tmp_path):
    singing = {"datasets": {"voices": {"kind": "demo", "clips": 10}}, "test": "voices:all", "models": ["voice"]}
    project = Project(tmp_path, singing=singing)
    project.run()
    table = project.table("singing")
    notes = tmp_path / "results/runs" / table[0]["run"] / "notes/voices.all"
    audited = csi.audit(notes / "estimates", notes / "references", groups=notes / "groups.json")
    assert audited[0]["clips"] == 10 and audited[0]["fairness_low"] < audited[0]["fairness_high"]
    for row, expected in zip(audited, table, strict=True):
        for key, value in row.items():
            assert value == (expected[key] if isinstance(value, str) else pytest.approx(float(expected[key]))), key
    assert project.pending() == set()
    shutil.rmtree(notes.parent)  # as in a project from before notes were saved
    assert project.pending() & {"singing_prepare", "singing_train", "singing_score"} == {"singing_score"}
