"""One run at a time in a working directory, by locks that the system drops when their process dies.

A run holds RUN. Its jobs share JOBS, which also names the run, so that the next one can wait for jobs that outlived
a killed Snakemake, and those that were still queued do not start.
"""

import fcntl
import os
import socket
import sys
import uuid
from pathlib import Path
from typing import IO

from csi.errors import CsiError

FOLDER = Path(".snakemake", "csi")
RUN, JOBS = FOLDER / "run.lock", FOLDER / "jobs.lock"
RUN_VARIABLE = "CSI_RUN"

_held: list[IO[str]] = []  # open for as long as the process lives


def _taken(file: IO[str]) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def hold(path: Path) -> bool:
    """Lock a file for the rest of this process's life, unless it is locked already."""
    file = path.open("a+")
    if not _taken(file):
        file.close()
        return False
    _held.append(file)
    return True


def _rewrite(file: IO[str], text: str) -> None:
    """In place, since a lock belongs to the file and not to its name."""
    file.truncate(0)
    file.write(text)
    file.flush()
    os.fsync(file.fileno())


def _claim() -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    file = RUN.open("a+")
    if not _taken(file):
        file.close()
        raise CsiError(f"Another run is at work in {Path.cwd()} ({RUN.read_text()}). Wait for it, or end it.")
    _held.append(file)
    _rewrite(file, f"process {os.getpid()} on {socket.gethostname()}")
    os.environ[RUN_VARIABLE] = uuid.uuid4().hex
    with JOBS.open("a+") as jobs:
        _rewrite(jobs, os.environ[RUN_VARIABLE])
        if not _taken(jobs):
            print("csi: Jobs of an ended run are still at work here. Waiting until they end.", file=sys.stderr)
            fcntl.flock(jobs, fcntl.LOCK_EX)


def claim_folder() -> None:
    """Make this process the working directory's only run, until it ends or calls `release_folder`."""
    try:
        _claim()
    except OSError as error:
        cause = f"Cannot write and lock {FOLDER.absolute()}: {error.strerror}"
        raise CsiError(f"{cause}. See docs/reference/configuration.md.") from error


def release_folder() -> None:
    os.environ.pop(RUN_VARIABLE, None)
    while _held:
        _held.pop().close()


def join_run() -> None:
    """Count this process among its run's jobs, or exit if a later run has the folder. Outside a run, do nothing."""
    if RUN_VARIABLE in os.environ:
        _held.append(file := JOBS.open())
        fcntl.flock(file, fcntl.LOCK_SH)
        if file.read() != os.environ[RUN_VARIABLE]:
            sys.exit("csi: This job's run has ended, and a later run has taken over its folder.")
