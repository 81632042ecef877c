"""Finding the tracks that a user means by an id or a path."""

import os
import re
import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path

from csi.corpus.inputs import as_path
from csi.corpus.manifest import locator, slashed
from csi.corpus.tracks import Track, grouped
from csi.errors import CsiError
from csi.library.changes import from_manifest, settled
from csi.library.identities import is_file
from csi.library.listings import Listing
from csi.storage.tables import on_disk, unguarded

SPAN = re.compile(r"(.+)@(\d+(?:\.\d+)?)-(\d+(?:\.\d+)?)?", re.DOTALL)  # as `name_of` writes it


def _composed(name: object) -> str:
    """macOS keeps the accents of a file's name apart from their letters, and keyboards do not."""
    return unicodedata.normalize("NFC", str(name))


def name_of(track: Track) -> str:
    """A name that means this track from any folder: its path, and its span in seconds if it has one."""
    span = f"@{track.start or 0:.10g}-{f'{track.end:.10g}' if track.end else ''}"
    return f"{track.path}{span if track.start or track.end else ''}"


def file_or_span(name: str) -> Track:
    """What `name_of` gave this name for."""
    if not is_file(name) and (span := SPAN.fullmatch(name)):
        return Track(name, "", Path(span[1]), start=float(span[2]), end=float(span[3]) if span[3] else None)
    return Track(name, "", Path(name))


class Directory:
    """A relative path starts at the first of `folders` from which it leads to a track or a file.

    An id may be a path from the folder in which its track was indexed, so it yields to what that path means here.
    """

    def __init__(self, listings: Mapping[int, Listing], folders: Sequence[Path] = (Path(),)) -> None:
        self.listings, self._locators = listings, [locator(folder.absolute()) for folder in folders]
        self._ids = grouped(listings, lambda number: _composed(listings[number].track.track))
        self._names = grouped(listings, lambda number: _composed(name_of(listings[number].track)))
        self._files = grouped(listings, lambda number: _composed(listings[number].path))

    def paths(self, name: str) -> list[Path]:
        """What it may mean as a path."""
        spellings = dict.fromkeys([name, on_disk(name)])
        return [settled(locate(slashed(each, locate))) for locate in self._locators for each in spellings]

    def _with_id(self, name: str) -> list[int]:
        """`groups` tells tracks with one id apart by `#` and a number."""
        for spelling in _composed(name), _composed(on_disk(name)):
            stem, _, number = spelling.rpartition("#")
            if ids := self._ids.get(spelling) or [each for each in self._ids.get(stem, ()) if str(each) == number]:
                return ids
        return []

    def _at(self, name: str) -> list[int] | None:
        """The tracks at a path. None if it leads neither to a track nor to a file."""
        for path in self.paths(name):
            if found := self._names.get(_composed(path)) or self._files.get(_composed(path)):
                return [number for number in found if self.listings[number].path == path] or found
            if is_file(path):
                return []
        return None

    def _in_album(self, name: str, ids: list[int]) -> list[int] | None:
        """As `_at`, for `PATH#NUMBER`. `ids` are the tracks that have this name as their id."""
        file, _, song = name.rpartition("#")
        if not song.isdigit() or (album := self._at(file)) is None:
            return None
        numbered = [number for number in album if self.listings[number].track.track.endswith(f"#{song}")]
        return numbered or [number for number in album if number in ids]

    def find(self, name: str) -> list[int]:
        """One track, or none, or the spans of a file that is named by its path. Raises ValueError with the mend."""
        ids = self._with_id(name)
        if (found := self._at(name)) is None and (found := self._in_album(name, ids)) is None:
            if len(ids) > 1:
                one, other = (name_of(self.listings[number].track) for number in ids[:2])
                raise ValueError(f"{len(ids)} tracks have the id {name!r}. Name one by its path: {one} or {other}.")
            return ids
        if own := [number for number in ids if number in found]:
            return own
        file = next((os.path.realpath(path) for path in self.paths(name) if is_file(path)), None)
        if linked := [number for number in ids if os.path.realpath(self.listings[number].path) == file]:
            return found or linked
        if named := [self.listings[number] for number in ids if from_manifest(self.listings[number])]:
            other = name_of(named[0].track)
            raise ValueError(f"{name!r} is a path here, and also the id of {other}. Name one by its full path.")
        return found

    def to_remove(self, name: str | Path) -> list[int]:
        path = as_path(name)
        try:
            ids = self.find(str(name)) or self.find(unguarded(str(name)))
        except ValueError as error:
            raise CsiError(f"{error} Nothing was dropped.") from None
        if not ids:
            what = "is a folder, and no track" if os.path.isdir(path) else "is not in the library"  # noqa: PTH112
            raise CsiError(f"{name} {what}, so nothing was dropped. `csi list` gives the ids and paths.")
        return ids
