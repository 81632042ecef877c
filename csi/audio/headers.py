"""Files of chunks (WAV, RF64, Wave64, AIFF, CAF) whose header has the wrong size for their sound.

A recorder that stops early or writes to a pipe leaves such a header. FFmpeg believes it, so it is shown a repaired one.
"""

import io
import re
import zlib
from collections.abc import Iterator
from struct import Struct
from typing import Any, BinaryIO, NamedTuple

SLACK = 8_192  # bytes after the sound that may be anything: some programs fill the disk's last block
PIECE = 1 << 20  # bytes read at once, and searched for tags at the file's end
UNSET = 8  # a sound chunk of no more bytes holds only its own fields
TEXT = re.compile(rb"[\t\n\r -~]+")
NAME = re.compile(rb"[ -~]{4}")
CHUNKS = re.compile(
    rb"LIST|list|id3 |ID3 |bext|iXML|axml|_PMX|cue |smpl|inst|acid|cart|levl|fact|PEAK|JUNK|junk|PAD |FLLR|data"
    rb"|COMM|COMT|MARK|INST|NAME|AUTH|ANNO|APPL|info|free"
)
# Tags that are appended by programs that know nothing of chunks.
TAGS = re.compile(rb"ID3[\x02-\x04]\x00[\x00\x40\x80][\x00-\x07]|APETAGEX|TAG.{125}\Z", re.DOTALL)


class Layout(NamedTuple):
    first: int  # the first chunk's offset
    header: Struct  # of a chunk: its name and its size
    size: Struct  # the sound's
    alignment: int = 2
    sound: bytes = b"data"
    counted: int = 0  # bytes of its own header that a chunk's size includes
    sound_size_at: int = 0  # if it is kept in 64 bits, outside the sound's chunk


RIFF = Layout(12, Struct("<4sI"), Struct("<I"))
LAYOUTS = {
    b"RIFF": RIFF,
    b"RF64": RIFF._replace(size=Struct("<Q"), sound_size_at=28),
    b"BW64": RIFF._replace(size=Struct("<Q"), sound_size_at=28),
    b"RIFX": Layout(12, Struct(">4sI"), Struct(">I")),
    b"FORM": Layout(12, Struct(">4sI"), Struct(">I"), sound=b"SSND"),
    b"riff": Layout(40, Struct("<4s12xQ"), Struct("<Q"), alignment=8, counted=24),
    b"caff": Layout(8, Struct(">4sQ"), Struct(">Q"), alignment=1),
}


class PatchedFile(io.RawIOBase):
    """A file up to `end`, with the bytes at some offsets replaced."""

    def __init__(self, file: BinaryIO, end: int, patches: dict[int, bytes]) -> None:
        self._file, self._end, self._patches = file, end, patches
        file.seek(0)

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origin = (0, self._file.tell(), self._end)[whence]
        return self._file.seek(min(max(0, origin + offset), self._end))

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        start = self._file.tell()
        count = self._file.readinto(memoryview(buffer)[: self._end - start])  # type: ignore[attr-defined]
        for offset, patch in self._patches.items():
            for index, byte in enumerate(patch, offset - start):
                if 0 <= index < count:
                    buffer[index] = byte
        return count


def repaired(file: BinaryIO) -> PatchedFile | None:
    """The file as it should have been written, or None if it can be read as it is."""
    magic, length = _read(file, 0, 4), file.seek(0, io.SEEK_END)
    if magic == b".snd" and _read(file, 8, 4) == bytes(4):  # FFmpeg ignores an AU file's size, but refuses 0
        return PatchedFile(file, length, {8: b"\xff" * 4})
    layout = LAYOUTS.get(magic)
    if not layout or not (sound := _sound(file, layout)):
        return None
    start, size_at, claimed = sound
    plausible = UNSET < claimed <= length - start
    if plausible and _only_chunks_follow(file, layout, start + claimed, length):
        return None
    end = _sound_end(file, layout, start, length)
    if plausible and (_is_padding(file, start + claimed, end) or _is_foreign(file, start, start + claimed)):
        return None
    largest = 256**layout.size.size - 1  # a WAV of over 4 GB says so, and is read to its end
    patches = {size_at: layout.size.pack(min(end - start + layout.counted, largest))}
    if magic in (b"FORM", b"riff"):  # only for these does FFmpeg heed the whole file's size too
        whole = end - layout.header.size + layout.counted
        patches[layout.header.size - layout.size.size] = layout.size.pack(min(whole, largest))
    return PatchedFile(file, end, patches)


