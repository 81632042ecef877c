"""Files appear whole or not at all, whenever their writer is killed."""

import hashlib
import json
import logging
import os
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from csi.errors import CsiError
from csi.storage.faults import Unwritable, explained, refused, unwritable, why_not

ABANDONED_AFTER = 24 * 3600  # seconds; a younger temporary file may belong to a writer on another node


def publish(finished: Path, path: Path) -> None:
    """Rename a finished file, once the disk has all of it."""
    with explained(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with finished.open("rb+") as written:
            os.fsync(written.fileno())
        finished.replace(path)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path that becomes `path` when the block ends without an error."""
    with explained(path):
        path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".partial-{uuid.uuid4().hex[:12]}{path.suffix}")  # writers pick a format by the suffix
    try:
        yield temporary
        publish(temporary, path)
    except Exception as error:  # libraries report a full disk each in its own way, so the disk is asked
        if isinstance(error, Unwritable) and error.filename == str(temporary):
            raise unwritable(path, error.errno) from error
        if not isinstance(error, CsiError) and (number := why_not(path, temporary) or refused(error)):
            raise unwritable(path, number) from error
        raise
    finally:
        with suppress(OSError):
            temporary.unlink()


def sweep(folder: Path) -> None:
    """Remove the temporary files that killed writers left in a folder."""
    for leftover in folder.glob(".partial-*"):
        with suppress(FileNotFoundError):
            if time.time() - leftover.stat().st_mtime > ABANDONED_AFTER:
                leftover.unlink()


def write_text(path: Path, text: str) -> None:
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=1) + "\n")


def check_format(path: Path, found: int, newest: int) -> None:
    if found > newest:
        raise CsiError(f"{path} has format {found}, and this csi reads up to {newest}. Upgrade csi.")


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


@contextmanager
def locked(path: Path, waiting: str) -> Iterator[None]:
    """Hold a lock file. If another process has it, say `waiting` first."""
    from filelock import FileLock, Timeout

    lock = FileLock(path)
    try:
        with explained(path.parent):
            held = lock.acquire(blocking=False)
    except Timeout:
        logging.getLogger(__name__).warning("%s", waiting)
        held = lock.acquire()
    with held:
        yield
