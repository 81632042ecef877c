"""A working directory in which tests run the real workflow and command line."""

import csv
import os
import re
import subprocess
import sys
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[1]
TINY = {"epochs": 2, "batch_size": 4, "crops": [8], "threads": 1}


def trainings(output):
    """The runs that Snakemake's output shows it training, once for each job."""
    return re.findall(r"(?m)^ +output: results/runs/([^/]+)/model\.safetensors,", output)


class Project:
    def __init__(self, folder, **config):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.config = {}
        self.configure(**config)

    def configure(self, **changes):
        self.config |= changes
        (self.folder / "config.yaml").write_text(yaml.safe_dump(self.config, allow_unicode=True), encoding="utf-8")

    def start(self, *arguments, program="csi", **options):
        """Start `csi`, with the toy encoders importable and the virtual environment not active."""
        environment = os.environ | {"PYTHONPATH": f"{ROOT}:{ROOT / 'tests'}", "PATH": os.defpath}
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "env": environment} | options
        return subprocess.Popen(
            [Path(sys.executable).with_name(program), *map(str, arguments)], cwd=self.folder, **options
        )

    def csi(self, *arguments, fails=False, **options):
        with self.start(*arguments, **options) as process:
            output = process.communicate()[0]
        assert bool(process.returncode) == fails, output
        assert "csi failed unexpectedly" not in output, output
        return output

    def run(self, *arguments, fails=False):
        return self.csi("run", "--cores", "2", *arguments, fails=fails)

    def snakemake(self, *arguments, fails=False):
        return self.csi(*arguments, fails=fails, program="snakemake")

    def pending(self):
        """The rules that a run would start."""
        return set(re.findall(r"(?m)^(?:local)?rule (\w+):", self.run("--dry-run"))) - {"all", "everything"}

    def table(self, name="scores"):
        with (self.folder / "results" / "tables" / f"{name}.csv").open(encoding="utf-8") as file:
            return list(csv.DictReader(file))
