"""A library's SQLite file. Every change is a transaction, so a kill leaves it as it was or as it will be.

Opening a file of an older format migrates it. If that cannot be written, it is read through views of today's tables.
"""

import errno
import json
import logging
import os
import shutil
import sqlite3
import threading
import zlib
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import Any, Self

from csi.errors import CsiError, Damaged
from csi.storage.atomic import check_format, replacing
from csi.storage.faults import Unwritable, unwritable, why_not
from csi.storage.migrations import libraries

FORMAT = 4
PATIENCE = 600  # seconds to wait for another process's transaction
# How SQLite fails to roll a killed writer's journal back, if the file, the journal or their folder is read-only.
CANNOT_UNDO = "SQLITE_READONLY_ROLLBACK", "SQLITE_CANTOPEN", "SQLITE_IOERR_DELETE"
TABLES = {
    "facts": "(name TEXT PRIMARY KEY, value TEXT)",
    "tracks": "(id INTEGER PRIMARY KEY AUTOINCREMENT, place TEXT UNIQUE, draw INTEGER, listing TEXT, crc INTEGER, audio TEXT)",  # noqa: E501
    "descriptors": "(track INTEGER, channel TEXT, version INTEGER, crc INTEGER, bytes BLOB)",
    "codes": "(channel TEXT, block INTEGER, crc INTEGER, owners BLOB, codes BLOB, PRIMARY KEY (channel, block))",
    "weights": "(channel TEXT, track INTEGER, crc INTEGER, weight BLOB, PRIMARY KEY (track, channel)) WITHOUT ROWID",
    "dropped": "(name TEXT PRIMARY KEY) WITHOUT ROWID",
    "decisions": "(a TEXT, b TEXT, decision TEXT, crc INTEGER, PRIMARY KEY (a, b))",
    "changes": "(id TEXT PRIMARY KEY, a TEXT, b TEXT) WITHOUT ROWID",
    "signatures": "(audio TEXT PRIMARY KEY, signature TEXT, crc INTEGER)",
    "copies": "(a TEXT, b TEXT, PRIMARY KEY (a, b))",
}
INDEXES = [
    "CREATE INDEX draws ON tracks (draw)",
    "CREATE INDEX audios ON tracks (audio)",
    "CREATE INDEX described ON descriptors (track, channel, version)",  # so that versions are listed without the bytes
]

log = logging.getLogger(__name__)


def crc_of(*cells: bytes | str | None) -> int:
    """Damage may change a cell's type, so it takes any."""
    crc = 0
    for cell in cells:
        crc = zlib.crc32(cell if isinstance(cell, bytes) else b"" if cell is None else str(cell).encode(), crc)
    return crc


def create(path: Path, facts: Mapping[str, Any]) -> None:
    with replacing(path) as temporary, closing(sqlite3.connect(temporary)) as database:
        tables = (f"CREATE TABLE {name} {definition}" for name, definition in TABLES.items())
        settings = "PRAGMA page_size = 8192", "BEGIN", f"PRAGMA user_version = {FORMAT}"
        for statement in *settings, *tables, *INDEXES:
            database.execute(statement)
        database.executemany("INSERT INTO facts VALUES (?, ?)", [(k, json.dumps(v)) for k, v in facts.items()])
        database.commit()


