"""Spares a finished job whose own tracks are as they were, however its catalogue has changed. See `Job`.

Snakemake repeats every job that follows one that runs, and decides so before any has run. Here the time of an
awaited file is ignored, and a finished job that follows a new one is put *on hold*: it stays among the jobs until that
file is made, and is then dropped if its basis still holds. Like `patch`, this reaches into Snakemake.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from snakemake.io import _IOFile, flag

from csi.planning.cluster.patch import around_choice, is_damaged, is_real
from csi.planning.jobs.bases import holds, present_basis, record_basis, recorded_basis
from csi.planning.jobs.job import STEPS, Basis, Job, Step
from csi.planning.plan import Plan

AWAITED = "awaited"


def as_awaited(inputs: Any) -> Any:
    """Marks a rule's inputs. Snakemake's `ancient` would also hide the job while anything before it has to run."""
    return flag(inputs, AWAITED)


@cache
def job_at(step: Step, plan: Plan, *values: str) -> Job:
    """Snakemake asks for each of a job's parts on its own."""
    return step(plan, *values)


def _planned(plan: Plan, job: Any) -> Job | None:
    """None for a job of a user's own rule."""
    step = STEPS.get(job.rule.name)
    return job_at(step, plan, *map(job.wildcards_dict.get, step.wildcards)) if step else None


