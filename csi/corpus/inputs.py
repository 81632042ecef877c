"""What a user names on the command line, as tracks: audio files, folders of them, or manifests."""

from collections.abc import Collection, Iterable
from pathlib import Path

from csi.audio import EXTENSIONS
from csi.corpus.manifest import read_manifest
from csi.corpus.sources import covers80, folder
from csi.corpus.tracks import Track
from csi.corpus.walk import names_under
from csi.errors import CsiError
from csi.notes import ENDINGS
from csi.settings import Source

MANIFEST_SUFFIXES = (".csv", ".tsv", ".txt")
AUDIO_OR_MIDI = EXTENSIONS | ENDINGS

Names = str | Path | Iterable[str | Path]


def as_path(name: str | Path) -> Path:
    if isinstance(name, str) and not name.strip():  # it would stand for the current folder
        raise CsiError("A name is empty, as from a variable that is not set. For the current folder, use `.`.")
    return Path(name).expanduser()


def existing(name: str | Path) -> Path:
    path = as_path(name)
    if not path.exists():
        raise CsiError(f"{path} does not exist.")
    return path


def listed(names: Names) -> list[str | Path]:
    return [names] if isinstance(names, str | Path) else list(names)


def named_tracks(
    names: Iterable[str | Path], may_be_empty: bool = False, endings: Collection[str] = EXTENSIONS
) -> list[Track]:
    """In the order given. A file outside a manifest has its path as its id, and its folder's name as its work.

    A folder gives its files with one of the `endings`.
    """
    tracks: list[Track] = []
    for path in map(existing, names):
        if path.is_file() and path.suffix.lower() in MANIFEST_SUFFIXES:
            tracks += read_manifest(path, need="path")
            continue
        files = [path / name for name in names_under(path, endings)] if path.is_dir() else [path]
        if not files and not may_be_empty:
            raise CsiError(f"{path} holds no audio{'' if endings == EXTENSIONS else ' or MIDI'} files.")
        tracks += [Track(str(file), file.absolute().parent.name, file.absolute()) for file in files]
    return tracks


def labelled_tracks(name: str | Path) -> list[Track]:
    """A test set: a manifest, an unpacked Covers80, or a folder of `<work>/<track>.<ext>`."""
    path = existing(name)
    if path.is_dir():
        if covers80.list_files(path):
            return covers80.tracks(Source("covers80", path), path)
        if any(path.glob("da-tacos_*")):
            raise CsiError(f"{path} is Da-TACOS, which has no audio. Name it in a config, with `kind: da-tacos`.")
        return folder.tracks(Source("folder", path), path)
    if path.suffix.lower() in EXTENSIONS:
        raise CsiError(f"{path} is one recording. Name a folder of <work>/<track>.<ext>, or a manifest.")
    return read_manifest(path)
