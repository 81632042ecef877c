"""Whether a file with an unfamiliar ending holds audio."""

import re
from contextlib import suppress
from pathlib import Path

from csi.audio import blocks
from csi.errors import UnusableAudio

UNFINISHED = ".part", ".partial", ".crdownload", ".download"  # a browser or yt-dlp is still writing it
LEAST = 0.2  # seconds; FFmpeg finds a frame or two of MP3 in many a file
HEAD = 2_048  # bytes
TEXT = re.compile(rb"[^\x00-\x08\x0e-\x1a]*")
# What often lies beside music: pictures, booklets, archives, UTF-16 logs, arrays and databases. FFmpeg would search
# a megabyte of each, and now and then take it for MP3.
OTHER = re.compile(
    rb"\xff\xd8\xff|\x89PNG|GIF8|II\*\0|MM\0\*|%PDF|PK\x03\x04|Rar!|7z\xbc|\x1f\x8b|\xff\xfe.\0|\x93NUMPY|\x89HDF|SQLite"
)


def is_recording(path: Path) -> bool:
    with suppress(UnusableAudio, OSError):
        if path.suffix.lower() in UNFINISHED or not path.is_file():
            return False
        with path.open("rb") as file:
            head = file.read(HEAD)
        if not TEXT.fullmatch(head) and not OTHER.match(head):
            return sum(len(samples) / rate for samples, rate in blocks(path, end=2 * LEAST)) > LEAST
    return False
