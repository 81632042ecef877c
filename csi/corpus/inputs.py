"""What a user names on the command line, as tracks: audio files, cue sheets, folders of them, or manifests."""

import os
import re
from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path

from csi.audio import EXTENSIONS
from csi.audio.tags import read_tags
from csi.corpus.albums import TaggedTrack, mixed_folders, own_works
from csi.corpus.manifest import read_manifest
from csi.corpus.recordings import Recordings, is_sheet
from csi.corpus.sources.covers import covers80, folder
from csi.corpus.tracks import Track
from csi.errors import CsiError
from csi.notes import ENDINGS
from csi.settings import Source

MANIFEST_SUFFIXES = (".csv", ".tsv", ".txt")
AUDIO_OR_MIDI = EXTENSIONS | ENDINGS
NUMBERED = re.compile(r"(.+)#(\d{1,5})", re.DOTALL)  # one song of an image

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


def _numbered(name: str | Path) -> tuple[Path, int | None]:
    """The file or folder that a name means, and the number of its song if it has one."""
    path = as_path(name)
    if not os.path.lexists(path) and (song := NUMBERED.fullmatch(str(path))) and os.path.isfile(song[1]):  # noqa: PTH113
        return Path(song[1]), int(song[2])
    return existing(name), None


def file_named(name: str | Path) -> Path:
    """As `existing`, but `Album.flac#2` gives the album."""
    return _numbered(name)[0]


def _is_manifest(path: Path) -> bool:
    return path.is_file() and path.suffix.lower() in MANIFEST_SUFFIXES


def _song(recordings: Recordings, path: Path, number: int) -> Track:
    songs = recordings.in_file(path)
    if len(songs) == 1 and not is_sheet(path):
        raise CsiError(f"{path} has no cue sheet that divides it, so it has no track {number}.")
    if not (song := next((each for each in songs if each.track == f"{each.path}#{number}"), None)):
        raise CsiError(f"{path} has no track {number}. Its tracks are {songs[0].track} to {songs[-1].track}.")
    return song


def one_track(name: str | Path) -> Track:
    """A whole file, even an album's image, or the one song that is named as `Album.flac#2`."""
    path, number = _numbered(name)
    if number is not None:
        return _song(Recordings(), path, number)
    if not is_sheet(path):
        return Track(str(name), "", path)
    first, *others = Recordings().in_file(path)
    if others:
        raise CsiError(f"{path} lists {1 + len(others)} tracks. Name one, such as {first.track}")
    return first


def tracks_by_name(
    names: Iterable[str | Path], may_be_empty: bool = False, endings: Collection[str] = EXTENSIONS
) -> list[list[Track]]:
    """For each name, what `named_tracks` gives."""
    recordings, found = Recordings(), []
    for path, number in map(_numbered, names):
        if number is not None:
            tracks = [_song(recordings, path, number)]
        elif _is_manifest(path):
            found.append(read_manifest(path, need="path"))
            continue
        elif path.is_dir():
            tracks = [replace(each, track=str(path / each.track)) for each in recordings.in_folder(path, endings)]
        else:
            tracks = recordings.in_file(path)
        if not tracks and not may_be_empty:
            raise CsiError(f"{path} holds no audio{'' if endings == EXTENSIONS else ' or MIDI'} files.")
        found.append(list(map(_under_its_folder, tracks)))
    return found


def _under_its_folder(track: Track) -> Track:
    assert track.path
    return replace(track, work=track.path.absolute().parent.name, path=track.path.absolute())


def named_tracks(names: Iterable[str | Path], endings: Collection[str] = EXTENSIONS) -> list[Track]:
    """In the order given. A track outside a manifest has its path as its id, and its folder's name as its work.

    A folder gives its files that have one of the `endings`, and any other that holds audio.
    """
    return [track for tracks in tracks_by_name(names, endings=endings) for track in tracks]


def tracks_with_works(names: Iterable[str | Path]) -> list[Track]:
    """As `named_tracks`, but it reads tags, and the songs of an album or of a flat folder are each a work."""
    names, tags = list(names), cache(read_tags)
    tracks: list[Track] = []
    filed: dict[str, TaggedTrack] = {}
    for path, found in zip(map(file_named, names), tracks_by_name(names), strict=True):
        tracks += found
        if not _is_manifest(path):
            filed |= {each.track: TaggedTrack(each, tags(each.path), path.absolute()) for each in found}
    files = list(filed.values())
    mixed = mixed_folders(files, {each.folder for each in files})
    works = {each.track.track: work for each, work in zip(files, own_works(files), strict=True) if each.folder in mixed}
    return [replace(track, work=works.get(track.track, track.work)) for track in tracks]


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
    if is_sheet(path):
        raise CsiError(f"{path} is one album. Name a folder of <work>/<track>.<ext>, or a manifest.")
    return read_manifest(path)
