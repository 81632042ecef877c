"""Starting Snakemake on a plan, and what its jobs are given: their Python, their conda environment, and that plan."""

import json
import os
import shlex
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from csi.errors import CsiError
from csi.planning.cluster import patch
from csi.planning.cluster.cards import offer_places
from csi.planning.cluster.locking import join_run
from csi.planning.cluster.narration import conclude, narrate
from csi.planning.cluster.requests import Sizer
from csi.planning.cluster.sparing import spare_finished_jobs
from csi.planning.config import workflow_root
from csi.planning.jobs.reports import show_results
from csi.planning.jobs.stale import stale_outputs
from csi.planning.plan import Plan, load_plan
from csi.planning.runner import begin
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


@contextmanager
def exiting_on_mistakes() -> Iterator[None]:
    """Snakemake would show a traceback."""
    try:
        yield
    except CsiError as error:
        sys.exit(f"csi: {error}")


def start(workflow: Any) -> Plan:
    """Plan a Snakemake run from its config file, or exit with the mistake in it."""
    given = [Path(each) for each in workflow.config_settings.configfiles]
    usual = [each for each in (Path("config.yaml"), Path(workflow.basedir, "config.yaml")) if each.exists()]
    with exiting_on_mistakes():
        if len(given) > 1:
            raise CsiError("A config file stands alone. Give one, and put targets before --configfile.")
        plan = load_plan(next(iter(given or usual), None), dict(workflow.config_settings.config))
    if workflow.is_main_process:
        patch.hide_config_values(workflow)
        patch.redo_doubtful_jobs(workflow, partial(stale_outputs, plan))
        spare_finished_jobs(workflow, plan)
        patch.around_run(
            workflow, partial(_set_out, workflow, plan), partial(show_results, plan), partial(conclude, workflow)
        )
        patch.mend_scheduler()
        patch.follow_slurm_jobs()
        if not on_slurm(workflow):
            share_cards(workflow, plan)
    return plan


def _set_out(workflow: Any, plan: Plan) -> None:
    """Once the targets are known, and whether the run is a dry one."""
    plan.aim_at(workflow.dag_settings.targets)
    if workflow.dryrun or not on_slurm(workflow):  # there, Snakemake's account has each job's number and request
        narrate(workflow)
    if patch.is_real(workflow):
        with exiting_on_mistakes():
            begin(plan)
        file = {"folder": plan.file.absolute().parent, "file": plan.file.name}
        os.environ[CONFIG_VARIABLE] = to_json(file | {"config": plan.config, "must_score": plan.must_score})
    elif workflow.dryrun and not os.access(".snakemake", os.W_OK):
        cause = f"Even a dry run has to write in {Path.cwd()}, which is read-only"
        sys.exit(f"csi: {cause}. Use a copy, or `csi check` and `csi status`.")


def submitted_plan() -> Plan:
    """The plan as a cluster job inherits it, so that an edit to config.yaml cannot reach the jobs of a run in hand."""
    join_run()
    shared = json.loads(os.environ[CONFIG_VARIABLE])
    sys.path.append(shared["folder"])  # for a user's own encoder
    plan = Plan(from_plain(Config, shared["config"]), Path(shared["folder"], shared["file"]))
    plan.must_score = shared["must_score"]
    return plan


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


def conda_file(workflow: Any, sizer: Sizer) -> Callable[[Any], str]:
    """CUDA takes gigabytes, so it is only for a job that asks for a GPU, on a cluster or a machine that has one."""
    at_hand = on_slurm(workflow) or shutil.which("nvidia-smi")
    return lambda wildcards: str(
        workflow_root() / "envs" / ("cuda.yaml" if at_hand and sizer(wildcards).gpu else "cpu.yaml")
    )
