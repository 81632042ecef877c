"""Runs a plan's jobs in this process, one at a time, for a test or a notebook. They write what Snakemake's do.

It skips the jobs that it has finished before. It keeps its own record of their settings, so where it and Snakemake take
turns in one folder, each repeats the other's jobs from their side files.
"""

import logging
import re
import shutil
from collections.abc import Iterator
from functools import lru_cache
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

from csi.errors import CsiError
from csi.planning import places
from csi.planning.calls import call, logged_to
from csi.planning.checksums import damaged, record_of
from csi.planning.cluster.locking import claim_folder, release_folder
from csi.planning.finished import made_after
from csi.planning.jobs import constraints, is_planned, steps
from csi.planning.jobs.bases import holds, record_basis, recorded_basis
from csi.planning.jobs.job import STEPS, Job, Step
from csi.planning.jobs.reports import copies, default_targets, show_results
from csi.planning.jobs.stale import stale_outputs
from csi.planning.meanings import claim
from csi.planning.plan import Plan, load_plan
from csi.settings import imported, stable_hash
from csi.storage.atomic import write_text
from csi.storage.migrations.projects import write_format
from csi.storage.migrations.secrets import mask_ledgers

log = logging.getLogger("csi")


def begin(plan: Plan) -> None:
    """Make the working directory this plan's. Every real run starts here, Snakemake's too."""
    claim_folder()
    write_format()
    trained_on = {run.train for run in (plan.runs | plan.contours).values() if run.train}
    claim(plan.config, plan.file, {*plan.needs, *trained_on})
    mask_ledgers(places.audio(plan.config, ""))


@lru_cache(1)
def _patterns(plan: Plan) -> dict[re.Pattern, Step]:
    """Of every step's outputs, as Snakemake reads them."""
    allowed = constraints(plan)

    def as_group(wildcard: re.Match) -> str:
        return f"(?P<{wildcard[1]}>{allowed.get(wildcard[1], '.+')})"

    outputs = {str(output): step for step in steps(plan) for output in step.outputs(plan, *step.placeholders)}
    return {re.compile(re.sub(r"\\{(\w+)\\}", as_group, re.escape(output))): step for output, step in outputs.items()}


def _maker(plan: Plan, file: Path) -> Job:
    for pattern, step in _patterns(plan).items():
        if (found := pattern.fullmatch(str(file))) and is_planned(plan, found.groupdict()):
            return step(plan, *map(found.group, step.wildcards))
    raise CsiError(f"{file} is no step, and no job of this config makes such a file.")


def _files_meant(plan: Plan, target: str | Path) -> list[Path]:
    if target in STEPS:
        return [job.outputs[0] for job in jobs_for(plan) if job.step == target]
    return [copies(plan).get(Path(target), Path(target))]


def jobs_for(plan: Plan, *targets: str | Path) -> Iterator[Job]:
    """The jobs that lead to these files or steps, or to all results. Each follows those that it depends on."""
    waiting = [file for each in targets for file in _files_meant(plan, each)] if targets else default_targets(plan)
    makers: dict[Path, Job] = {}
    while waiting:
        if (file := waiting.pop()) not in makers:
            job = _maker(plan, file)
            makers |= dict.fromkeys(job.outputs, job)
            waiting += [*job.inputs, *job.awaited]
    order = TopologicalSorter({job: [makers[file] for file in (*job.inputs, *job.awaited)] for job in makers.values()})
    order.prepare()
    ready: list[Job] = []
    while order.is_active():
        ready += order.get_ready()
        ready.remove(job := max(ready, key=lambda each: each.priority))
        order.done(job)
        yield job


def _is_finished(job: Job, watched: str) -> bool:
    if not all(made_after(output, job.inputs) and not damaged(output) for output in job.outputs):
        return False
    if job.basis and not holds(job, recorded_basis(job)):
        return False
    record = record_of(job.outputs[0], "watched")
    return record.exists() and record.read_text() == watched


def _remove_outputs(job: Job) -> None:
    for output in job.outputs:
        if output.is_dir():
            shutil.rmtree(output)
        output.unlink(missing_ok=True)


def run_job(job: Job, cores: int = 1) -> None:
    """Its inputs must be there. If it fails it leaves no output, and its log says why."""
    _remove_outputs(job)
    job.log.unlink(missing_ok=True)
    for path in (*job.outputs, job.log):
        path.parent.mkdir(parents=True, exist_ok=True)
    arguments = job.arguments_with(threads=min(cores, job.need().wanted_threads))
    with logged_to(job.log):
        try:
            call(imported(job.function), arguments, job.outputs, job.workers_device)
        except BaseException as error:
            _remove_outputs(job)
            if isinstance(error, CsiError):
                log.error("csi: %s", error)
            raise
    if STEPS[job.step].makes_stamp:
        job.outputs[0].touch()
    record_basis(job)


def _run_unfinished(plan: Plan, jobs: list[Job], cores: int) -> list[Job]:
    ran: list[Job] = []
    unmade, remade = {output for job in jobs for output in job.outputs}, set[Path]()
    try:
        for job in jobs:
            watched = stable_hash(job.watched(), job.inputs)
            if not (remade.isdisjoint(job.inputs) and _is_finished(job, watched)):
                run_job(job, cores)
                write_text(record_of(job.outputs[0], "watched"), watched)
                ran.append(job)
                remade.update(job.outputs)
            unmade.difference_update(job.outputs)
    finally:
        show_results(plan, unmade)
    return ran


def run_jobs(
    *targets: str | Path, configfile: Path | None = None, overrides: dict[str, Any] | None = None, cores: int = 1
) -> list[Job]:
    """Make the targets in the working directory, and return the jobs that ran. The first mistake raises a CsiError.

    A target is a file, or the name of a step for all its jobs. With none, it makes all that `csi run` does.
    """
    plan = load_plan(configfile, overrides)
    plan.aim_at(targets)
    try:
        begin(plan)
        for path in stale_outputs(plan):
            path.unlink(missing_ok=True)
        return _run_unfinished(plan, list(jobs_for(plan, *targets)), cores)
    finally:
        release_folder()
