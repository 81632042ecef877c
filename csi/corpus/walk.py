"""The files under a folder, without the strays that operating systems and file servers leave there."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from csi.errors import CsiError

# Hidden names, but not titles such as "...Baby One More Time" or ".38 Special".
_STRAY = re.compile(r"\.[A-Za-z_]|(__MACOSX|@eaDir|\$RECYCLE\.BIN|System Volume Information|lost\+found)$")


def walk(folder: Path, extensions: Collection[str] | None = None) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Each file's name relative to `folder`, and its entry, in a fixed order. Nothing if there is no such folder.

    Extensions match in any letter case. Links are followed, except in a circle.
    """

    def visit(real: str, shown: str, prefix: str, above: frozenset[str]) -> Iterator[tuple[str, os.DirEntry[str]]]:
        try:
            with os.scandir(shown) as listed:
                entries = sorted((entry for entry in listed if not _STRAY.match(entry.name)), key=lambda e: e.name)
        except (FileNotFoundError, NotADirectoryError):
            return
        except OSError as error:
            raise CsiError(f"Cannot read the folder {shown}: {error.strerror}.") from None
        for entry in entries:
            if entry.is_dir():
                target = os.path.realpath(entry) if entry.is_symlink() else f"{real}/{entry.name}"
                if target not in above:
                    yield from visit(target, entry.path, f"{prefix}{entry.name}/", above | {target})
            elif extensions is None or entry.name[entry.name.rfind(".") :].lower() in extensions:
                yield prefix + entry.name, entry

    root = os.path.realpath(folder)
    return visit(root, str(folder), "", frozenset([root]))


def subfolders(folder: Path) -> list[str]:
    """Their names, or an empty list if the folder cannot be read."""
    with suppress(OSError), os.scandir(folder) as listed:
        return [entry.name for entry in listed if entry.is_dir() and not _STRAY.match(entry.name)]
    return []


def names_under(folder: Path, extensions: Collection[str]) -> list[str]:
    """The relative names of a data set's files."""
    if not folder.is_dir():
        raise CsiError(f"{folder} is not a folder. Mend the data set's `path`.")
    return [name for name, _ in walk(folder, extensions)]


def size_and_time(file: str | Path | os.DirEntry[str]) -> str:
    """Size and time of the last change; empty for a file that is not there."""
    try:
        status = os.stat(file)  # noqa: PTH116 (a Path for each of millions of files costs more than the call)
    except OSError:
        return ""
    return f"{status.st_size} {status.st_mtime_ns}"
