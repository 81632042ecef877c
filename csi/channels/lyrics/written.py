"""Lyrics that someone has written down: in an `.lrc` file beside a track, in its tags, or in a karaoke MIDI file."""

import math
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from csi.audio.tags import lyrics_in
from csi.channels.lyrics.words import Line, Transcript, words_of
from csi.corpus.recordings import loosely, names_in
from csi.corpus.tracks import Track
from csi.corpus.walk import size_and_time
from csi.notes import is_midi, read_syllables
from csi.storage.encodings import encoding_of

FEWEST = 8  # different words. Fewer are a note such as "Instrumental", or where the file was bought
LARGEST = 1_000_000  # bytes of an .lrc file that are read
LONGEST_LINE = 10  # seconds, since only a line's start is written
TIME = re.compile(r"[\[<]\s*(?:(\d{1,2}):(?=\d+:\d+[.,]))?(\d{1,4}):(\d{1,2})(?:[.,:](\d{1,3}))?\s*[\]>]")
OFFSET = re.compile(r"\[\s*offset\s*:\s*([+-]?\d{1,7})\s*\]", re.IGNORECASE)  # milliseconds sooner
BRACKETS = re.compile(r"\[[^\[\]]*\]")  # around a time, a title or the name of a section
CREDIT = re.compile(r"(?i)([作编編]?[词詞曲]|制作人?|lyrics( by)?|lyricist|composer|music|written by)\s*[:\uff1a]")

Timed = tuple[float, str]  # a line's start, and its text


def decoded(data: bytes) -> str:
    with suppress(UnicodeError):
        return data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    return data.decode(encoding_of(re.sub(rb"\[[ -Z]*\]", b"", data)), "replace")


def _seconds(time: re.Match[str]) -> float:
    hours, minutes, seconds, fraction = time.groups("0")
    return 3600 * int(hours) + 60 * int(minutes) + float(f"{seconds}.{fraction}")


def _with_ends(timed: Iterable[Timed]) -> list[Line]:
    """A line with no text only ends the one before it."""
    ordered = sorted(timed, key=lambda line: line[0])
    lines, following = [], math.inf
    for at in reversed(range(len(ordered))):
        start, text = ordered[at]
        if at + 1 < len(ordered) and ordered[at + 1][0] > start:
            following = ordered[at + 1][0]
        if text := " ".join(text.split()):
            lines.append(Line(round(start, 1), round(min(following, start + LONGEST_LINE), 1), text))
    return lines[::-1]


def parse_lyrics(text: str) -> list[Line]:
    """LRC or plain text. A line may have several times, and its words may have their own.

    A line with no time takes those of the one above it. Where most lines have none, all are taken to have none.
    """
    sooner = int(offset[1]) / 1000 if (offset := OFFSET.search(text)) else 0
    timed, plain, above, timed_rows = list[Timed](), list[Line](), list[float](), 0
    for row in text.replace("\0", "").splitlines():
        words = " ".join(BRACKETS.sub("", TIME.sub("", row)).split())
        words = "" if CREDIT.match(words) else words
        times = list(TIME.finditer(row))
        leading = [time for time in times if not TIME.sub("", row[: time.start()]).strip()]
        if starts := [time for time in leading if time[0].startswith("[")] or times[:1]:
            above, timed_rows = [max(0, _seconds(time) - sooner) for time in starts], timed_rows + 1
        timed += [(start, words) for start in above if starts or words]
        if words:
            plain.append(Line(None, None, words))
    return _with_ends(timed) if 2 * timed_rows >= len(plain) else plain


def _karaoke_lines(syllables: list[tuple[float, bytes]]) -> Iterator[Timed]:
    """A slash begins a line in a .kar file, and a line break ends one in a standard file."""
    texts = decoded(b"\0".join(data.replace(b"\0", b"") for _, data in syllables)).split("\0")
    start, line = 0.0, ""
    for (time, _), text in zip(syllables, texts, strict=False):
        for at, part in enumerate(re.split(r"[\\/\r\n]", text)):
            if line and (at or time - start > LONGEST_LINE):
                yield start, line
                line = ""
            start, line = start if line else time, line + part.removesuffix("-")
    yield start, line


@lru_cache(256)
def _lrc_names(folder: Path, stamp: str) -> dict[str, str]:
    """By their loose spelling. A folder is listed again only when its `stamp` changes."""
    return {loosely(name): name for name in names_in(folder) if name.lower().endswith(".lrc")}


def lrc_beside(path: Path) -> Path | None:
    """One that is spelt exactly as the track comes first."""
    names, listed = [f"{path.stem}.lrc", f"{path.name}.lrc"], _lrc_names(path.parent, size_and_time(path.parent))
    names += [listed[name] for name in map(loosely, names) if name in listed]
    return next(filter(os.path.isfile, map(path.with_name, names)), None)


def _sources(path: Path) -> Iterator[tuple[str, list[Line]]]:
    """The one that is easiest to correct comes first."""
    with suppress(OSError):
        if lrc := lrc_beside(path):
            with lrc.open("rb") as file:
                yield "lrc", parse_lyrics(decoded(file.read(LARGEST)))
    if is_midi(path):
        yield "midi", _with_ends(_karaoke_lines(read_syllables(path)))
    else:
        yield from (("tags", parse_lyrics(text)) for text in lyrics_in(path))


def _within(lines: list[Line], start: float, end: float) -> list[Line]:
    """Lines with no times cannot be told to belong to a span."""
    return [
        line._replace(start=round(line.start - start, 1), end=round(min(line.end, end) - start, 1))
        for line in lines
        if line.start is not None and line.end is not None and start <= line.start < end
    ]


def written_lyrics(track: Track) -> Transcript | None:
    assert track.path
    for source, lines in _sources(track.path):
        if track.start or track.end:
            lines = _within(lines, track.start or 0, track.end or math.inf)
        if len(set(words_of(" ".join(line.text for line in lines)))) >= FEWEST:
            return Transcript(tuple(lines), source)
    return None
