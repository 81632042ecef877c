"""A plain rerun mends whatever a kill, a failure, a copy or a bad disk left of the last run.

Snakemake alone would ask for `--unlock` and `--rerun-incomplete`, pass over a missing file while later ones exist,
miss every change to a job whose record is lost, and take a damaged file for a new one. It has no hook between
opening its records and choosing its jobs, so `take_charge` wraps that moment. Rerunning a job is cheap: audio, shards
and training states are side files.
"""

import sys
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from csi.planning.cluster.locking import FOLDER, claim_folder
from csi.settings import fingerprint
from csi.storage.atomic import file_digest, write_text


def _seal(output: str) -> Path:
    """Holds the digest of an output as its job left it."""
    return FOLDER / "seals" / fingerprint(str(output))


def _damaged(output: str) -> bool:
    if not _seal(output).exists() or _seal(output).read_bytes() == file_digest(Path(output)).encode():
        return False
    print(f"csi: {output} is damaged or was edited, so it is rebuilt.", file=sys.stderr)
    return True


def _redo(workflow: Any, doubtful: Callable[[str], bool]) -> None:
    """Add the jobs that Snakemake takes for done, but of which an output is doubtful."""
    dag = workflow.dag
    if outputs := [file for job in dag.jobs if not dag.needrun(job) for file in job.output if doubtful(file)]:
        dag.forcefiles.update(outputs)
        workflow.async_run(dag.update_needrun())


def take_charge(workflow: Any, stale_outputs: Callable[[], set[Path]]) -> None:
    """For Snakemake's main process. A dry run, a summary or a graph changes nothing, and takes no lock."""
    build_dag = workflow._build_dag

    def build_dag_safely() -> None:
        records, running = workflow.persistence, workflow.executor_plugin and not workflow.dryrun
        if running:
            try:
                claim_folder()
            except OSError as error:
                sys.exit(f"csi: Cannot write and lock {FOLDER.absolute()}: {error.strerror}. See docs/faults.md.")
        records.lock = nullcontext  # Snakemake's own outlives a killed run, and fails in a folder named with braces
        stale = stale_outputs()
        for path in stale if running else ():
            path.unlink(missing_ok=True)
        workflow.dag_settings.force_incomplete = True
        build_dag()
        _redo(workflow, lambda file: Path(file) in stale or not (Path(file).exists() and records.metadata(file)))
        if any(workflow.dag.needrun_jobs()):  # else nothing is read
            _redo(workflow, _damaged)

        record = records.finished

        async def seal_and_record(job: Any) -> None:
            for file in job.output:
                if Path(file).is_file():
                    write_text(_seal(file), file_digest(Path(file)))
            await record(job)

        if running:
            records.finished = seal_and_record

    workflow._build_dag = build_dag_safely


def hide_config_values(workflow: Any) -> None:
    """`--config` may hold passwords. Snakemake would log them, and pass them to cluster jobs that do not need them."""
    keys = tuple(f"{key}=" for key in workflow.config_settings.config)
    sys.argv[:] = [
        next((word[: word.index(key)] + f"{key}..." for key in keys if key in word), word) for word in sys.argv
    ]
    workflow.config_settings.config_args = []
