"""What a file holds, read without decoding it: a digest of its sound, and its tags.

The digest covers the bytes of the audio stream that is played, so a file's name, tags and cover art do not change it.
"""

import hashlib
import io
import re
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from csi.audio import blocks, main_stream, opened
from csi.audio.headers import PIECE, PatchedFile, repaired
from csi.audio.tags import tags_of
from csi.errors import UnusableAudio
from csi.storage.atomic import file_digest

if TYPE_CHECKING:
    from av.container import InputContainer

READER = 1  # raised whenever the same bytes may give another digest or other tags, so that libraries read them again
BARE = "mp3", "flac"  # their packets follow one another to the end, so they are read in bulk, which is far quicker


class Contents(NamedTuple):
    digest: str
    tags: dict[str, str]  # as `read_tags` gives them


def read_contents(path: Path) -> Contents:
    """Raises as `blocks` does."""
    if path.is_file():
        with suppress(UnusableAudio), path.open("rb") as file:
            with opened(path) as container:
                tags = tags_of(path, container)
            sound = repaired(file) or _without_last_tags(file)
            with opened(path, sound) as container:
                return Contents(_digest(container, sound or file), tags)
    next(blocks(path, any_length=True))  # says what is wrong with it
    return Contents(file_digest(path), {})


def _digest(container: "InputContainer", file: PatchedFile | BinaryIO) -> str:
    import av

    stream = main_stream(container)
    if not (codec := stream.codec_context):
        raise UnusableAudio("no decoder")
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


def _without_last_tags(file: BinaryIO) -> PatchedFile | None:
    """FFmpeg would pass some of the tags at a file's end on as sound. None if there are none."""
    end = length = file.seek(0, io.SEEK_END)
    while 0 < (size := _last_tag_size(file, end)) < end:
        end -= size
    return PatchedFile(file, end, {}) if end < length else None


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
