"""A working directory in which tests run a config's jobs, the real workflow and the command line."""

import csv
import os
import re
import socket
import subprocess
import sys
import tempfile
from contextlib import chdir, contextmanager
from pathlib import Path

import yaml

from csi.planning.runner import run_jobs
from csi.workers import ONE_THREAD

ROOT = Path(__file__).parents[1]
WARM = ROOT / "tests/warm"
COLD = {"CSI_WARM_SOCKET": ""}  # for a test of how a program starts, or of one under limits or mounts of its own
TINY = {"epochs": 2, "batch_size": 4, "crops": [8], "threads": 1}


def trainings(output):
    """The runs that Snakemake's output shows it training, once for each job."""
    return re.findall(r"(?m)^ +output: results/runs/([^/]+)/model\.safetensors,", output)


def environment():
    """The toy encoders are importable, programs start warm, and the virtual environment is not active.

    Snakemake gives its full account, from which tests tell what ran.
    """
    return os.environ | {"PYTHONPATH": f"{ROOT}:{ROOT}/tests:{WARM}", "PATH": os.defpath, "CSI_FULL_LOG": "1"}


@contextmanager
def warm_server():
    """Start `warm/server.py`, and give the variables that send programs to it."""
    with tempfile.TemporaryDirectory() as folder:
        with socket.create_server(f"{folder}/socket", family=socket.AF_UNIX) as listener:
            command, given = [sys.executable, "-P", WARM / "server.py", str(listener.fileno())], [listener.fileno()]
            server = subprocess.Popen(command, stdin=subprocess.PIPE, pass_fds=given, env=os.environ | ONE_THREAD)
        with server:
            yield {"CSI_WARM_SOCKET": f"{folder}/socket"}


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

    def make(self, *targets):
        """Run the jobs in this process, and return those that ran. For a test of what they write."""
        with chdir(self.folder):
            return run_jobs(*targets)

    def logged(self):
        """By the last run of each job."""
        return "".join(log.read_text(encoding="utf-8") for log in sorted(self.folder.glob("logs/*/*.log")))

    def run(self, *arguments, fails=False):
        """Run them through Snakemake. For a test of what runs again, of a fault, or of what is printed."""
        return self.csi("run", "--cores", "2", *arguments, fails=fails)

    def snakemake(self, *arguments):
        return self.csi("-m", "snakemake", *arguments, program="python")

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
