"""Files and folders as tracks. A file is one track, unless a cue sheet divides it into several.

A song of such an *image* is a span of its file. Its id is the file's name and its number, as in `Album.flac#2`.
"""

import logging
import os
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from csi.audio import EXTENSIONS, opened
from csi.audio.cues import Song, embedded_songs, read_sheet
from csi.audio.recognition import UNFINISHED, is_recording
from csi.audio.tags import TAGS, read_tags
from csi.corpus.tracks import Track, grouped
from csi.corpus.walk import walk
from csi.errors import CsiError, UnusableAudio
from csi.notes import ENDINGS, is_midi

SHEET = ".cue"
# Files with the other usual endings are not opened to look for a sheet in their tags, which keeps listing quick.
IMAGES = frozenset([".ape", ".flac", ".oga", ".ogg", ".opus", ".tak", ".tta", ".wav", ".wv"])

Images = dict[Path, list[Song]]  # the songs of each file

log = logging.getLogger(__name__)


def is_sheet(name: str | Path) -> bool:
    return str(name).lower().endswith(SHEET)


def recordings_under(folder: Path, endings: Collection[str] = EXTENSIONS) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """As `walk`, for the files that have one of the `endings`, or that hold the same under any other."""
    return ((name, entry) for name, entry in walk(folder) if _is_wanted(entry, endings))


def _is_wanted(file: os.DirEntry[str] | Path, endings: Collection[str]) -> bool:
    ending = file.name[file.name.rfind(".") :].lower()
    if ending in endings:
        return True
    if ending not in UNFINISHED and is_midi(Path(file)):
        return not ENDINGS.isdisjoint(endings)
    return is_recording(Path(file))


def loosely(name: str) -> str:
    """Sheets and lyrics come from systems that ignore case, and that compose accents differently."""
    return unicodedata.normalize("NFC", name).casefold()


def _stem(name: str) -> str:
    return loosely(Path(name).stem)


def _has_room(path: Path, songs: list[Song]) -> bool:
    """Whether it lasts until the last song. One that was split off an image may have kept its name or its sheet."""
    if len(songs) > 1:
        with suppress(UnusableAudio, OSError), opened(path) as container:
            return not container.duration or container.duration / 1e6 > songs[-1].start
    return True


def names_in(folder: Path) -> list[str]:
    with suppress(OSError, ValueError):
        return sorted(name for name in os.listdir(folder) if not name.startswith("._"))  # noqa: PTH208 (far quicker)
    return []


def _plain(path: Path) -> Path:
    return Path(os.path.normpath(path.absolute()))


def _is_named_after(sheet: Path, name: str) -> bool:
    """As `Album.cue` and `Album.flac.cue` are after `Album.flac`."""
    return _stem(sheet.name) in (loosely(name), _stem(name))


