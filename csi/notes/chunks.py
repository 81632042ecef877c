"""Where a MIDI file's header and tracks lie, inside whatever wraps them: RIFF, MacBinary, a tag or a mail header."""

import re
import struct
from typing import NamedTuple

from csi.errors import UnusableAudio

MOST_TRACKS = 2_000  # their channels, each pitched or drums, still fit a note's `part`
TRACK, END = b"MTrk", b"\xff\x2f\0"  # how a track begins and ends
_HEADER = re.compile(rb"MThd\0\0\0[\6-\xff]")


class Chunks(NamedTuple):
    in_turn: bool  # type 2: each track is a piece of its own
    division: int  # ticks in a quarter, or SMPTE's frames and ticks
    tracks: list[tuple[int, int]]  # where each one's events start and stop
    cut_short: bool


def _next_track(content: bytes, at: int) -> int:
    """Past a chunk of another kind, whose own bytes may spell anything. -1 if there is none."""
    beyond = at + 8 + int.from_bytes(content[at + 4 : at + 8], "big")
    return (
        beyond if not content.startswith(TRACK, at) and content.startswith(TRACK, beyond) else content.find(TRACK, at)
    )


def _stop(content: bytes, start: int) -> int:
    """Where a track's events stop, which may lie beyond the file. Many programs state its length wrongly."""
    stated = start + int.from_bytes(content[start - 4 : start], "big")
    if content.startswith(TRACK, stated):
        return stated
    following = content.find(TRACK, start)
    ends_sooner = 0 <= following < stated and content.endswith(END, start, following)
    if stated <= len(content) and content.endswith(END, start, stated) and not ends_sooner:
        return stated
    if following >= 0:
        return following
    last = content.rfind(END, start)
    return last + len(END) if last >= 0 else stated


def chunks_of(content: bytes) -> Chunks:
    if not (header := _HEADER.search(content)):
        raise UnusableAudio("unreadable: damaged, or not a standard MIDI file")
    at = header.start() + 14
    if at > len(content):
        raise UnusableAudio("cut short before its first note")
    kind, stated, division = struct.unpack_from(">3H", content, at - 6)
    if not (division & 0xFF if division >> 15 else division):
        raise UnusableAudio("unreadable: its header gives no unit of time")
    tracks: list[tuple[int, int]] = []
    # Beyond the stated number, a track that does not follow at once is the wrapper's, or another file's.
    while len(tracks) < stated or content.startswith(TRACK, at):
        if not 0 <= (found := _next_track(content, at)) <= len(content) - 8:
            break
        if len(tracks) == MOST_TRACKS:
            raise UnusableAudio(f"more than {MOST_TRACKS:,} tracks, which is the limit for a MIDI file")
        at = _stop(content, found + 8)
        tracks.append((found + 8, min(at, len(content))))
    return Chunks(kind == 2, division, tracks, at > len(content) or len(tracks) < stated)
