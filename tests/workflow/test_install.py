"""The package as users install it."""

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


def names(requirements):
    return {re.match(r"[\w-]+", each)[0] for each in requirements}


@pytest.mark.parametrize("file", ["cpu.yaml", "cuda.yaml"])
def test_a_conda_environment_holds_every_dependency_of_a_job(file):
    *from_conda, from_pip = yaml.safe_load((ROOT / "envs" / file).read_text())["dependencies"]
    held = {CONDA_NAMES.get(name, name) for name in names(from_conda + from_pip["pip"])} - {"python", "pip"}
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    wanted = names(project["dependencies"] + project["optional-dependencies"]["encoders"])
    assert held == {name for name in wanted if not name.startswith("snakemake")}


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
    call(home / "bin/csi", "run", cwd=folder)
    assert [(row["model"], row["tracks"]) for row in project.table()] == [("2dfm", "6")]
    assert call(home / "bin/csi", "transcribe", write_clip(folder / "a.wav")).count("\n") == 1 + len(TUNE)
