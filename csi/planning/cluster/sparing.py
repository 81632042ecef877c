"""Spares a finished job whose own tracks are as they were, however its catalogue has changed. See `bases`.

Snakemake repeats every job that follows one that runs, and decides so before any has run. Here the time of a
catalogue is ignored, and a finished job that follows a new one is put *on hold*: it stays among the jobs until that
catalogue is made, and is then dropped if its basis still holds. Like `patch`, this reaches into Snakemake.
"""

import os
import sys
from pathlib import Path
from typing import Any

from snakemake.io import _IOFile, flag

from csi.models.encoders import MODEL_FILE
from csi.planning.bases import LEFT_OUT, LIST_RULES, RULES, Basis, basis_of, record_basis, recorded_basis
from csi.planning.cluster.seals import damaged
from csi.planning.meanings import claim
from csi.planning.plan import Plan
from csi.planning.schema import ONLY_MODELS

BY_BASIS = "by_basis"


def by_basis(inputs: Any) -> Any:
    """Marks a rule's inputs. Snakemake's `ancient` would also hide the job while anything before it has to run."""
    return flag(inputs, BY_BASIS)


class Sparing:
    def __init__(self, workflow: Any, plan: Plan) -> None:
        self.workflow, self.dag, self.plan = workflow, workflow.dag, plan
        self.is_real = bool(workflow.executor_plugin and not workflow.dryrun)
        self.recorded: dict[Any, Basis | None] = {}
        self.on_hold: set[Any] = set()
        self.likely_spared: set[Any] = set()  # of those; they are not counted among the jobs to do
        self.ran: set[Any] = set()

    def _basis(self, job: Any) -> Basis | None:
        return basis_of(self.plan, job.rule.name, job.wildcards)

    def _holds(self, job: Any) -> bool:
        now, then = self._basis(job), self.recorded[job]
        return now is not None and then is not None and now <= then

    def _is_as_then(self, job: Any, file: Any) -> bool:
        """Snakemake's own test of an input: it is no newer than the outputs, or has the checksum that it had."""
        if Path(file).stat().st_mtime <= min(Path(each).stat().st_mtime for each in job.output):
            return True
        checksums, largest = self.workflow.persistence.input_checksums(job, file), self.dag.max_checksum_file_size
        return len(checksums) == 1 and self.workflow.async_run(file.is_same_checksum(checksums.pop(), largest))

    def _adopted(self, job: Any) -> Basis | None:
        """A job with no record, which is as new as its lists, was made from them as they are, and left nothing out."""
        now, read = self._basis(job), self.workflow.persistence.input(job.output[0]) or ()
        if now is None or not all(
            Path(file).exists() and self._is_as_then(job, file) for file in job.input if file in read
        ):
            return None
        then = {each for each in now if not each.startswith(LEFT_OUT)}
        if self.is_real:
            record_basis(Path(job.output[0]), then)
        return then

    def _has_own_cause(self, job: Any) -> bool:
        """Whether it must run whatever becomes of the jobs before it. Snakemake does not ask that of such a job."""
        persistence, dag = self.workflow.persistence, self.dag
        if job.rule in dag.forcerules or not dag.forcefiles.isdisjoint(job.output) or persistence.params_changed(job):
            return True
        if not all(persistence.metadata(file) and not damaged(Path(file)) for file in job.output):
            return True
        return not all(
            self._is_as_then(job, file) for file in job.input if BY_BASIS not in file.flags and Path(file).exists()
        )

    def choose(self) -> None:
        """Add the finished jobs whose basis has changed, or may yet."""
        dag = self.dag
        finished = {job for job in dag.jobs if job.rule.name in RULES and all(map(os.path.exists, job.output))}
        self.recorded = {job: recorded_basis(Path(job.output[0])) for job in finished}
        self.recorded |= {job: self._adopted(job) for job in finished if self.recorded[job] is None}
        # A list that cannot be read says nothing of them.
        changed = {job for job in finished if not self._holds(job) and self._basis(job) is not None}
        if not (doubted := finished.intersection(dag.bfs(dag.depending, *changed, *dag.needrun_jobs()))):
            return
        undecided = {job for job in doubted if not self._has_own_cause(job)}
        if changed:
            dag.forcefiles.update(file for job in changed for file in job.output)
            self.workflow.async_run(dag.update_needrun())
        self.on_hold = {job for job in undecided if dag.needrun(job) and any(map(dag.needrun, dag.dependencies[job]))}
        for level in dag.toposorted():
            self.likely_spared |= set(filter(self._is_likely_spared, level))
        if waiting := [job for job in self.likely_spared if job.rule.name == "train"]:
            kept = "are kept, unless their tracks turn out to have changed or to hold recordings of a test set"
            print(f"csi: {len(waiting)} finished models {kept}. They are then trained again.", file=sys.stderr)
        for job in filter(dag.needrun, undecided & changed):  # what the log gives as the reason
            dag.reason(job).forced = False
            dag.reason(job).updated_input.update(file for file in job.input if BY_BASIS in file.flags)

    def _brings_other_tracks(self, job: Any) -> bool:
        if job.rule.name == "inventory" and self.dag.needrun(job):
            return repr(job.params.audio) not in repr(self.workflow.persistence.params(job.output[0]))
        return job.rule.name == "manifest" and self.dag.needrun(job)

    def _is_likely_spared(self, job: Any) -> bool:
        """As it is if only the config's needs have grown. A dry run can do no more than guess so."""
        dag = self.dag
        if job not in self.on_hold or not self._holds(job):
            return False
        before = (each for each in dag.dependencies[job] if dag.needrun(each) and each.rule.name not in LIST_RULES)
        if not self.likely_spared.issuperset(before):
            return False
        lists = [each for each in dag.dependencies[job] if each.rule.name in ("collect", "notes")]
        return not any(map(self._brings_other_tracks, dag.bfs(dag.dependencies, *lists)))

    def _is_spared(self, job: Any) -> bool:
        if not self.is_real:
            return job in self.likely_spared
        follows = any(each in self.ran and each.rule.name not in LIST_RULES for each in self.dag.dependencies[job])
        return not follows and self._holds(job)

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
                if self.is_real and each.rule.name in RULES and (basis := self._basis(each)) is not None:
                    still_left_out = {item for item in self.recorded.get(each) or () if item.startswith(LEFT_OUT)}
                    record_basis(Path(each.output[0]), basis | still_left_out)
            self.settle()
            return result

        def stats_without_spared() -> Any:
            dag._needrun -= self.likely_spared
            try:
                return stats()
            finally:
                dag._needrun |= self.likely_spared

        dag.finish, dag.stats = finish_and_settle, stats_without_spared


def spare_finished_jobs(workflow: Any, plan: Plan) -> None:
    """Wrap the choice of jobs."""
    build_dag, is_newer = workflow._build_dag, _IOFile.is_newer

    async def is_newer_unless_by_basis(file: Any, time: float) -> bool:
        return BY_BASIS not in file.flags and await is_newer(file, time)

    def build_dag_and_spare() -> None:
        # Which leaks and clusters a job waits for depends on the config, and is no reason to repeat it.
        changed = workflow.persistence.input_changed
        workflow.persistence.input_changed = lambda job, **given: (
            () if job.rule.name in RULES else changed(job, **given)
        )
        targets = workflow.dag_settings.targets
        os.environ[ONLY_MODELS] = "1" if targets and all(Path(each).name == MODEL_FILE for each in targets) else ""
        build_dag()
        sparing = Sparing(workflow, plan)
        if sparing.is_real and plan.file:
            claim(plan.config, plan.file, {*plan.needs, *(run.train for run in plan.runs.values() if run.train)})
        sparing.choose()
        sparing.follow()

    workflow._build_dag, _IOFile.is_newer = build_dag_and_spare, is_newer_unless_by_basis
