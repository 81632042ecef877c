"""The kinds of data set whose tracks are clips of one voice, with its notes."""

from collections.abc import Collection
from pathlib import Path

from csi.audio import EXTENSIONS
from csi.corpus.walk import names_under
from csi.errors import CsiError


def files_under(folder: Path | None, extensions: Collection[str] = EXTENSIONS) -> list[Path]:
    """At any depth, since archives unpack into folders of their own."""
    assert folder
    return [folder / name for name in names_under(folder, extensions)]


def file_named(folder: Path | None, name: str) -> Path:
    for path in files_under(folder, [Path(name).suffix]):
        if path.name.lower() == name.lower():
            return path
    raise CsiError(f"{folder} holds no {name}. Mend the data set's `path`.")