class Recordings:
    """Gives tracks with no work. It lists a folder only once, however many of its files are named."""

    def __init__(self, quiet: bool = False) -> None:
        self._warn: Callable[..., None] = log.debug if quiet else log.warning
        names = cache(names_in)
        self._sheets = cache(lambda folder: [folder / name for name in names(folder) if is_sheet(name)])
        self._by_stem = cache(lambda folder: grouped(names(folder), _stem))
        self._read = cache(self._images_of)

    def in_folder(self, folder: Path, endings: Collection[str] = EXTENSIONS) -> list[Track]:
        """Their ids are relative to the folder."""
        files = [(name, folder / name) for name, _ in walk(folder)]
        images = self._divided([path for name, path in files if is_sheet(name)], lambda sheet: True)
        wanted = [(name, path) for name, path in files if _is_wanted(path, endings)]
        return [track for name, path in wanted for track in self._tracks(name, path, images)]

    def in_file(self, path: Path) -> list[Track]:
        """Of a recording or a cue sheet. The faults of a sheet that is named are errors."""
        if not is_sheet(path):
            images = self._divided(self._sheets(path.parent), lambda sheet: _is_named_after(sheet, path.name))
            return self._tracks(str(path), path, images)
        found, missing = self._read(path)
        if missing:
            raise CsiError(f"{path} names the file {missing[0]!r}, which is not there. Mend its FILE line.")
        return [
            track for file, songs in found.items() for track in self._tracks(str(file), file, {_plain(file): songs})
        ]

    def _divided(self, sheets: Iterable[Path], matters: Callable[[Path], bool]) -> Images:
        """Of two sheets for one image, the one with more songs counts. Faults are logged if the sheet `matters`."""
        images: Images = {}
        for sheet in sheets:
            try:
                found, missing = self._read(sheet)
            except CsiError as error:
                if matters(sheet):
                    self._warn("%s The cue sheet was passed over.", error)
                continue
            if missing and matters(sheet):
                self._warn("%s names the file %r, which is not there, so its songs are left out.", sheet, missing[0])
            for file, songs in found.items():
                images[_plain(file)] = max(images.get(_plain(file), []), songs, key=len)
        return images

    def _images_of(self, sheet: Path) -> tuple[Images, list[str]]:
        """And the names of the files that were not found."""
        listed, missing = read_sheet(sheet), []
        found: Images = {}
        for written, songs in listed.items():
            files = self._meant(sheet, written, songs) or (self._renamed(sheet, songs) if len(listed) == 1 else [])
            found |= dict.fromkeys(files, songs)
            if not files:
                missing.append(written)
        return found, missing

    def _audio(self, folder: Path, names: Iterable[str]) -> list[Path]:
        return [folder / name for name in names if _is_wanted(folder / name, EXTENSIONS)]

    def _meant(self, sheet: Path, written: str, songs: list[Song]) -> list[Path]:
        """An image is often compressed after its sheet was written, and its path may be another computer's."""
        path = Path(written.replace("\\", "/"))
        for folder in sheet.parent / path.parent, sheet.parent:
            alike = self._audio(folder, self._by_stem(folder).get(_stem(path.name), ()))
            same = [each for each in alike if loosely(each.name) == loosely(path.name)]
            if alike:
                return (
                    [each for each in same if each.name == path.name]
                    or same
                    or [each for each in alike if _has_room(each, songs)]
                )
        return []

    def _renamed(self, sheet: Path, songs: list[Song]) -> list[Path]:
        """The file that has the sheet's own name, or the only one beside the only sheet, if it is long enough."""
        folder = sheet.parent
        names = [name for alike in self._by_stem(folder).values() for name in alike]
        files = self._audio(folder, [name for name in names if _is_named_after(sheet, name)])
        if (
            not files
            and len(songs) > 1
            and len(self._sheets(folder)) == 1
            and len(every := self._audio(folder, names)) == 1
        ):
            files = every
        return [file for file in files if _has_room(file, songs)]

    def _songs_in_tags(self, path: Path) -> list[Song]:
        ending = path.suffix.lower()
        if (ending in EXTENSIONS and ending not in IMAGES) or is_midi(path) or not path.is_file():
            return []
        try:
            songs = embedded_songs(path)
        except ValueError as error:
            self._warn("%s has a cue sheet in its tags, which was passed over: %s", path, error)
            return []
        return songs if _has_room(path, songs) else []

    def _tracks(self, name: str, path: Path, images: Images) -> list[Track]:
        """A sheet's names are columns, which win over the file's tags as a manifest's do."""
        whole = Track(name, "", path)
        songs = (images and images.get(_plain(path))) or self._songs_in_tags(path)
        if not songs:
            return [whole]
        if len(songs) == 1:  # the file is the song, so its own tags are about the song too
            own = read_tags(path)
            return [replace(whole, columns={tag: text for tag, text in songs[0].tags.items() if tag not in own})]
        tracks = []
        for number, start, end, tags in songs:
            named = {"title": "", "isrc": ""} | tags  # the image's own title is not the song's
            columns = {tag: named[tag] for tag in TAGS if tag in named}
            tracks.append(replace(whole, track=f"{name}#{number}", start=start or None, end=end, columns=columns))
        return tracks
