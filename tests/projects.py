"""A working directory in which tests run the real workflow and command line."""

import atexit
import csv
import functools
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

from csi.workers import ONE_THREAD

ROOT = Path(__file__).parents[1]
TINY = {"epochs": 2, "batch_size": 4, "crops": [8], "threads": 1}


def trainings(output):
    """The runs that Snakemake's output shows it training, once for each job."""
    return re.findall(r"(?m)^ +output: results/runs/([^/]+)/model\.safetensors,", output)


def environment():
    """The toy encoders are importable, and the virtual environment is not active."""
    return os.environ | {"PYTHONPATH": f"{ROOT}:{ROOT / 'tests'}", "PATH": os.defpath}


@functools.cache
def warm_server():
    """The variables that send Snakemake and its steps to `warm/server.py`, which ends with this process."""
    folder = tempfile.mkdtemp()
    with socket.create_server(f"{folder}/socket", family=socket.AF_UNIX) as listener:
        command = [sys.executable, ROOT / "tests/warm/server.py"]
        server = subprocess.Popen(command, stdin=listener, env=environment() | ONE_THREAD)

    @atexit.register
    def stop():
        server.kill()
        server.wait()
        shutil.rmtree(folder)

    return {"CSI_WARM_SOCKET": f"{folder}/socket", "PYTHONPATH": f"{environment()['PYTHONPATH']}:{ROOT}/tests/warm"}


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
        """Start `csi` as a user does, so that its processes can be signalled."""
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "env": environment()} | options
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
        """`csi run`, with Snakemake and its steps started warm."""
        return self.csi("run", "--cores", "2", *arguments, fails=fails, env=environment() | warm_server())

    def snakemake(self, *arguments):
        return self.csi("-m", "snakemake", *arguments, program="python", env=environment() | warm_server())

    def init(self):
        """Add what `csi init` writes, and keep this config."""
        (self.folder / "config.yaml").unlink()
        self.csi("init")
        self.configure()

    def pending(self, *arguments):
        """The rules that a run would start."""
        return set(re.findall(r"(?m)^(?:local)?rule (\w+):", self.run("--dry-run", *arguments))) - {"all"}

    def table(self, name="scores"):
        with (self.folder / "results" / "tables" / f"{name}.csv").open(encoding="utf-8") as file:
            return list(csv.DictReader(file))
