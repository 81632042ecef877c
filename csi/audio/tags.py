"""A file's tags, under one set of names whatever its format. Several values of a tag are joined by `;`.

mutagen reads them. It cannot read Matroska's tags or a WAV file's INFO list, so FFmpeg adds what is still missing.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from csi.audio import opened
from csi.errors import UnusableAudio
from csi.storage.encodings import WESTERN, encoding_of

if TYPE_CHECKING:
    from av.container import InputContainer

# Each tag's names, in lower case: in Vorbis comments and APE, then in ID3, MP4 and ASF.
NAMES = {
    "title": ["title", "tit2", "©nam"],
    "artist": ["artist", "tpe1", "©art", "author"],
    "album": ["album", "talb", "©alb", "wm/albumtitle"],
    "isrc": ["isrc", "tsrc", "wm/isrc"],
    "composer": ["composer", "tcom", "©wrt", "wm/composer"],
    "work": ["work", "©wrk", "wm/work"],
    "album_artist": ["albumartist", "album artist", "album_artist", "tpe2", "aart", "wm/albumartist"],
}
TAGS = ["title", "artist", "album", "isrc", "composer"]  # those that results show
LONGEST_TAG = 500  # characters
LYRICS = re.compile(r"(un)?synced ?lyrics|lyrics(-\w+)?|uslt|©lyr|wm/lyrics")  # the names of tags that hold them
ISRC = re.compile(r"[A-Z]{2}[A-Z0-9]{3}\d{7}")

Fields = dict[str, list[str]]  # the values under each name, which is in lower case


def read_tags(path: Path) -> dict[str, str]:
    """Those of `TAGS` that it has, and the `work` of a movement. A file that cannot be read has none."""
    with suppress(UnusableAudio, OSError):
        if path.is_file():  # a pipe would wait for ever
            with opened(path) as container:
                return tags_of(path, container)
    return {}


def tags_of(path: Path, container: "InputContainer") -> dict[str, str]:
    """As `read_tags`, for a file that is open."""
    return tidied([*_blocks(path), _container_fields(container)])


def lyrics_in(path: Path) -> list[str]:
    """Each text of a song's words in its tags. Those with times are in the LRC format, and come first."""
    blocks = list(_blocks(path))
    with suppress(UnusableAudio), opened(path) as container:
        blocks.append(_container_fields(container))
    texts = [text for block in blocks for name in filter(LYRICS.fullmatch, block) for text in block[name]]
    return sorted(texts, key=lambda text: not re.search(r"\[\d+:\d", text))


def tidied(blocks: Iterable[Fields]) -> dict[str, str]:
    """Each tag comes from the first of the blocks that has it."""
    tags: dict[str, str] = {}
    for block in blocks:
        for tag, names in NAMES.items():
            values = [_one_line(value) for name in names for value in block.get(name, ())]
            if text := ";".join(dict.fromkeys(filter(None, _isrcs(values) if tag == "isrc" else values))):
                tags.setdefault(tag, _one_line(text))
    if album_artist := tags.pop("album_artist", ""):
        tags.setdefault("artist", album_artist)
    return tags


def _one_line(text: str) -> str:
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f\ufeff]", " ", text).split())[:LONGEST_TAG]


def _isrcs(values: Iterable[str]) -> list[str]:
    """In a WAV file, ISRC may also mean "source"."""
    codes = (re.sub(r"[- ]", "", code).upper() for value in values for code in re.split("[;,/]", value))
    return [code for code in codes if ISRC.fullmatch(code)]


def _attempt(read: Callable[..., Any], path: Path, **options: Any) -> Any:
    with suppress(Exception):  # mutagen fails on damaged tags in many ways, and the sound may still be good
        return read(path, **options)
    return None


def _native(path: Path) -> Any:
    """mutagen's file, if it is of a format that has tags of its own."""
    import mutagen
    from mutagen import aiff, asf, dsdiff, dsf, flac, mp4, oggflac, oggopus, oggspeex, oggvorbis, wave

    formats = [flac.FLAC, mp4.MP4, asf.ASF, wave.WAVE, aiff.AIFF, dsf.DSF, dsdiff.DSDIFF]
    formats += [oggvorbis.OggVorbis, oggopus.OggOpus, oggflac.OggFLAC, oggspeex.OggSpeex]
    return _attempt(mutagen.File, path, options=formats)


def sheet_fields(path: Path) -> tuple[Fields, Any]:
    """The tags in which programs keep a cue sheet, and mutagen's file, which for FLAC may have one of its own."""
    from mutagen.apev2 import APEv2

    file = _native(path)
    return _fields(_attempt(APEv2, path)) | _fields(getattr(file, "tags", None)), file


def _blocks(path: Path) -> Iterator[Fields]:
    """Each block of tags, the fullest kind first. Programs add ID3 and APE tags to files of any format."""
    from mutagen.apev2 import APEv2
    from mutagen.id3 import ID3

    yield _fields(getattr(_native(path), "tags", None))
    yield _fields(_attempt(ID3, path, load_v1=False))
    yield _fields(_attempt(APEv2, path))
    yield _fields(_attempt(ID3, path))  # with ID3v1, whose values stop at 30 letters


def _fields(tags: Any) -> Fields:
    from mutagen import apev2, id3

    fields: Fields = {}
    for key, value in tags.items() if tags else ():
        name = key.lower().rpartition(":")[2]  # a user's own name follows ID3's `TXXX:` and MP4's `----:com.apple...:`
        if isinstance(value, id3.TextFrame) and not isinstance(value, id3.COMM):
            is_old = value.encoding == id3.Encoding.LATIN1
            fields[name] = [_old_text(str(each).encode("latin-1")) if is_old else str(each) for each in value]
        elif isinstance(value, id3.USLT | id3.SYLT):
            fields.setdefault("lyrics", []).append(_lyrics_of(value))
        elif isinstance(value, list | apev2.APETextValue) and not re.search("cov(r|er)|picture", name):
            fields[name] = [_old_text(each) if isinstance(each, bytes) else str(each) for each in value]
    return fields


def _lyrics_of(frame: Any) -> str:
    text = frame.text if frame.FrameID == "USLT" else _as_lrc(frame.text, in_time=frame.format == 2)
    return text if frame.encoding else _old_text(text.encode("latin-1"))


def _as_lrc(parts: list[tuple[str, int]], in_time: bool) -> str:
    """ID3's timed lines, or syllables of which a line's first follows a line break. Times are milliseconds."""
    are_lines, text = not any(part.startswith(("\n", "\r")) for part, _ in parts), ""
    for part, time in parts:
        if are_lines or not text or part.startswith(("\n", "\r")):
            text += f"\n[{time // 60_000}:{time % 60_000 / 1000:06.3f}]" if in_time else "\n"
        text += part.strip("\r\n")
    return text


def _old_text(data: bytes) -> str:
    """Where a format asks for Latin-1, programs write UTF-8 or their own code page."""
    with suppress(UnicodeError):
        return data.decode()
    is_other_script = re.search(rb"[\x80-\xff]{3}", data)  # accents do not come three in a row
    return data.decode(encoding_of(data) if is_other_script else WESTERN, "replace")


def _container_fields(container: "InputContainer") -> Fields:
    found = container.metadata.items()
    return {name.lower(): [_old_text(value.encode(errors="surrogateescape"))] for name, value in found}
