"""A track is known by its audio: the digest of its file's sound, and its span."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from csi.audio.contents import Contents, read_contents
from csi.cores import cores
from csi.corpus.tracks import Track
from csi.errors import UnusableAudio
from csi.features.compute import MOST_TIMEOUT
from csi.notes import is_midi
from csi.storage.atomic import file_digest
from csi.workers import Job, isolated

IN_PROCESS = 8  # so few files are read sooner than a worker starts
ARRAYS = ".npy", ".h5"  # files of features, in place of audio

Found = dict[Path | None, Contents | UnusableAudio]


class Audio(NamedTuple):
    """As text, this is what a library keeps to know a track by."""

    digest: str
    start: float = 0
    end: float = float("inf")

    def __str__(self) -> str:
        return f"{self.digest} {self.start:.10g} {self.end:.10g}"

    @classmethod
    def parse(cls, text: str) -> "Audio":
        digest, *span = text.split()
        return cls(digest, *map(float, span))


def audio_of(track: Track, contents: Contents) -> str:
    return str(Audio(contents.digest + "".join(track.chroma.split()), track.start or 0, track.end or float("inf")))


def is_file(path: Path | str | None) -> bool:
    return os.path.isfile(path or "")  # noqa: PTH113 (Path's raises on a name that is too long)


def is_unknown(audio: str) -> bool:
    """Whether this stands in for the audio of a track whose file has not been read. See `known_as`."""
    return audio.startswith("#")


def _contents(path: Path | None) -> Contents | UnusableAudio:
    if not (path and is_file(path)):
        return UnusableAudio("no such file")
    if not os.access(path, os.R_OK):
        return UnusableAudio("no permission to read it")
    try:
        is_audio = path.suffix.lower() not in ARRAYS and not is_midi(path)
        return read_contents(path) if is_audio else Contents(file_digest(path), {})
    except UnusableAudio as reason:
        return reason


def read_files(paths: Iterable[Path | None]) -> Found:
    """Each file's contents, or why it cannot be used. A file is read once, however many spans it has."""
    files = list(dict.fromkeys(paths))
    if len(files) <= IN_PROCESS:
        return {file: _contents(file) for file in files}
    results = isolated((Job(str(file), _contents, (file,), MOST_TIMEOUT, ["av"]) for file in files), cores())
    return dict(zip(files, tqdm(results, "reading", len(files), leave=False, disable=None, unit="file"), strict=True))


def identify(track: Track) -> str:
    """Empty if its file cannot be read."""
    contents = _contents(track.path)
    return audio_of(track, contents) if isinstance(contents, Contents) else ""
