"""Whether a file stops before the end that its own header gives, as after a broken copy or download.

Some formats state their size in bytes, and others their length. A bare stream, such as ADTS, states neither.
"""

import io
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from csi.audio.headers import claimed_sound

if TYPE_CHECKING:
    from av.container import InputContainer

SLACK = 1_024  # bytes by which a writer may miscount, as by including its header
# A program that writes to a pipe cannot go back to its header, and gives a size near the largest that fits.
OPEN_ENDED = [range(2**31 - 2**24, 2**31 + 2**16), range(2**32 - 2**16, 2**32), range(2**48, 2**64)]
TIMED = "flac", "ape", "wv", "tta", "tak", "dsf", "mpc", "mpc8"  # FFmpeg has their length from a count of samples
LONGEST_PAGE = 65_307  # bytes, in Ogg
EBML, SEGMENT = b"\x1a\x45\xdf\xa3", b"\x18\x53\x80\x67"  # the two parts of a Matroska file
ASF = b"\x30\x26\xb2\x75"
ASF_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")


def stated_seconds(path: Path, container: "InputContainer") -> float:
    """0 unless the header counts the samples. Other lengths are guessed from a bit rate, or are a video's."""
    import av
    from mutagen import MutagenError, mp3

    if container.format.name == "mp3":
        with suppress(MutagenError):
            header: Any = mp3.MP3(path).info
            # Without a Xing or VBRI frame, mutagen too guesses from the bit rate.
            return header.length if header.bitrate_mode != mp3.BitrateMode.UNKNOWN else 0
    return (container.duration or 0) / av.time_base if container.format.name in TIMED else 0


def lacks_bytes(path: Path) -> bool:
    with path.open("rb") as file:
        head, length = file.read(4_096), file.seek(0, io.SEEK_END)
        if head.startswith(b"OggS"):
            return _stops_within_a_page(file, length)
        return _stated_size(file, head, length) > length + SLACK


def _stated_size(file: BinaryIO, head: bytes, length: int) -> int:
    """Up to the end of the sound. 0 if it is not stated."""
    if head[4:8] == b"ftyp":
        return _end_of_boxes(file, length)
    if head.startswith(EBML) and (at := head.find(SEGMENT) + 4) > 3 and (width := _width(head[at : at + 1])):
        unknown = 2 ** (7 * width) - 1
        size = int.from_bytes(head[at : at + width]) & unknown
        return 0 if size == unknown else at + width + size
    if head.startswith(ASF) and (at := head.find(ASF_PROPERTIES)) > 0:
        return int.from_bytes(head[at + 40 : at + 48], "little")
    if head.startswith(b".snd"):
        start, size = int.from_bytes(head[4:8]), int.from_bytes(head[8:12])
    elif head[8:12] == b"AVI ":
        start, size = 8, int.from_bytes(head[4:8], "little")
    else:
        start, size = claimed_sound(file) or (0, 0)
    return 0 if any(size in sizes for sizes in OPEN_ENDED) else start + size


def _width(first: bytes) -> int:
    """The bytes of one of Matroska's numbers, which its leading zeros give."""
    return 9 - first[0].bit_length() if first.strip(b"\0") else 0


def _end_of_boxes(file: BinaryIO, length: int) -> int:
    """Of an MP4 file. Whatever follows its sound and its index may be anything."""
    offset = end = 0
    while offset + 8 <= length:
        file.seek(offset)
        header = file.read(16)
        size = int.from_bytes(header[:4])
        size = int.from_bytes(header[8:]) if size == 1 else size
        if size < 8:
            break
        offset += size
        if header[4:8] in (b"mdat", b"moov", b"moof"):
            end = offset
    return end


def _stops_within_a_page(file: BinaryIO, length: int) -> bool:
    file.seek(max(0, length - LONGEST_PAGE))
    tail = file.read()
    if (at := tail.rfind(b"OggS\0")) < 0:
        return False
    page = tail[at:]
    return len(page) < 27 or len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]])
