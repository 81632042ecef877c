"""With `sparing`, the only code that reaches into Snakemake and its Slurm plugin. pyproject.toml bounds their versions.

Snakemake passes over a missing file while later ones exist, misses every change to a job whose record is lost, and
takes a damaged file for a new one. No public hook can add such jobs: a Snakefile is read before it is known which
files are wanted or whether the run is a dry one, and `onstart` comes after the jobs are chosen, if there are any.
Rerunning a job is cheap, since audio, shards and training states are side files.
"""

import os
import re
import sys
import threading
import typing
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import cache
from pathlib import Path
from typing import Any

from csi.planning.checksums import damaged

is_damaged = cache(damaged)  # a run chooses its jobs once


def is_real(workflow: Any) -> bool:
    """A dry run, a summary or a graph changes nothing, and takes no lock. It is known once jobs are to be chosen."""
    return bool(workflow.executor_plugin and not workflow.dryrun)


def around_choice(workflow: Any, context: Callable[[], AbstractContextManager]) -> None:
    """Have Snakemake choose its jobs within the context. One that is added later lies outside the earlier ones."""
    build_dag = workflow._build_dag

    def build_dag_within() -> None:
        with context():
            build_dag()

    workflow._build_dag = build_dag_within


def _redo(workflow: Any, doubtful: Callable[[Any], bool]) -> None:
    """Add the jobs that Snakemake takes for done, but of which an output is doubtful."""
    dag = workflow.dag
    if outputs := [file for job in dag.jobs if not dag.needrun(job) for file in job.output if doubtful(file)]:
        dag.forcefiles.update(outputs)
        workflow.async_run(dag.update_needrun())


def redo_doubtful_jobs(workflow: Any, stale_outputs: Callable[[], set[Path]]) -> None:
    @contextmanager
    def redoing() -> Iterator[None]:
        stale = stale_outputs()
        if is_real(workflow):
            for path in stale:
                path.unlink(missing_ok=True)
        else:  # a dry run ignores `nolock`, and its look at the locks fails in a folder named with braces
            workflow.persistence.lock = nullcontext
        yield
        recorded = workflow.persistence.metadata
        _redo(workflow, lambda file: Path(file) in stale or not (Path(file).exists() and recorded(file)))
        if any(workflow.dag.needrun_jobs()):  # else nothing is read
            _redo(workflow, lambda file: is_damaged(Path(file)))

    around_choice(workflow, redoing)


def around_run(
    workflow: Any, begin: Callable[[], None], show: Callable[[set[Path]], None], conclude: Callable[[], None]
) -> None:
    """`begin` before jobs are chosen. Unless the run is a dry one, `show` once they are, and again however it ends.

    That gets the outputs that are still to be made. `conclude` follows a real run in which no job failed.
    Snakemake's own handlers are skipped if there is nothing to do.
    """
    ending = ExitStack()

    def show_made() -> None:
        show({Path(file) for job in workflow.dag.needrun_jobs() for file in job.output})

    @contextmanager
    def starting() -> Iterator[None]:
        begin()
        yield
        if is_real(workflow):
            show_made()
            workflow.iocache.clear()  # or a file that was removed just now would pass for write-protected
            ending.callback(show_made)

    def execute_and_end(*arguments: Any, **options: Any) -> None:
        with ending:
            execute(*arguments, **options)
        if is_real(workflow):
            conclude()

    around_choice(workflow, starting)
    execute, workflow.execute = workflow.execute, execute_and_end


def narrow(rule: Any, allows: Callable[[Mapping[str, str]], bool]) -> None:
    """Have a rule make only the files whose wildcards are allowed. Any other is then a plain input, or missing.

    A constraint that listed all the runs would be compiled into every pattern, and read again for every job.
    """
    matches = rule.is_producer
    rule.is_producer = lambda file: matches(file) and allows(rule.get_wildcards(file))


def mend_scheduler() -> None:
    """Each time that Snakemake's scheduler wakes, it sets a timer to wake again. So after a thousand jobs it looks at
    all waiting ones a thousand times a second. It also hangs on a SIGTERM that comes while it holds its own lock.
    """
    from snakemake.scheduling.job_scheduler import JobScheduler

    is_set = threading.Lock()

    def wake(scheduler: Any) -> None:
        is_set.release()
        scheduler._open_jobs.release()

    def set_one_timer(scheduler: Any, delay: float) -> None:
        if is_set.acquire(blocking=False):
            threading.Timer(delay, wake, [scheduler]).start()

    def stop_later(scheduler: Any, *_: Any) -> None:
        threading.Thread(target=stop, args=[scheduler]).start()

    stop, patched = JobScheduler.exit_gracefully, typing.cast(Any, JobScheduler)
    patched._schedule_reevalutation, patched.exit_gracefully = set_one_timer, stop_later


def follow_slurm_jobs() -> None:
    """The Slurm plugin waits for ever for a job that its status command does not list, or lists as "CANCELLED by 7".

    `squeue` leaves out hidden partitions, and forgets a job `MinJobAge` after its end. The plugin takes an UNKNOWN job
    for ended, and Snakemake then judges it by its outputs.
    """
    import snakemake_executor_plugin_slurm as plugin

    os.environ["SQUEUE_ALL"] = "1"
    for narrowing in ("SQUEUE_ACCOUNT", "SQUEUE_PARTITION", "SQUEUE_QOS"):
        os.environ.pop(narrowing, None)
    query, listed = plugin.query_job_status, set[str]()

    async def query_every_job(command: str, logger: Any) -> tuple[dict[str, str] | None, float | None]:
        states, seconds = await query(command, logger)
        if states is None:  # no answer, which says nothing of any job
            return None, None
        listed.update(states)
        forgotten = dict.fromkeys(listed if command.startswith("squeue") else (), "UNKNOWN")
        return forgotten | {job: state.partition(" ")[0] for job, state in states.items()}, seconds

    plugin.query_job_status = query_every_job


def hide_config_values(workflow: Any) -> None:
    """`--config` may hold passwords. Snakemake would log them, and pass them to cluster jobs that do not need them."""
    for key in workflow.config_settings.config:
        sys.argv[:] = [re.sub(f"({re.escape(key)}=).*", r"\1...", word, flags=re.DOTALL) for word in sys.argv]
    workflow.config_settings.config_args = []