class Database:
    """Call its methods within `reading` or `writing`. A dry run opens it with `may_migrate` false."""

    _refusal: CsiError | None  # why the file has kept an older format, and so cannot be written

    def __init__(self, path: Path, may_migrate: bool = True) -> None:
        self.path, self._turn = path, threading.RLock()  # threads take turns at its transactions
        self._connect()
        with self.reading():
            check_format(path, found := self._format(), FORMAT)
        if found < FORMAT:
            self._refusal = self._migrate() if may_migrate else unwritable(path, errno.EROFS)
        if self._refusal:
            self._run("PRAGMA temp_store = MEMORY")
            with self.reading():
                if (found := self._format()) < FORMAT:
                    libraries.view(self._database, found, TABLES)

    def _connect(self) -> None:
        self.close()
        self._refusal = None
        try:
            self._database = sqlite3.connect(self.path, PATIENCE, isolation_level=None, check_same_thread=False)
        except sqlite3.OperationalError as error:
            raise self._unusable(error.sqlite_errorname) from error

    def _migrate(self) -> CsiError | None:
        """Returns why it cannot be done."""
        try:
            with self.writing():
                if (found := self._format()) == FORMAT:  # another process came first
                    return None
                self._run(f"PRAGMA user_version = {FORMAT}")  # a folder that may not be written refuses this
                if (needed := libraries.ROOM * self.path.stat().st_size) > shutil.disk_usage(self.path.parent).free:
                    raise unwritable(self.path, errno.ENOSPC)
                log.info("Bringing %s to this csi's format, which needs %.0f MB for a while.", self.path, needed / 1e6)
                libraries.migrate(self._database, found, TABLES, INDEXES)
        except Unwritable as refusal:
            return refusal
        return None

    def reopened(self) -> Self:
        """On a connection of its own, for another thread."""
        return type(self)(self.path, may_migrate=False)

    def close(self) -> None:
        if hasattr(self, "_database"):
            self._database.close()

    __del__ = close

    def _format(self) -> int:
        return self._run("PRAGMA user_version").fetchone()[0]

    def _run(self, statement: str, *values: Any) -> sqlite3.Cursor:
        return self._database.execute(statement, values)

    def _damaged(self) -> Damaged:
        return Damaged(f"{self.path} is damaged. Restore it from a backup, or delete its folder and index again.")

    def _unusable(self, fault: str) -> CsiError:
        if fault == "SQLITE_FULL":
            return unwritable(self.path, errno.ENOSPC)
        if not os.access(self.path, os.R_OK):
            return CsiError(f"{self.path} may not be read. Ask its owner for permission.")
        if fault in CANNOT_UNDO and Path(f"{self.path}-journal").exists():
            return CsiError(
                f"A change to {self.path} was interrupted, and undoing it takes the right to write there. Nothing is "
                "lost. Have it opened once by someone who may write, or use a copy of its whole folder."
            )
        return unwritable(self.path, errno.EACCES if fault.startswith("SQLITE_READONLY") else why_not(self.path))

    def _checked(self, statement: str, *values: Any, keys: int = 0) -> Iterator[list[Any]]:
        """The rows of a SELECT that asks for so many `keys`, a CRC, and the cells that it covers; less the CRC."""
        for row in self._run(statement, *values):
            if row[keys] != crc_of(*row[keys + 1 :]):
                raise self._damaged()
            yield [*row[:keys], *row[keys + 1 :]]

    @contextmanager
    def _transaction(self, kind: str) -> Iterator[None]:
        try:
            with self._turn:
                if self._refusal and self._format() == FORMAT:  # someone who may write has migrated it under the views
                    self._connect()
                with self._database:
                    self._run(f"BEGIN {kind}")
                    yield
        except sqlite3.Error as error:
            name = getattr(error, "sqlite_errorname", "")
            if name.startswith(("SQLITE_FULL", "SQLITE_READONLY", "SQLITE_IOERR", "SQLITE_CANTOPEN")):
                raise self._unusable(name) from error
            if name.startswith("SQLITE_BUSY"):
                raise CsiError(f"{self.path} is in use by another process. Run again when that has ended.") from error
            raise self._damaged() from error
        except json.JSONDecodeError as error:
            raise self._damaged() from error

    def reading(self) -> AbstractContextManager[None]:
        return self._transaction("DEFERRED")

    def writing(self) -> AbstractContextManager[None]:
        if self._refusal:
            raise self._refusal
        return self._transaction("IMMEDIATE")

    def revision(self) -> object:
        """It changes whenever this or another process has written."""
        return self._database, self._run("PRAGMA data_version").fetchone()[0], self._database.total_changes

    def facts(self) -> dict[str, Any]:
        return {name: json.loads(value) for name, value in self._run("SELECT name, value FROM facts")}

    def note(self, **facts: Any) -> None:
        for name, value in facts.items():
            self._run("REPLACE INTO facts VALUES (?, ?)", name, json.dumps(value))
