"""What a file holds, read without decoding it: a digest of its sound, and its tags.

The digest covers the bytes of the first audio stream, so a file's name, tags and cover art do not change it.
"""

import hashlib
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from csi.audio import CONTAINERS, blocks
from csi.audio.headers import PIECE, Mended, mended
from csi.storage.atomic import file_digest

if TYPE_CHECKING:
    from av.container import InputContainer

# Each tag's names in FFmpeg, in lower case. The first that a file has is taken.
TAGS = {
    "title": ["title"],
    "artist": ["artist", "album_artist"],
    "album": ["album"],
    "isrc": ["isrc", "tsrc", "trc", "wm/isrc"],
    "composer": ["composer", "tcm"],
}
BARE = "mp3", "flac"  # their packets follow one another to the end, so they are read in bulk, which is far quicker
LONGEST_TAG = 500  # characters
ISRC = re.compile(r"[A-Z]{2}[A-Z0-9]{3}\d{7}")


class Contents(NamedTuple):
    digest: str
    tags: dict[str, str]  # those of `TAGS` that it has


def read_contents(path: Path) -> Contents:
    """Raises as `blocks` does."""
    import av

    if path.is_file():
        with suppress(av.FFmpegError, IndexError), path.open("rb") as file:
            with _opened(mended(file) or path) as container:
                tags = _tags(container)
            sound = mended(file) or _without_last_tags(file)
            with _opened(sound or path) as container:
                return Contents(_digest(container, sound or file), tags)
    next(blocks(path, any_length=True))  # says what is wrong with it
    return Contents(file_digest(path), {})


@contextmanager
def _opened(source: Mended | Path) -> Iterator["InputContainer"]:
    import av

    options = {"format_whitelist": ",".join(CONTAINERS), "protocol_whitelist": "file"}
    name = f"file:{source.absolute()}" if isinstance(source, Path) else source
    with av.open(name, "r", container_options=options, metadata_errors="replace") as container:
        yield container


def _digest(container: "InputContainer", file: Mended | BinaryIO) -> str:
    import av

    stream = container.streams.audio[0]
    if not (codec := stream.codec_context):
        raise IndexError("no decoder")
    digest = hashlib.sha256(f"{codec.codec.canonical_name} {codec.sample_rate} {codec.layout.nb_channels}".encode())
    with suppress(av.InvalidDataError, av.EOFError):  # where a file was cut
        for packet in container.demux(stream):
            if container.format.name in BARE and packet.pos is not None:
                file.seek(packet.pos)
                while piece := file.read(PIECE):
                    digest.update(piece)
                break
            digest.update(packet)
    return digest.hexdigest()[:32]


def _without_last_tags(file: BinaryIO) -> Mended | None:
    """FFmpeg would pass some of the tags at a file's end on as sound. None if there are none."""
    end = length = file.seek(0, io.SEEK_END)
    while 0 < (size := _last_tag_size(file, end)) < end:
        end -= size
    return Mended(file, end, {}) if end < length else None


def _last_tag_size(file: BinaryIO, end: int) -> int:
    """The bytes of an APE, Lyrics3, ID3v2 or ID3v1 tag that stops at `end`, or 0."""
    start = file.seek(max(0, end - 128))
    tail = file.read(end - start)
    if tail[-32:].startswith(b"APETAGEX"):
        has_header = tail[-9] & 0x80
        return int.from_bytes(tail[-20:-16], "little") + (32 if has_header else 0)
    if lyrics := re.search(rb"(\d{6})LYRICS200\Z", tail):
        return int(lyrics[1]) + len(lyrics[0])
    if tail[-10:].startswith(b"3DI\x04"):
        return 20 + sum(byte << 7 * place for place, byte in enumerate(reversed(tail[-4:])))
    return 128 if tail.startswith(b"TAG") else 0


def _text(text: str) -> str:
    """As one line."""
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f\ufeff]", " ", text).split())[:LONGEST_TAG]


def _tags(container: "InputContainer") -> dict[str, str]:
    # Ogg keeps its tags on the stream. Elsewhere a stream's title is a label such as "Stereo".
    holder = container.streams.audio[0] if container.format.name == "ogg" else container
    found = {name.lower(): value for name, value in holder.metadata.items()}
    tags = {tag: next(filter(None, (_text(found.get(name, "")) for name in names)), "") for tag, names in TAGS.items()}
    code = re.sub(r"[- ]", "", tags["isrc"]).upper()
    tags["isrc"] = code if ISRC.fullmatch(code) else ""  # in a WAV file, ISRC may also mean "source"
    return {tag: text for tag, text in tags.items() if text}