class Sparing:
    """Here a `job` is Snakemake's."""

    def __init__(self, workflow: Any, plan: Plan) -> None:
        self.workflow, self.dag, self.is_real = workflow, workflow.dag, is_real(workflow)
        self.planned = {job: own for job in self.dag.jobs if (own := _planned(plan, job)) and own.basis}
        self.recorded: dict[Any, Basis | None] = {}
        self.on_hold: set[Any] = set()
        self.likely_spared: set[Any] = set()  # of those; they are not counted among the jobs to do
        self.ran: set[Any] = set()

    def _holds(self, job: Any) -> bool | None:
        return holds(self.planned[job], self.recorded[job])

    def _suppliers(self, job: Any) -> set[Any]:
        """The jobs that make its inputs, as against the files that it only waits for."""
        inputs = {file for file in job.input if AWAITED not in file.flags}
        return {each for each, files in self.dag.dependencies[job].items() if not inputs.isdisjoint(files)}

    def _is_as_then(self, job: Any, file: Any) -> bool:
        """Snakemake's own test of an input: it is no newer than the outputs, or has the checksum that it had."""
        if Path(file).stat().st_mtime <= min(Path(each).stat().st_mtime for each in job.output):
            return True
        checksums, largest = self.workflow.persistence.input_checksums(job, file), self.dag.max_checksum_file_size
        return len(checksums) == 1 and self.workflow.async_run(file.is_same_checksum(checksums.pop(), largest))

    def _made_from(self, job: Any) -> Basis | None:
        """A job whose record is lost, and which is as new as its lists, was made from them as they are."""
        planned = self.planned[job]
        if (recorded := recorded_basis(planned)) is not None:
            return recorded
        read = self.workflow.persistence.input(job.output[0]) or ()
        if not all(Path(file).exists() and self._is_as_then(job, file) for file in job.input if file in read):
            return None
        if self.is_real:
            record_basis(planned)
        return present_basis(planned)

    def _has_own_cause(self, job: Any) -> bool:
        """Whether it must run whatever becomes of the jobs before it. Snakemake does not ask that of such a job."""
        persistence, dag = self.workflow.persistence, self.dag
        if job.rule in dag.forcerules or not dag.forcefiles.isdisjoint(job.output) or persistence.params_changed(job):
            return True
        if not all(persistence.metadata(file) and not is_damaged(Path(file)) for file in job.output):
            return True
        return not all(
            self._is_as_then(job, file) for file in job.input if AWAITED not in file.flags and Path(file).exists()
        )

    def choose(self) -> None:
        """Add the finished jobs whose basis has changed, or may yet."""
        dag = self.dag
        finished = {job for job in self.planned if all(map(os.path.exists, job.output))}
        self.recorded = {job: self._made_from(job) for job in finished}
        changed = {job for job in finished if self._holds(job) is False}
        if not (doubted := finished.intersection(dag.bfs(dag.depending, *changed, *dag.needrun_jobs()))):
            return
        undecided = {job for job in doubted if not self._has_own_cause(job)}
        if changed:
            dag.forcefiles.update(file for job in changed for file in job.output)
            self.workflow.async_run(dag.update_needrun())
        self.on_hold = {job for job in undecided if dag.needrun(job) and any(map(dag.needrun, dag.dependencies[job]))}
        for level in dag.toposorted():
            self.likely_spared |= set(filter(self._is_likely_spared, level))
        if waiting := [job for job in self.likely_spared if job.rule.name in ("train", "singing_train")]:
            kept = "are kept, unless their tracks turn out to have changed or to hold recordings of a test set"
            print(f"csi: {len(waiting)} finished models {kept}. They are then trained again.", file=sys.stderr)
        for job in filter(dag.needrun, undecided & changed):  # what the log gives as the reason
            dag.reason(job).forced = False
            dag.reason(job).updated_input.update(file for file in job.input if AWAITED in file.flags)

    def _brings_other_tracks(self, job: Any) -> bool:
        """The last that these two steps watch is the state of the audio."""
        if job.rule.name in ("inventory", "singing_prepare") and self.dag.needrun(job):
            return repr(job.params.watched[-1]) not in (self.workflow.persistence.params(job.output[0]) or ())
        return job.rule.name == "manifest" and self.dag.needrun(job)

    def _is_likely_spared(self, job: Any) -> bool:
        """As it is if only the config's needs have grown. A dry run can do no more than guess so."""
        dag = self.dag
        if job not in self.on_hold or not self._holds(job):
            return False
        if not self.likely_spared.issuperset(filter(dag.needrun, self._suppliers(job))):
            return False
        lists = [each for each in dag.dependencies[job] if each.rule.name in ("collect", "notes", "singing_prepare")]
        return not any(map(self._brings_other_tracks, dag.bfs(dag.dependencies, *lists)))

    def _is_spared(self, job: Any) -> bool:
        if not self.is_real:
            return job in self.likely_spared
        return self.ran.isdisjoint(self._suppliers(job)) and bool(self._holds(job))

    def settle(self) -> None:
        """Drop each job on hold that has come to its turn and need not run."""
        dag = self.dag
        while ready := self.on_hold.intersection(dag.ready_jobs):
            for job in ready:
                self.on_hold.remove(job)
                is_spared = self._is_spared(job)
                dag._len += (job in self.likely_spared) - is_spared
                self.likely_spared.discard(job)
                if is_spared:
                    dag._needrun.remove(job)
                    dag._ready_jobs.remove(job)
                    waiting = [each for each in dag.depending[job] if dag.needrun(each) and not dag.in_until(job)]
                    for each in waiting:
                        dag._n_until_ready[each] -= 1
                    dag.update_ready(waiting)

    def follow(self) -> None:
        dag = self.dag
        finish, stats = dag.finish, dag.stats
        dag._len -= len(self.likely_spared)

        async def finish_and_settle(job: Any, **options: Any) -> Any:
            result = await finish(job, **options)
            for each in job if job.is_group() else [job]:
                self.ran.add(each)
                if self.is_real and each in self.planned:
                    record_basis(self.planned[each])
            self.settle()
            return result

        def stats_without_spared() -> Any:
            dag._needrun -= self.likely_spared
            try:
                return stats()
            finally:
                dag._needrun |= self.likely_spared

        dag.finish, dag.stats = finish_and_settle, stats_without_spared


def _compare_as_planned(records: Any, plan: Plan) -> None:
    """Of what Snakemake records of a job, only what it has `watched` counts, and its inputs unless it has a basis."""
    params, code_changed, input_changed = records._params, records.code_changed, records.input_changed

    def unless_it_has_a_basis(job: Any, **given: Any) -> Any:
        return () if (own := _planned(plan, job)) and own.basis else input_changed(job, **given)

    records._params = lambda job: sorted(map(repr, job.params.watched)) if job.rule.name in STEPS else params(job)
    records.code_changed = lambda job, **given: () if job.rule.name in STEPS else code_changed(job, **given)
    records.input_changed = unless_it_has_a_basis


def spare_finished_jobs(workflow: Any, plan: Plan) -> None:
    is_newer = _IOFile.is_newer

    async def is_newer_unless_awaited(file: Any, time: float) -> bool:
        return AWAITED not in file.flags and await is_newer(file, time)

    @contextmanager
    def sparing_some() -> Iterator[None]:
        _compare_as_planned(workflow.persistence, plan)
        yield
        sparing = Sparing(workflow, plan)
        sparing.choose()
        sparing.follow()

    _IOFile.is_newer = is_newer_unless_awaited
    around_choice(workflow, sparing_some)
