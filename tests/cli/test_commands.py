import json
import subprocess
import sys

import numpy as np
import pytest
import torch
from projects import ROOT, Project
from toys import tune_folder

import csi
from csi.metrics.collapse import COLLAPSED_ABOVE, typical_cosine


def score(folder, *options):
    """The standard output and standard error of `csi score`."""
    with Project(folder).start("score", "e.npy", "m.csv", *options, stderr=subprocess.PIPE) as process:
        streams = process.communicate()
    assert process.returncode == 0, streams
    return streams


def test_score_takes_anyones_embeddings(tmp_path):
    (tmp_path / "m.csv").write_text("Work;note\n001;x\n1;y\n001;z\n1;w\n")
    np.save(tmp_path / "e.npy", [[1, 0], [10, 1], [3, 1], [0, 1]])
    row = json.loads(score(tmp_path, "--json")[0])
    assert (row["map"], row["mr1"]) == pytest.approx(((1 / 2 + 1 / 3 + 1 / 2 + 1 / 2) / 4, 2.25))
    assert row["chance"] == pytest.approx((1 + 1 / 2 + 1 / 3) / 3)
    assert ",nar,chance,collapsed," in ",".join(row) == score(tmp_path)[0].splitlines()[0]
    assert csi.score(np.load(tmp_path / "e.npy"), tmp_path / "m.csv") == row


@pytest.mark.parametrize(
    ("vectors", "warnings"),
    [
        (np.repeat(np.eye(10), 2, axis=0), []),
        (np.random.default_rng(0).normal(size=(20, 8)), ["Does not beat chance"]),
        (np.ones((20, 8)), ["Collapsed", "Does not beat chance"]),
    ],
)
def test_score_warns_of_a_failure(tmp_path, vectors, warnings):
    (tmp_path / "m.csv").write_text("work\n" + "".join(f"{row // 2}\n" for row in range(20)))
    np.save(tmp_path / "e.npy", vectors)
    output, errors = score(tmp_path, "--json")
    row = json.loads(output)
    assert (row["collapsed"], row["beats_chance"]) == ("Collapsed" in warnings, not warnings)
    assert [line.partition(":")[0] for line in errors.splitlines()] == warnings


def test_score_loads_no_heavy_library(tmp_path):
    (tmp_path / "m.csv").write_text("work\na\na\nb\nb\n")
    script = "import sys, numpy, csi.cli.commands; csi.score(numpy.eye(4), 'm.csv'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).split()
    assert not {"torch", "matplotlib"}.intersection(loaded)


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
    assert {each["dataset"] for each in report["datasets"]} == {"demo", "other-tunes"}
    assert report["training"][0]["trainings"] == 1
    assert {path.name for path in (tmp_path / "new").iterdir()} == {"config.yaml", "Snakefile", "profiles"}
    assert str(ROOT) not in (tmp_path / "new/Snakefile").read_text()


def test_init_keeps_a_snakefile_that_is_there(tmp_path):
    (tmp_path / "new").mkdir()
    (tmp_path / "new/Snakefile").write_text("mine")
    assert "Kept new/Snakefile" in Project(tmp_path).csi("init", "new")
    assert (tmp_path / "new/Snakefile").read_text() == "mine"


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
    row = csi.evaluate(tmp_path, "2dfm")
    assert (row["map"], row["collapsed"]) == (1, False)
    assert 1 - typical_cosine(vectors) > 10 * (1 - COLLAPSED_ABOVE)  # 2DFM's high cosines are far from a collapse
    files[0].write_bytes(b"")
    with pytest.raises(csi.CsiError, match=r"v0\.wav"):
        csi.embed(files, "2dfm")


def test_tracks_that_are_embedded_side_by_side_keep_their_vectors_and_order(tmp_path, request):
    files, model = tune_folder(tmp_path, range(3)), csi.load_model("starter")
    torch.set_num_threads(1)
    in_turn = csi.embed(files, model)
    torch.set_num_threads(2)
    request.addfinalizer(lambda: torch.set_num_threads(1))
    np.testing.assert_allclose(csi.embed(files, model), in_turn, atol=1e-5)


def test_help_and_planning_load_no_heavy_library():
    script = (
        "import sys, csi.cli.main; assert 'numpy' not in sys.modules; import csi.planning.jobs; print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", script], check=True, capture_output=True, text=True).stdout.split()
    assert not {"torch", "librosa", "av", "faiss", "yt_dlp", "music21", "matplotlib"}.intersection(loaded)
