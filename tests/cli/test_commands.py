import json
import subprocess
import sys

import numpy as np
import pytest
from projects import Project
from toys import tune_folder

import csi


def test_score_takes_anyones_embeddings(tmp_path):
    (tmp_path / "m.csv").write_text("Work;note\n001;x\n1;y\n001;z\n1;w\n")
    np.save(tmp_path / "e.npy", [[1, 0], [10, 1], [3, 1], [0, 1]])
    project = Project(tmp_path)
    row = json.loads(project.csi("score", "e.npy", "m.csv", "--json"))
    assert (row["map"], row["mr1"]) == pytest.approx(((1 / 2 + 1 / 3 + 1 / 2 + 1 / 2) / 4, 2.25))
    assert project.csi("score", "e.npy", "m.csv").splitlines()[0].split(",") == list(row)
    assert csi.score(np.load(tmp_path / "e.npy"), tmp_path / "m.csv") == row


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["score", "e.npy", "m.csv"], "has 2 rows"),
        (["score", "m.csv", "m.csv"], "numpy.save"),
        (["score", "absent.npy", "m.csv"], "absent.npy does not exist"),
        (["embed", "m.csv", "-o", "m.npy"], "would be overwritten"),
        (["init", "."], "already exists"),
    ],
)
def test_a_mistake_is_one_line(tmp_path, arguments, message):
    (tmp_path / "m.csv").write_text("work,path\na,1.wav\na,2.wav\n")
    np.save(tmp_path / "e.npy", np.eye(3))
    [line] = Project(tmp_path).csi(*arguments, fails=True).splitlines()
    assert message in line


def test_init_writes_a_config_that_checks(tmp_path):
    project = Project(tmp_path)
    project.csi("init", "new")
    report = json.loads(project.csi("check", "-d", "new", "--json"))
    assert (report["datasets"][0]["dataset"], report["training"][0]["trainings"]) == ("demo", 2)
    assert {path.name for path in (tmp_path / "new").iterdir()} == {"config.yaml", "profiles"}


def test_check_finds_what_would_stop_the_run(tmp_path):
    (tmp_path / "m.csv").write_text("work,path\na,1.wav\nb,2.wav\n")
    datasets = {"m": {"kind": "manifest", "path": "m.csv"}}
    project = Project(tmp_path, datasets=datasets, test="m", models="2dfm", evaluation={"audit": "singr"})
    output = project.csi("check", fails=True)
    assert "no test set has a column singr" in output
    assert "2 of 2 files are missing" in output
    assert "another version" in output


def test_check_says_when_a_gap_cannot_be_measured(tmp_path):
    singing = {"datasets": {"voices": {"kind": "demo", "clips": 12}}, "test": "voices", "models": ["voice"]}
    assert "no F" not in Project(tmp_path, singing=singing).csi("check")
    assert "no F" in Project(tmp_path, singing=singing | {"compare": ["women", "men"]}).csi("check")


def test_the_python_functions(tmp_path):
    files = tune_folder(tmp_path, range(3), seconds=40)
    vectors = csi.embed(files[::-1], csi.load_model("2dfm"))
    np.testing.assert_array_equal(vectors[::-1], csi.embed(tmp_path, "2dfm"))
    assert csi.evaluate(tmp_path, "2dfm")["map"] == 1
    files[0].write_bytes(b"")
    with pytest.raises(csi.CsiError, match=r"v0\.wav"):
        csi.embed(files, "2dfm")


def test_help_and_planning_load_no_heavy_library():
    script = "import sys, csi.cli.main; assert 'numpy' not in sys.modules; import csi.studies.jobs; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], check=True, capture_output=True, text=True).stdout.split()
    assert not {"torch", "librosa", "av", "faiss", "yt_dlp", "music21", "matplotlib"}.intersection(loaded)
