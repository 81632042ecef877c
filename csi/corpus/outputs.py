"""One rule for every file that a command writes, unless it is forced.

A manifest or a recording is never replaced by another kind of thing. A file that the user did not name is replaced
only if we wrote it.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from csi import audio
from csi.corpus.manifest import read_manifest, write_manifest
from csi.corpus.tracks import Track
from csi.errors import CsiError
from csi.storage.atomic import file_digest, write_text
from csi.storage.delimited import named_rows, read_lines

RESULTS = (b"\x93NUMPY", b"\x89PNG", b"%PDF", b"<?xml", b"MThd")  # how the files that we write begin
MANIFEST_COLUMNS = {"work", "track", "path", "url", "audio"}


def refusal(path: Path, what: str) -> CsiError:
    return CsiError(f"{path} {what}, and would be overwritten. Choose another name for the output, or use --force.")


def _fails(attempt: Callable[[], object]) -> bool:
    try:
        attempt()
    except CsiError:
        return True
    return False


def check_output(path: Path, inputs: Iterable[Path | None] = (), force: bool = False) -> None:
    """For a file that the user named, before any work is done."""
    if path.is_dir():
        raise CsiError(f"{path} is a folder. Name a file for the output.")
    if blocking := [folder for folder in path.parents if folder.is_file()]:
        raise CsiError(f"{path} cannot be written, because {blocking[0]} is a file and no folder.")
    if force or not path.is_file():
        return
    if any(each and each.exists() and path.samefile(each) for each in inputs):
        raise refusal(path, "is an input")
    with path.open("rb") as file:
        if file.read(8).startswith(RESULTS):
            return
    if not _fails(lambda: next(named_rows(path, [MANIFEST_COLUMNS]), None)):
        raise refusal(path, "is a manifest")
    if not _fails(lambda: next(audio.blocks(path, any_length=True))):
        raise refusal(path, "is a recording")
    if path.suffix.lower() == ".csv" and _fails(lambda: read_lines(path)):  # a manifest saved as UTF-16, say
        raise refusal(path, "is no table that csi wrote")


def _receipt(manifest: Path) -> Path:
    """Holds the digest of a manifest as we wrote it."""
    return manifest.with_name(f".{manifest.name}.csi")


def _says_no_more(manifest: Path, tracks: Sequence[Track]) -> bool:
    """Whether it is as the first release wrote it, with no receipt: in our layout, and with no label of the user's."""
    if _fails(lambda: read_manifest(manifest, "work")) or not read_lines(manifest)[0].startswith("track,work,path"):
        return False
    labels = {track.track: (track.work or track.track, track.columns) for track in tracks}
    for old in read_manifest(manifest, "work"):
        from_path = old.path and Path(old.track).name == old.path.name and old.work == old.path.parent.name
        if labels.get(old.track) != (old.work, old.columns) and (old.columns or not from_path):
            return False
    return True


def check_manifest_beside(output: Path, tracks: Sequence[Track], inputs: Iterable[Path], force: bool) -> None:
    manifest = output.with_suffix(".csv")
    if manifest.is_dir() or (manifest.exists() and any(manifest.samefile(each) for each in inputs)):
        check_output(manifest, [manifest], force)
    if force or not manifest.exists():
        return
    if _receipt(manifest).exists():
        ours = _receipt(manifest).read_bytes() == file_digest(manifest).encode()
    else:
        ours = output.exists() and _says_no_more(manifest, tracks)
    if not ours:
        raise refusal(manifest, "is not as csi wrote it")


def write_manifest_beside(output: Path, tracks: Sequence[Track]) -> Path:
    manifest = output.with_suffix(".csv")
    write_manifest(manifest, [replace(track, work=track.work or track.track) for track in tracks])
    write_text(_receipt(manifest), file_digest(manifest))
    return manifest
