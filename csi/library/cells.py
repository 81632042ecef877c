"""How a table of decisions names a recording: by an id or a path, and by its identity where csi wrote the row.

An identity is a check of the name beside it, the audio as `known_as` gives it, and its signature if it has one. If
someone types another name into the row, the check fails and their name counts.
"""

import os
import re
import zlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from csi.audio import measure
from csi.corpus.tracks import Track
from csi.corpus.walk import size_and_time
from csi.errors import CsiError, UnusableAudio
from csi.library.identities import Audio, audio_of, read_files
from csi.library.naming import Directory, file_or_span, name_of
from csi.library.signatures import Signature
from csi.library.store import Decision, Listing, known_as, place
from csi.settings import stable_hash
from csi.storage.atomic import replacing

OUTSIDE = "outside"  # a library's folder of the paths that its review pages leave out
IDENTITY = re.compile(r"(\w+) (#\w+|\w+ \S+ \S+)(?: (\S+))?")


class Named(NamedTuple):
    audio: str
    name: str  # its full path, as far as that is known
    signature: str = ""  # from the table


class Unknown(ValueError):
    """A cell names nothing that is there now."""


class NoSuchName(Unknown):
    """It is mistyped, unless a track that was dropped had one of these `spellings`."""

    def __init__(self, reason: str, spellings: list[str]) -> None:
        super().__init__(reason)
        self.spellings = spellings


def _check(name: str) -> str:
    """Of the letters that no spreadsheet or encoding changes."""
    return f"{zlib.crc32(re.sub('%..|[^A-Za-z0-9]', '', name).encode()):08x}"


def identity(name: str, audio: str, signature: str) -> str:
    return f"{_check(name)} {audio} {signature}".rstrip()


def stand_in(listing: Listing) -> str:
    """For a track of the first release, whose audio is not known yet. Its id would mean another track elsewhere."""
    return f"#{stable_hash([listing.first_place or place(listing.track), listing.stamp])}"


def has_identity(row: Mapping[str, str], column: str) -> bool:
    return row.get(f"{column}_identity", "").startswith(_check(row[column]))


def remember(folder: Path, tracks: Mapping[str, Track]) -> None:
    """Where each audio's file lies. It is no reason to fail a search of a read-only library."""
    with suppress(OSError, CsiError):
        for audio, track in tracks.items():
            with replacing(folder / OUTSIDE / stable_hash(audio)) as temporary:
                temporary.write_bytes(os.fsencode(name_of(track)))


class Recordings:
    """The recordings that a table's cells name: tracks, files outside the library, and those decided on before."""

    def __init__(self, folder: Path, listings: Mapping[int, Listing], stored: Iterable[Decision], table: Path) -> None:
        self._folder, self._directory = folder, Directory(listings, [table.parent, Path()])
        self._earlier = {name: key for each in stored for key, name in ((each.a, each.a_name), (each.b, each.b_name))}
        self._earlier_names = {key: name for name, key in self._earlier.items()}
        self._moved = {each.first_place: number for number, each in listings.items() if each.first_place}
        self._ids = {each.audio: number for number, each in listings.items()}
        self._stand_ins = cache(lambda: {stand_in(each): number for number, each in listings.items()})
        self._seconds = cache(measure)
        self._contents = cache(lambda path: read_files([path])[path])
        self.identified: dict[int, Listing] = {}  # the first release's tracks, whose audio had to be read for this
        self._find = cache(self._by_name)

    def named(self, row: Mapping[str, str], column: str) -> Named:
        """Raises ValueError with the mend."""
        if not has_identity(row, column):
            return self._find(row[column])
        try:
            return self._by_identity(row[column], row[f"{column}_identity"])
        except Unknown:
            raise
        except ValueError:
            raise ValueError(f"{column}_identity is not as csi wrote it. Empty it to go by the name.") from None

    def _track(self, number: int) -> Named:
        listing = self._directory.listings[number]
        if not listing.audio and size_and_time(listing.path) == listing.stamp:
            contents = self._contents(listing.path)
            if not isinstance(contents, UnusableAudio):
                audio = audio_of(listing.track, contents)
                listing = self.identified[number] = listing._replace(audio=audio, tags=contents.tags)
        return Named(known_as(number, listing), name_of(listing.track))

    def _by_identity(self, name: str, text: str) -> Named:
        if not (parts := IDENTITY.fullmatch(" ".join(text.split()))):
            raise ValueError
        audio, signature = parts[2], parts[3] and str(Signature.parse(parts[3]))
        if audio.startswith("#"):
            if audio not in self._stand_ins():
                raise Unknown(f"{name!r} is no longer in the library as it was.")
            return self._track(self._stand_ins()[audio])
        if (audio := str(Audio.parse(audio))) in self._ids:
            return self._track(self._ids[audio])
        if (kept := self._folder / OUTSIDE / stable_hash(audio)).is_file():
            name = os.fsdecode(kept.read_bytes())
        elif audio in self._earlier_names:
            name = self._earlier_names[audio]
        else:
            name = next((name_of(each) for each in self._tracks(name) if os.path.isfile(each.path or "")), name)  # noqa: PTH113
        return Named(audio, name, signature or "")

    def _tracks(self, name: str) -> list[Track]:
        return [file_or_span(str(path)) for path in self._directory.paths(name)]

    def _by_name(self, name: str) -> Named:
        ids = self._directory.find(name)
        if len(ids) > 1:  # it may have been one track, before its cue sheet was read
            first = self._directory.listings[ids[0]]
            if (full := str(first.path)) in self._earlier:
                return Named(self._earlier[full], full)
            reason = f"{name} holds {len(ids)} tracks. Name one by its id, such as {first.track.track!r}."
            raise NoSuchName(reason, [place(Track(full, "", first.path))])
        if ids:
            return self._track(ids[0])
        tracks = self._tracks(name)
        for track in tracks:
            if track.end is not None and track.end <= (track.start or 0):
                raise ValueError(f"the span of {name} must end after it starts.")
            if os.path.isfile(track.path or ""):  # noqa: PTH113 (as in `Directory`)
                if isinstance(contents := self._contents(track.path), UnusableAudio):
                    raise Unknown(f"{name}: {contents}.")
                if track.start and track.start >= self._seconds(track.path):
                    raise ValueError(f"the span of {name} starts after the recording's end.")
                return Named(audio_of(track, contents), name_of(track))
        for full in *map(name_of, tracks), name:
            if full in self._earlier:
                return Named(self._earlier[full], full)
        for track in tracks:  # a table may have been written before its files were moved
            if place(track) in self._moved:
                return self._track(self._moved[place(track)])
        reason = f"{name!r} is no track of the library, and no file. `csi list` gives the ids and paths."
        raise NoSuchName(reason, [name, *(text for each in tracks for text in (str(each.path), place(each)))])
