"""What a job is given: its Python, its conda environment, its arguments, and the config of the run that started it."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from csi.errors import CsiError
from csi.planning.cleaning import clean_project
from csi.planning.cluster.cards import offer_places
from csi.planning.cluster.locking import join_run
from csi.planning.cluster.patch import around_run, follow_slurm_jobs, hide_config_values, redo_doubtful_jobs
from csi.planning.cluster.resources import Sizer
from csi.planning.cluster.sparing import spare_finished_jobs
from csi.planning.config import workflow_root
from csi.planning.jobs import Jobs
from csi.planning.plan import Plan, config_file, load_plan
from csi.planning.schema import CONFIG_VARIABLE, Config
from csi.settings import from_plain, stable_hash, to_json

PACKAGE = Path(__file__).parents[2]


def on_slurm(workflow: Any) -> bool:
    """Told from the profile, since the executor is not yet known while the Snakefile is read."""
    return "slurm_extra" in (workflow.resource_settings.default_resources or {})


def share_cards(workflow: Any, plan: Plan) -> None:
    """With `--resources gpu=N` above the number of cards, several jobs share each."""
    devices = {run.training.device for runs in (plan.runs, plan.singing.runs) for run in runs.values()}
    given = workflow.global_resources.get("gpu")
    offer_places(given.value if given else None, devices)


def start(workflow: Any) -> Jobs:
    """Plan a Snakemake run from its config file, or exit with the mistake in it."""
    given = [Path(each) for each in workflow.config_settings.configfiles]
    usual = [each for each in (Path("config.yaml"), Path(workflow.basedir, "config.yaml")) if each.exists()]
    path = config_file(next(iter(given or usual), None))
    try:
        if len(given) > 1:
            raise CsiError("A config file stands alone. Give one, and put targets before --configfile.")
        jobs = Jobs(load_plan(path, dict(workflow.config_settings.config)))
    except CsiError as error:
        sys.exit(f"csi: {error}")
    os.environ[CONFIG_VARIABLE] = to_json({"config": jobs.config, "folder": path.absolute().parent, "file": path.name})
    if workflow.is_main_process:
        hide_config_values(workflow)
        redo_doubtful_jobs(workflow, jobs.stale_stamps)
        spare_finished_jobs(workflow, jobs.plan)
        around_run(workflow, lambda _: clean_project(jobs.config))
        follow_slurm_jobs()
        if not on_slurm(workflow):
            share_cards(workflow, jobs.plan)
    return jobs


def submitted_jobs() -> Jobs:
    """The plan as a cluster job inherits it, so that an edit to config.yaml cannot reach the jobs of a run in hand."""
    join_run()
    shared = json.loads(os.environ[CONFIG_VARIABLE])
    sys.path.append(shared["folder"])  # for a user's own encoder
    return Jobs(Plan(from_plain(Config, shared["config"]), Path(shared["folder"], shared["file"])))


def package_alone() -> Path:
    """A folder from which Python imports this package and none of the libraries installed beside it."""
    if workflow_root() == PACKAGE.parent:
        return PACKAGE.parent
    folder = Path(".snakemake", "csi", stable_hash(PACKAGE)).absolute()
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


def arguments(function: Callable[[Any], dict[str, Any]] | None = None) -> Callable[..., str]:
    """A param with a step's arguments as JSON. Snakemake does not compare params that are made from `input`."""

    def as_json(wildcards: Any, input: Any, output: Any, threads: int, resources: Any) -> str:
        files = {name: value for name, value in (*input.items(), *output.items()) if value}
        own = function(wildcards) if function else {}
        given = {"threads": threads or resources.card_threads, "cards": resources.get("cards")}
        return to_json(files | given | {"to_seal": list(output)} | own)

    return as_json


def fetch_for_singing(jobs: Jobs) -> None:
    """On the login node before the first job, since a compute node may have no network.

    It is no rule, because a new input would repeat finished trainings. If it fails, the job that needs it tries again.
    """
    for step, given in jobs.singing.fetches():
        subprocess.run([sys.executable, "-m", "csi.cli.step", step, to_json(given)], check=False)


def conda_file(workflow: Any, sizer: Sizer) -> Callable[[Any], str]:
    """CUDA takes gigabytes, so it is only for a job that asks for a GPU, on a cluster or a machine that has one."""
    at_hand = on_slurm(workflow) or shutil.which("nvidia-smi")
    return lambda wildcards: str(
        workflow_root() / "envs" / ("cuda.yaml" if at_hand and sizer(wildcards).gpu else "cpu.yaml")
    )
