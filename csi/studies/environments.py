"""What a job runs in: its Python, its conda environment, and the config of the run that submitted it."""

import json
import os
import shlex
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from csi.settings import fingerprint, from_plain
from csi.studies.config import workflow_root
from csi.studies.jobs import Jobs
from csi.studies.locking import join_run
from csi.studies.plan import Plan
from csi.studies.resources import Sizer
from csi.studies.schema import CONFIG_VARIABLE, Config

PACKAGE = Path(__file__).parents[1]


def submitted_jobs() -> Jobs:
    """The plan as a cluster job inherits it, so that an edit to config.yaml cannot reach the jobs of a run in hand."""
    join_run()
    shared = json.loads(os.environ[CONFIG_VARIABLE])
    sys.path.append(shared["folder"])  # for a user's own encoder
    return Jobs(Plan(from_plain(Config, shared["config"])))


def package_alone() -> Path:
    """A folder from which Python imports this package and none of the libraries installed beside it."""
    if workflow_root() == PACKAGE.parent:
        return PACKAGE.parent
    folder = Path(".snakemake", "csi", fingerprint(PACKAGE)).absolute()
    if not (folder / "csi").exists():
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "csi").symlink_to(PACKAGE)
    return folder


def step_definition(workflow: Any) -> str:
    """The shell function `step`. It replaces its shell, so that a scheduler's signal meets nothing that dies of it.

    Its Python is the conda environment's if there is one, else Snakemake's own, whether or not that is on the PATH.
    """
    python = shlex.quote(sys.executable)
    if any(method.name == "CONDA" for method in workflow.deployment_settings.deployment_method):
        python = f'env PYTHONPATH={shlex.quote(str(package_alone()))} "$CONDA_PREFIX/bin/python" -s'
    return f'set -euo pipefail; step() {{ exec {python} -m csi.cli.step "$@"; }};'


def conda_file(workflow: Any, sizer: Sizer) -> Callable[[Any], str]:
    """CUDA takes gigabytes, so it is only for a job that asks for a GPU, on a cluster or a machine that has one."""
    on_slurm = "slurm_extra" in (workflow.resource_settings.default_resources or {})  # the executor is not yet known
    at_hand = on_slurm or shutil.which("nvidia-smi")
    return lambda wildcards: str(
        workflow_root() / "envs" / ("cuda.yaml" if at_hand and sizer(wildcards).gpu else "cpu.yaml")
    )
