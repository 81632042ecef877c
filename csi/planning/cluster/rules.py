"""A step of the plan as the directives of its Snakemake rule. A function that takes `wildcards` serves one job."""

import re
from functools import partial
from pathlib import Path
from typing import Any

from snakemake.io import directory, touch

from csi.planning.cluster.environments import conda_file, exiting_on_mistakes
from csi.planning.cluster.patch import narrow
from csi.planning.cluster.requests import Requests
from csi.planning.cluster.sparing import as_awaited, job_at
from csi.planning.jobs import is_planned
from csi.planning.jobs.estimates import Need
from csi.planning.jobs.job import Job, Step
from csi.planning.jobs.reports import results
from csi.planning.plan import Plan
from csi.planning.schema import PRIVATE, Config
from csi.settings import to_json


def call_of(job: Job, config: Config, threads: int, cards: int | None) -> str:
    """For `csi.cli.step`. Snakemake logs commands, so a private part of the config goes by its name."""
    arguments = job.arguments_with(threads)
    private = {key: config.name_of(value) for key, value in arguments.items() if isinstance(value, PRIVATE)}
    public = {key: value for key, value in arguments.items() if key not in private}
    placing = {"cards": cards, "workers_device": job.workers_device}
    return to_json(
        {"function": job.function, "arguments": public, "private": private, "outputs": job.outputs} | placing
    )


class Directives:
    def __init__(self, step: Step, plan: Plan, ask: Requests) -> None:
        self.step, self.plan = step, plan
        self.inputs = [lambda wildcards: self._job(wildcards).inputs]
        if not ask.workflow.remote_exec:  # a submitted job has waited already, and may now find other files lacking
            self.inputs.append(as_awaited(lambda wildcards: self._job(wildcards).awaited))
        *others, last = step.outputs(plan, *step.placeholders)
        self.outputs = [*others, touch(last) if step.makes_stamp else directory(last) if step.makes_folder else last]
        self.benchmark = Path("logs", "benchmarks", f"{step.job_name}.tsv")
        self.retries = 0 if step.is_download else None
        self.conda, self.threads = conda_file(ask.workflow, self._need), ask.threads(self._need)
        self.resources = ask.names if step.is_local else ask.resources(self._need)
        if step.is_download:
            self.resources = self.resources | {"downloads": 1}

    def _job(self, wildcards: Any) -> Job:
        return job_at(self.step, self.plan, *map(wildcards.get, self.step.wildcards))

    def _need(self, wildcards: Any) -> Need:
        return self._job(wildcards).need()

    def priority(self, wildcards: Any) -> float:
        return self._job(wildcards).priority

    def watched(self, wildcards: Any) -> list:
        with exiting_on_mistakes():
            return self._job(wildcards).watched()

    def call(self, wildcards: Any, threads: int, resources: Any) -> str:
        job = self._job(wildcards)
        return call_of(job, self.plan.config, threads or resources.card_threads, resources.get("cards"))


def complete(rule: Any, step: Step, plan: Plan) -> None:
    """With what no directive can say."""
    rule.docstring = step.describe.__doc__
    narrow(rule, partial(is_planned, plan))


def copied_names(plan: Plan) -> str:
    """As a wildcard's constraint, so that a user's own rule can make other files in the same folders."""
    return "|".join(re.escape(str(file.relative_to(plan.folder))) for file in results(plan))
