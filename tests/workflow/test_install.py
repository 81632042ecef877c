"""The package as users install it."""

import ast
import json
import os
import re
import subprocess
import sys
import tomllib
import venv
from pathlib import Path

import pytest
import yaml
from guides import follow, with_a_small_demo
from projects import ROOT, WARM, Project
from toys import tune_folder
from voices import TUNE, write_clip

CONDA_NAMES = {"pytorch": "torch", "matplotlib-base": "matplotlib", "pysoundfile": "soundfile", "soxr-python": "soxr"}
JOB_EXTRAS = "encoders", "lyrics", "speech"
PIP_NAMES = {
    "PIL": "pillow",
    "faiss": "faiss-cpu",
    "parselmouth": "praat-parselmouth",
    "sklearn": "scikit-learn",
    "yaml": "pyyaml",
}


def names(requirements):
    return {re.match(r"[\w-]+", each)[0].lower().replace("_", "-") for each in requirements}


def declared(extras=JOB_EXTRAS):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    return names(
        project["dependencies"] + [each for extra in extras for each in project["optional-dependencies"][extra]]
    )


@pytest.mark.parametrize("file", ["cpu.yaml", "cuda.yaml"])
def test_a_conda_environment_holds_every_dependency_of_a_job(file):
    *from_conda, from_pip = yaml.safe_load((ROOT / "envs" / file).read_text())["dependencies"]
    held = {CONDA_NAMES.get(name, name) for name in names(from_conda + from_pip["pip"])} - {"python", "pip"}
    assert held == {name for name in declared() if not name.startswith("snakemake")}


def test_the_source_imports_only_declared_libraries():
    """A library that comes with another, or with the `dev` extra, would pass every other test."""
    imported = set()
    for path in (ROOT / "csi").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                imported.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module)
    libraries = {module.split(".")[0] for module in imported} - sys.stdlib_module_names - {"csi"}
    assert names(PIP_NAMES.get(library, library) for library in libraries) - declared((*JOB_EXTRAS, "blosc")) == set()


def call(*command, cwd=None, path="/usr/bin:/bin"):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, env={"PATH": path})
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """An environment with the wheel. It borrows the libraries of this one, but not its link to the checkout."""
    tmp_path = tmp_path_factory.mktemp("wheel")
    home = tmp_path / "the venv"
    venv.create(home)
    subprocess.run([sys.executable, "-m", "build", "--outdir", tmp_path, ROOT], check=True)  # by way of the sdist
    call(sys.executable, "-m", "pip", "--python", home / "bin/python", "install", "--no-deps", *tmp_path.glob("*.whl"))
    [libraries] = home.glob("lib/python*/site-packages")
    (libraries / "borrowed.pth").write_text(str(Path(yaml.__file__).parents[1]))
    assert call(home / "bin/python", "-c", "import csi; print(csi.__file__)", cwd=tmp_path).startswith(str(libraries))
    return home


@pytest.mark.slow
def test_the_manuals_worked_example(home, tmp_path):
    """Its files and commands are those in the manual. Only the demo is smaller, and the training shorter."""
    tune_folder(tmp_path / "covers", range(6))
    warm = {"PYTHONPATH": str(WARM), "CSI_WARM_SOCKET": os.environ["CSI_WARM_SOCKET"]}  # csi is still the wheel's
    folder, _ = follow("own-method", tmp_path, warm | {"PATH": f"{home}/bin:/usr/bin:/bin"}, with_a_small_demo)
    project = Project(folder, **yaml.safe_load((folder / "config.yaml").read_text()))
    models = ["cqtnet", "qmax", "mine (margin 0)", "mine (margin 0.1)", "mine (margin 0.3)", "theirs"]
    scores = {row["model"]: row for row in project.table()}
    assert list(scores) == models and len({row["queries"] for row in scores.values()}) == 1
    assert [name for name in models if not scores[name]["train"]] == ["qmax", "theirs"]
    trainings = [
        json.loads((folder / "results/runs" / scores[name]["run"] / "training.json").read_text())
        for name in models[2:5]
    ]
    small, middle, large = (training["history"][0]["task"] for training in trainings)
    assert small + 1 < middle < large - 1  # a margin adds about 16 times itself to an untrained model's loss
    assert len(project.table("differences")) == 15
    assert all(name in (folder / "results/report.html").read_text() for name in models)


@pytest.mark.slow
def test_the_guide_to_any_feature(home, tmp_path):
    """Exactly as it is written, with the real whisper-tiny."""
    cache = {"HF_HOME": os.environ.get("HF_HOME", str(Path.home() / ".cache/huggingface"))}
    environment = os.environ | cache | {"PYTHONPATH": str(WARM), "PATH": f"{home}/bin:/usr/bin:/bin"}
    folder, printed = follow("any-feature", tmp_path, environment)
    rows = Project(folder, **yaml.safe_load((folder / "config.yaml").read_text())).table()
    scores = {row["model"]: float(row["map"]) for row in rows}
    for head in ("mine", "whisper", "whisper-dis"):
        assert scores[head] > scores[f"{head.removesuffix('-dis')} untrained"] + 0.03, scores
    assert "tuned" in scores and printed.count("[1, 129, 384]") == 40

    def written():
        return {path: path.stat().st_mtime_ns for each in ("**/*.h5", "logs/extract/*") for path in folder.glob(each)}

    before = written()
    subprocess.run(["csi", "run"], cwd=folder, env=environment, check=True)
    assert written() == before


@pytest.mark.slow
def test_a_wheel_gives_a_table_in_an_empty_folder(home, tmp_path):
    """Every program starts cold here."""
    folder = tmp_path / "project"
    call(home / "bin/csi", "init", folder)
    call(home / "bin/csi", "run", "--dry-run", "--profile", "profiles/slurm", cwd=folder)
    tune_folder(folder / "songs", range(3))
    project = Project(folder, datasets={"mine": {"kind": "folder", "path": "songs"}}, test="mine", models="2dfm")
    call(home / "bin/python", "-m", "snakemake", "--cores", "all", cwd=folder)
    assert [(row["model"], row["tracks"]) for row in project.table()] == [("2dfm", "6")]
    assert call(home / "bin/csi", "transcribe", write_clip(folder / "a.wav")).count("\n") == 1 + len(TUNE)