def claimed_sound(file: BinaryIO) -> tuple[int, int] | None:
    """The offset and the size of the sound, as the header has them. None for a file of another kind."""
    layout = LAYOUTS.get(_read(file, 0, 4))
    sound = _sound(file, layout) if layout else None
    return (sound[0], sound[2]) if sound else None


def _read(file: BinaryIO, offset: int, count: int) -> bytes:
    file.seek(offset)
    return file.read(count)


def _chunks(file: BinaryIO, layout: Layout, offset: int) -> Iterator[tuple[bytes, int, int]]:
    """The name, start and claimed end of each chunk's content, until something else comes."""
    length = file.seek(0, io.SEEK_END)
    while (start := offset + layout.header.size) <= length:
        name, size = layout.header.unpack(_read(file, offset, layout.header.size))
        if not NAME.fullmatch(name):
            return
        size = max(0, size - layout.counted)
        yield name, start, start + size
        offset = start + size + -size % layout.alignment


def _sound(file: BinaryIO, layout: Layout) -> tuple[int, int, int] | None:
    """Where it starts, where its size is written, and that size."""
    start = next((start for name, start, _ in _chunks(file, layout, layout.first) if name == layout.sound), None)
    if not start:
        return None
    size_at = layout.sound_size_at or start - layout.size.size
    if len(size := _read(file, size_at, layout.size.size)) < layout.size.size:
        return None
    return start, size_at, layout.size.unpack(size)[0] - layout.counted


def _only_chunks_follow(file: BinaryIO, layout: Layout, end: int, length: int) -> bool:
    """Samples can look like one chunk's name, but hardly like a usual one, or like chunks that fill the file."""
    for offset in end, end + -end % layout.alignment:  # not every program pads
        following = _read(file, offset, 8)
        if CHUNKS.match(following) or TAGS.match(following):
            return True
        last = max((stop for _, _, stop in _chunks(file, layout, offset) if stop <= length), default=offset)
        if _is_padding(file, last, length):
            return True
    return False


def _is_padding(file: BinaryIO, start: int, end: int) -> bool:
    """Whether these bytes are few, or all but a few are one value."""
    filler = _read(file, start + SLACK, 1)
    pieces = (_read(file, offset, min(PIECE, end - offset)) for offset in range(start + SLACK, end, PIECE))
    return not any(piece.strip(filler) for piece in pieces)


def _is_foreign(file: BinaryIO, start: int, end: int) -> bool:
    """Whether text follows the sound, or packed data: bytes that do not compress, though the sound's own do."""
    own, following = _read(file, max(start, end - SLACK), min(SLACK, end - start)), _read(file, end, SLACK)
    packed = len(zlib.compress(following)) >= len(following) and len(zlib.compress(own)) < 0.97 * len(own)
    return packed or bool(TEXT.fullmatch(following[1:]))  # a byte may pad the sound


def _sound_end(file: BinaryIO, layout: Layout, start: int, length: int) -> int:
    """The file's end, less the chunks and tags that close it."""
    first = max(start, length - PIECE)
    tail = _read(file, first, PIECE)
    end = first + tag.start() if (tag := TAGS.search(tail)) else length
    for found in CHUNKS.finditer(tail, 0, end - first):
        stops = [stop for _, _, stop in _chunks(file, layout, first + found.start())]
        if any(0 <= each - stop < layout.alignment for stop in stops for each in (end, length)):
            return first + found.start()
    return end
