"""How a table of decisions names a recording: by an id or a path, and by its identity where csi wrote the row.

An identity is a check of the name beside it, the audio as `known_as` gives it, and its signature if it has one. If
someone types another name into the row, the check fails and their name counts.
"""

import os
import re
import zlib
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from csi.audio import measure
from csi.corpus.tracks import Track
from csi.corpus.walk import size_and_time
from csi.errors import CsiError, UnusableAudio
from csi.library.decisions import sides
from csi.library.identities import Audio, audio_of, is_file, is_unknown, read_files
from csi.library.listings import Listing, known_as, place
from csi.library.naming import Directory, file_or_span, name_of
from csi.library.signatures import Signature
from csi.library.store import Store
from csi.settings import stable_hash
from csi.storage.atomic import replacing

OUTSIDE = "outside"  # a library's folder of the paths that its review pages leave out
IDENTITY = re.compile(r"(\w+) (#\w+|\w+ \S+ \S+)(?: (\S+))?")


class Named(NamedTuple):
    audio: str
    name: str  # its full path, as far as that is known
    signature: str = ""  # from the table


class Unknown(NamedTuple):
    """A cell that names nothing that is there now."""

    reason: str
    is_mistyped: bool = False  # the library has never had that name


def _check(name: str) -> str:
    """Of the letters that no spreadsheet or encoding changes."""
    return f"{zlib.crc32(re.sub('%..|[^A-Za-z0-9]', '', name).encode()):08x}"


def identity(name: str, audio: str, signature: str) -> str:
    return f"{_check(name)} {audio} {signature}".rstrip()


def stand_in(listing: Listing) -> str:
    """In a table, for a track whose audio is unknown. Its entry's number would mean another track elsewhere."""
    return f"#{stable_hash([listing.first_place or place(listing.track), listing.stamp])}"


def has_identity(row: Mapping[str, str], column: str) -> bool:
    return row.get(f"{column}_identity", "").startswith(_check(row[column]))


def remember(folder: Path, tracks: Mapping[str, Track]) -> None:
    """Where each audio's file lies. It is no reason to fail a search of a read-only library."""
    with suppress(OSError, CsiError):
        for audio, track in tracks.items():
            with replacing(folder / OUTSIDE / stable_hash(audio)) as temporary:
                temporary.write_bytes(os.fsencode(name_of(track)))


def _parsed(text: str) -> tuple[str, str]:
    """An identity's audio and signature. Raises ValueError."""
    if not (parts := IDENTITY.fullmatch(" ".join(text.split()))):
        raise ValueError
    _, audio, signature = parts.groups()
    return audio if is_unknown(audio) else str(Audio.parse(audio)), str(Signature.parse(signature)) if signature else ""


class Recordings:
    """The recordings that a table's cells name: tracks, files outside the library, and those decided on before."""

    def __init__(self, store: Store, table: Path) -> None:
        with store.reading():
            listings, stored = store.listings(), store.decisions()
        self.identified: dict[int, Listing] = {}  # tracks whose audio was unknown, and was read for this table
        self._store, self._listings, self._directory = store, listings, Directory(listings, [table.parent, Path()])
        self._decided = {path: audio for each in stored for audio, path in sides(each)}
        self._decided_paths = {audio: path for path, audio in self._decided.items()}
        self._moved = {each.first_place: number for number, each in listings.items() if each.first_place}
        self._ids = {each.audio: number for number, each in listings.items()}
        self._stand_ins = cache(lambda: {stand_in(each): number for number, each in listings.items()})
        self._seconds, self._contents = cache(measure), cache(lambda path: read_files([path])[path])
        self._find = cache(self._by_name)

    def named(self, row: Mapping[str, str], column: str) -> Named | Unknown:
        """Raises ValueError with the mend."""
        name = row[column]
        if not has_identity(row, column):
            return self._find(name)
        try:
            audio, signature = _parsed(row[f"{column}_identity"])
        except ValueError:
            raise ValueError(f"{column}_identity is not as csi wrote it. Empty it to go by the name.") from None
        if number := (self._stand_ins() if is_unknown(audio) else self._ids).get(audio):
            return self._track(number)
        if is_unknown(audio):
            return Unknown(f"{name!r} is no longer in the library as it was.")
        return Named(audio, self._full_name(audio, name), signature)

    def _track(self, number: int) -> Named:
        listing = self._listings[number]
        if not listing.audio and size_and_time(listing.path) == listing.stamp:
            contents = self._contents(listing.path)
            if not isinstance(contents, UnusableAudio):
                audio = audio_of(listing.track, contents)
                listing = self.identified[number] = listing._replace(audio=audio, tags=contents.tags)
        return Named(known_as(number, listing), name_of(listing.track))

    def _full_name(self, audio: str, name: str) -> str:
        """Of audio that is no track, since a page gives only the end of a path."""
        if (kept := self._store.path.parent / OUTSIDE / stable_hash(audio)).is_file():
            return os.fsdecode(kept.read_bytes())
        files = (name_of(each) for each in self._meanings(name) if is_file(each.path))
        return self._decided_paths.get(audio) or next(files, name)

    def _meanings(self, name: str) -> list[Track]:
        return [file_or_span(str(path)) for path in self._directory.paths(name)]

    def _unknown(self, reason: str, *spellings: str) -> Unknown:
        with self._store.reading():
            return Unknown(reason, is_mistyped=not any(map(self._store.has_dropped, spellings)))

    def _file(self, name: str, track: Track) -> Named | Unknown:
        if isinstance(contents := self._contents(track.path), UnusableAudio):
            return Unknown(f"{name}: {contents}.")
        if track.start and track.start >= self._seconds(track.path):
            raise ValueError(f"the span of {name} starts after the recording's end.")
        return Named(audio_of(track, contents), name_of(track))

    def _by_name(self, name: str) -> Named | Unknown:
        """A track, or else a file, or else what had this name when it was decided on or indexed."""
        ids = self._directory.find(name)
        if len(ids) == 1:
            return self._track(ids[0])
        if ids:  # it may have been one track, before its cue sheet was read
            first = self._listings[ids[0]]
            if (full := str(first.path)) in self._decided:
                return Named(self._decided[full], full)
            reason = f"{name} holds {len(ids)} tracks. Name one by its id, such as {first.track.track!r}."
            return self._unknown(reason, place(Track(full, "", first.path)))
        tracks = self._meanings(name)
        for track in tracks:
            if track.end is not None and track.end <= (track.start or 0):
                raise ValueError(f"the span of {name} must end after it starts.")
            if is_file(track.path):
                return self._file(name, track)
        for full in *map(name_of, tracks), name:
            if full in self._decided:
                return Named(self._decided[full], full)
        for where in map(place, tracks):  # a table may have been written before its files were moved
            if where in self._moved:
                return self._track(self._moved[where])
        reason = f"{name!r} is no track of the library, and no file. `csi list` gives the ids and paths."
        return self._unknown(reason, name, *map(place, tracks), *(str(each.path) for each in tracks))
