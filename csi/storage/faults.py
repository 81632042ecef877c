"""A disk that is full or may not be written to, as a sentence with its mend."""

import errno
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from csi.errors import CsiError

PROBE = 1 << 17  # bytes, which is more than a failed write leaves free
NO_ROOM = {
    errno.ENOSPC: "its disk is full. Free some space, and run again.",
    errno.EDQUOT: "your quota on its disk is used up. Free some space, and run again.",
    errno.EFBIG: "it would be larger than a file may be here. Use another disk, or raise `ulimit -f`.",
    errno.EROFS: "its disk is read-only. Use a copy in another place.",
}
REASONS = NO_ROOM | dict.fromkeys(
    [errno.EACCES, errno.EPERM], "it is read-only for you. Get permission to write there, or use another place."
)
UNKNOWN = "its disk failed, or is full or read-only. Mend that, and run again."


class Unwritable(CsiError, OSError):
    """It is still an `OSError` with its number, for callers who catch those."""

    def __str__(self) -> str:
        return f"{self.filename} cannot be written, because {REASONS.get(self.errno or 0, UNKNOWN)}"


def unwritable(path: Path | str, number: int | None) -> Unwritable:
    return Unwritable(number or errno.EIO, os.strerror(number or errno.EIO), str(path))


def refused(error: Exception) -> int | None:
    """The number of an error that only a write can cause."""
    return error.errno if isinstance(error, OSError) and error.errno in NO_ROOM else None


def why_not(path: Path, begun: Path | None = None) -> int | None:
    """The error that a write beside `path` gives now, if any. It is added to a file that was `begun`, or is new."""
    try:
        with begun.open("ab", 0) if begun else tempfile.TemporaryFile(dir=path.parent, buffering=0) as file:
            for _ in range(2):  # a write that is cut short gives no error
                file.write(bytes(PROBE))
    except OSError as error:
        return error.errno if error.errno in REASONS else None
    return None


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """For a block that does nothing but write there."""
    try:
        yield
    except OSError as error:
        if error.errno not in REASONS:
            raise
        raise unwritable(path, error.errno) from error


def in_words(error: OSError) -> str:
    if number := refused(error):
        return str(unwritable(error.filename or "The output", number))
    if not error.strerror:
        return str(error)
    return f"{error.filename} cannot be used: {error.strerror}." if error.filename else f"{error.strerror}."
