"""One rule for every file that a command writes, unless it is forced.

A manifest, a recording or a MIDI file is never replaced by another kind of thing. A table, or a file that the user did
not name, is replaced only if we wrote it.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from csi import audio
from csi.corpus.manifest import write_manifest
from csi.corpus.tracks import Track
from csi.errors import CsiError
from csi.notes import is_transcription
from csi.storage.atomic import file_digest, write_text
from csi.storage.delimited import read_lines

RESULTS = (b"\x93NUMPY", b"\x89PNG", b"%PDF", b"<?xml")  # how the files that we write begin
# A manifest may have mistakes, or no header, so it is told by a column's name or by what its rows name.
TRACK_WORDS = re.compile(
    r"\b(work|track|path|url|audio|https?)\b|(" + "|".join(map(re.escape, audio.EXTENSIONS)) + r")\b", re.IGNORECASE
)


def refusal(path: Path, what: str) -> CsiError:
    return CsiError(f"{path} {what}, and would be overwritten. Choose another name for the output, or use --force.")


def _fails(attempt: Callable[[], object]) -> bool:
    try:
        attempt()
    except CsiError:
        return True
    return False


def check_output(
    path: Path, inputs: Iterable[Path | None] = (), force: bool = False, columns: Sequence[str] = ()
) -> None:
    """For a file that the user named, before any work is done. A table that starts with our `columns` is a result."""
    if path.is_dir():
        raise CsiError(f"{path} is a folder. Name a file for the output.")
    if blocking := [folder for folder in path.parents if folder.is_file()]:
        raise CsiError(f"{path} cannot be written, because {blocking[0]} is a file and no folder.")
    if force or not path.is_file():
        return
    if any(each and each.exists() and path.samefile(each) for each in inputs):
        raise refusal(path, "is an input")
    ours = (*RESULTS, ",".join(columns).encode()) if columns else RESULTS
    with path.open("rb") as file:
        head = file.read(4096)
    if head.startswith(ours):
        return
    if head.startswith(b"MThd"):
        if is_transcription(path):
            return
        raise refusal(path, "is a MIDI file that csi did not write")
    if not _fails(lambda: next(audio.blocks(path, any_length=True))):
        raise refusal(path, "is a recording")
    if not _fails(lambda: read_lines(path)) and any(map(TRACK_WORDS.search, read_lines(path))):
        raise refusal(path, "is a manifest")
    if head and path.suffix.lower() == ".csv" and not _is_as_written(path):  # true notes look just like our own
        raise refusal(path, "is no table that csi wrote, or has been edited")


def _receipt(table: Path) -> Path:
    """Holds the digest of a table as we wrote it."""
    return table.with_name(f".{table.name}.csi")


def write_receipt(table: Path) -> None:
    write_text(_receipt(table), file_digest(table))


def _is_as_written(table: Path) -> bool:
    return _receipt(table).exists() and _receipt(table).read_bytes() == file_digest(table).encode()


def check_unedited(table: Path, force: bool) -> None:
    """One that we wrote may have been corrected by hand since."""
    if not force and table.exists() and not _is_as_written(table):
        raise refusal(table, "is not as csi wrote it")


def check_manifest_beside(output: Path, inputs: Iterable[Path], force: bool) -> None:
    manifest = output.with_suffix(".csv")
    if manifest.is_dir() or (manifest.exists() and any(manifest.samefile(each) for each in inputs)):
        check_output(manifest, [manifest], force)
    check_unedited(manifest, force)


def write_manifest_beside(output: Path, tracks: Sequence[Track]) -> Path:
    manifest = output.with_suffix(".csv")
    write_manifest(manifest, [replace(track, work=track.work or track.track) for track in tracks])
    write_receipt(manifest)
    return manifest
