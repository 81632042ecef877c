"""A working directory of format 1, which named no format.

Every step can be repeated, and the format is written last. So after a kill, the next opening finishes the work.
"""

import fcntl
import json
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from csi.errors import CsiError
from csi.storage.atomic import check_format, replacing, write_json
from csi.storage.faults import explained
from csi.storage.migrations import runs
from csi.storage.migrations.secrets import mask_project
from csi.storage.migrations.settings import Plain

FORMAT = 2
RESULTS, LOCKS = Path("results"), Path(".snakemake/csi")
FORMAT_FILE = RESULTS / "format.json"
LIST_OF_COPIES = RESULTS / "reports/.latest.json"
# How the JSON of a table and the points of a figure begin, and the endings of the files that go with each.
OWN_FILES = {
    "tables/*.json": (rb'\{\s*"format": 1,\s*"title":', "csv md tex json"),
    "figures/*.csv": (rb"(model,runs|encoder,model,run),train,split,test,|panel,test,synthetic,", "pdf png svg csv"),
}


class ReadOnly(CsiError):
    """The project cannot be migrated where it is."""


def _names_its_format() -> bool:
    try:
        check_format(FORMAT_FILE, json.loads(FORMAT_FILE.read_bytes())["format"], FORMAT)
    except (FileNotFoundError, NotADirectoryError, ValueError, KeyError):  # migrating a project again does no harm
        return False
    return True


def write_format() -> None:
    """A run does this before its first job, so that a new project is not taken for an old one."""
    if not _names_its_format():
        write_json(FORMAT_FILE, {"format": FORMAT})


def _is_old() -> bool:
    return not _names_its_format() and any(map(Path.is_dir, (RESULTS / "data", runs.RUNS, Path("logs/download"))))


@contextmanager
def _migrating() -> Iterator[None]:
    """One process at a time. A run that starts meanwhile waits here too."""
    with ExitStack() as held:
        try:
            LOCKS.mkdir(parents=True, exist_ok=True)
            fcntl.flock(held.enter_context((LOCKS / "migration.lock").open("a")), fcntl.LOCK_EX)
        except OSError as error:
            cause = f"An earlier csi named the runs in {RESULTS.absolute()}, and they cannot be renamed there"
            raise ReadOnly(f"{cause}: {error.strerror}. Use a copy that you can write to.") from None
        with explained(RESULTS):
            runs.finish_renaming()
            yield


@contextmanager
def _without_a_run() -> Iterator[None]:
    with (LOCKS / "run.lock").open("a") as run, (LOCKS / "jobs.lock").open("a") as jobs:
        try:
            for file in (run, jobs):
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise CsiError(f"A run of an earlier csi is at work in {Path.cwd()}. Wait for it, or end it.") from None
        jobs.truncate(0)  # it names the run, so that run's queued jobs do not start
        yield


def _keep_tables() -> None:
    """They were originals. Listed as copies, they give way to the next run's, so the originals go to `earlier/`."""
    files = [RESULTS / "report.html"]
    for pattern, (start, endings) in OWN_FILES.items():
        for path in RESULTS.glob(pattern):
            if path.is_file() and re.match(start, path.read_bytes()):
                files += [path.with_suffix(f".{ending}") for ending in endings.split()]
    files = [path for path in files if path.is_file()]
    for path in files:
        with replacing(RESULTS / "earlier" / path.relative_to(RESULTS)) as temporary:
            shutil.copy2(path, temporary)
    if files:
        write_json(LIST_OF_COPIES, {"format": 1, "config": "", "files": sorted(map(str, files))})


def _migrate() -> None:
    for folder in runs.old_runs():
        runs.migrate_run(folder)
    if not LIST_OF_COPIES.exists():
        _keep_tables()
    mask_project()
    write_format()


def migrate_project() -> None:
    """Of the working directory, before a config is read. A read-only one stays as it is, unless a name misleads."""
    if not (_is_old() or runs.RENAMING.exists()):
        return
    try:
        with _migrating():
            if _is_old():  # another process may have been first
                with _without_a_run():
                    _migrate()
    except ReadOnly:
        if runs.RENAMING.exists() or any(runs.PLAIN_DISCOVER.fullmatch(each.name) for each in runs.old_runs()):
            raise


def adopt_runs(planned: Mapping[str, Plain]) -> dict[str, str]:
    """Give a config's runs the folders that they had in format 1, and return what each of those is then called.

    That is the run's own name. In a project that cannot be written to, the folder keeps the name that it has.
    """
    if not (found := runs.folders_to_rename(planned)):
        return {}
    try:
        with _migrating():
            for folder, name in runs.folders_to_rename(planned).items():  # another process may have been first
                runs.rename(folder, name)
    except ReadOnly:
        return {name: folder.name for folder, name in found.items()}
    return {name: name for name in found.values()}
