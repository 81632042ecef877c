"""Cue sheets, which divide the image of an album into its songs. A sheet is a file, or lies in the image's tags.

As on a CD player, a song runs from its INDEX 01 to the next song's, so it ends with the pause before that one.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from csi.audio.tags import Fields, sheet_fields, tidied
from csi.errors import CsiError
from csi.storage.encodings import encoding_of

FRAMES = 75  # in a second
HIDDEN = 30  # seconds before a file's first song, from which they are taken for a song that the sheet does not list
MAX_BYTES = 1 << 20
CREDITS = {"TITLE": "title", "PERFORMER": "artist", "SONGWRITER": "composer", "COMPOSER": "composer", "ISRC": "isrc"}
COMMAND = re.compile(r"\W*(?:REM\s+)?([A-Z]+)\s+(.*)", re.IGNORECASE)
INDEX = re.compile(r"(\d{1,3})\s+(\d{1,5}):(\d\d?)(?:[:.](\d\d?))?")
FILE_TYPE = re.compile(r"\s+(WAVE?|MP3|AIFF|FLAC|APE|BINARY|MOTOROLA)$", re.IGNORECASE)


class Song(NamedTuple):
    number: int
    start: float  # seconds
    end: float | None  # None at the file's end
    tags: dict[str, str]


@dataclass
class _Entry:
    number: int
    is_audio: bool
    line: int = 0
    fields: Fields = field(default_factory=dict)
    indexes: dict[int, tuple[str, float]] = field(default_factory=dict)  # each one's file and time

    @property
    def place(self) -> tuple[str, float]:
        """Where the song starts. A data track takes its pause with it."""
        return self.indexes[1 if self.is_audio and 1 in self.indexes else min(self.indexes)]


def read_sheet(path: Path) -> dict[str, list[Song]]:
    """The songs of each file, under the name that the sheet gives it."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES)
        names = b" ".join(part for part in re.split(rb'["\r\n]', data) if not part.isascii())
        return parse_sheet(data.decode(encoding_of(names), "replace"))
    except OSError as error:
        raise CsiError(f"Cannot read {path}: {error.strerror}.") from None
    except ValueError as error:
        raise CsiError(f"{path}: {error}") from None


def parse_sheet(text: str) -> dict[str, list[Song]]:
    """Raises ValueError with the mend."""
    album: Fields = {}
    entries: list[_Entry] = []
    file = ""
    for line, command, value in _commands(text):
        if command == "FILE":
            file = _unquoted(re.sub(r'(?<=")\s+\w+$', "", FILE_TYPE.sub("", value)))
        elif command == "TRACK" and (track := re.match(r"(\d{1,5})\b\s*(\S*)", value)):
            entries.append(_Entry(int(track[1]), track[2].upper() in ("AUDIO", "CDG", ""), line))
        elif command == "INDEX" and entries:
            if not (index := INDEX.fullmatch(value)):
                raise ValueError(f"line {line} must give minutes, seconds and frames, as in INDEX 01 03:25:00.")
            number, minutes, seconds, frames = (int(part or 0) for part in index.groups())
            if number in entries[-1].indexes:
                raise ValueError(f"line {line} repeats an INDEX. Delete it, or put its TRACK line before it.")
            entries[-1].indexes[number] = file, 60 * minutes + seconds + frames / FRAMES
        elif command in CREDITS:
            name = "album" if command == "TITLE" and not entries else CREDITS[command]
            (entries[-1].fields if entries else album).setdefault(name, []).append(_unquoted(value))
    return _songs(entries, album)


def _commands(text: str) -> Iterator[tuple[int, str, str]]:
    """Programs put what the format lacks, such as a composer, after REM. Any other remark is passed over."""
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        if found := COMMAND.fullmatch(line.strip()):
            command = found[1].upper()
            if command == "COMPOSER" or not re.match(r"\W*(REM\b|;|#|//)", line, re.IGNORECASE):
                yield number, command, found[2]


def _unquoted(text: str) -> str:
    """The format has no escape, so quotes within the outer two are text."""
    return text[1:].removesuffix('"') if text.startswith('"') else text


def _songs(entries: list[_Entry], album: Fields) -> dict[str, list[Song]]:
    if lacking := next((each for each in entries if each.is_audio and not each.indexes), None):
        raise ValueError(f"the track on line {lacking.line} has no start. Add one, as in INDEX 01 03:25:00.")
    placed = [each for each in entries if each.indexes]
    files: dict[str, list[Song]] = {}
    for entry, following in zip_longest(placed, placed[1:]):
        if not entry.is_audio:
            continue
        file, start = entry.place
        end = following.place[1] if following and following.place[0] == file else None
        if end is not None and end <= start:
            if following.is_audio:
                raise ValueError(f"the track on line {following.line} must start after the one before it.")
            end = None  # the data was a session of its own, whose clock starts again
        if entry is placed[0] and start >= HIDDEN:
            files[file] = [Song(0, 0, _time(start), tidied([album]))]
        songs = files.setdefault(file, [])
        taken = {song.number for song in songs}
        number = max(taken) + 1 if entry.number in taken else entry.number  # two discs' sheets that were joined
        songs.append(Song(number, _time(start), end and _time(end), tidied([entry.fields, album])))
    if not files:
        raise ValueError("it lists no audio track. A cue sheet has lines such as TRACK 01 AUDIO.")
    return files


def _time(seconds: float) -> float:
    """Short enough to be written in a name and read back, and still exact to a CD's sample."""
    return round(seconds, 5)


def embedded_songs(path: Path) -> list[Song]:
    """From a sheet in the file's tags, or else from FLAC's own list of tracks. Raises ValueError with the mend."""
    fields, flac = sheet_fields(path)
    if text := "\n".join(fields.get("cuesheet", ())).strip():
        songs, *others = parse_sheet(text).values()
        if others:
            return []  # each file of an album may carry the whole album's sheet
    elif sheet := getattr(flac, "cuesheet", None):
        entries = [
            _Entry(track.track_number, not track.type, indexes=indexes)
            for track in sheet.tracks
            if (indexes := _flac_indexes(track, flac.info.sample_rate))  # the lead-out has none
        ]
        codes = {track.track_number: track.isrc.decode("ascii", "replace") for track in sheet.tracks}
        for entry in entries:
            entry.fields["isrc"] = [codes[entry.number]]
        [songs] = _songs(entries, {}).values()
    else:
        return []
    return [song._replace(tags=song.tags | _song_tags(fields, song.number)) for song in songs]


def _flac_indexes(track: Any, rate: int) -> dict[int, tuple[str, float]]:
    return {each.index_number: ("", (track.start_offset + each.index_offset) / rate) for each in track.indexes}


def _song_tags(fields: Fields, number: int) -> dict[str, str]:
    """Those that foobar2000 keeps beside the sheet, such as CUE_TRACK01_TITLE."""
    prefix = f"cue_track{number:02}_"
    return tidied([{name.removeprefix(prefix): values for name, values in fields.items() if name.startswith(prefix)}])
