"""The package as users install it."""

import ast
import re
import subprocess
import sys
import sysconfig
import tomllib
import venv

import pytest
import yaml
from projects import ROOT, Project
from toys import tune_folder
from voices import TUNE, write_clip

CONDA_NAMES = {"pytorch": "torch", "matplotlib-base": "matplotlib", "pysoundfile": "soundfile", "soxr-python": "soxr"}
PIP_NAMES = {"faiss": "faiss-cpu", "parselmouth": "praat-parselmouth", "sklearn": "scikit-learn", "yaml": "pyyaml"}


def names(requirements):
    return {re.match(r"[\w-]+", each)[0].lower().replace("_", "-") for each in requirements}


def declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    return names(project["dependencies"] + project["optional-dependencies"]["encoders"])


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
    assert names(PIP_NAMES.get(library, library) for library in libraries) - declared() == set()


@pytest.mark.slow
def test_a_wheel_gives_a_table_in_an_empty_folder(tmp_path):
    """Its environment borrows the libraries of this one, whose link to the checkout it does not follow."""

    def call(*command, cwd=tmp_path):
        done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, env={"PATH": "/usr/bin:/bin"})
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    home, folder = tmp_path / "the venv", tmp_path / "project"
    venv.create(home)
    subprocess.run([sys.executable, "-m", "build", "--outdir", tmp_path, ROOT], check=True)  # by way of the sdist
    call(sys.executable, "-m", "pip", "--python", home / "bin/python", "install", "--no-deps", *tmp_path.glob("*.whl"))
    [libraries] = home.glob("lib/python*/site-packages")
    (libraries / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    assert call(home / "bin/python", "-c", "import csi; print(csi.__file__)").startswith(str(libraries))

    call(home / "bin/csi", "init", folder)
    call(home / "bin/csi", "run", "--dry-run", "--profile", "profiles/slurm", cwd=folder)
    tune_folder(folder / "songs", range(3))
    project = Project(folder, datasets={"mine": {"kind": "folder", "path": "songs"}}, test="mine", models="2dfm")
    call(home / "bin/python", "-m", "snakemake", "--cores", "all", cwd=folder)
    assert [(row["model"], row["tracks"]) for row in project.table()] == [("2dfm", "6")]
    assert call(home / "bin/csi", "transcribe", write_clip(folder / "a.wav")).count("\n") == 1 + len(TUNE)
