"""A recording's signature: a few frames of its fingerprint, by which it is known again in another encoding.

It is short enough for a cell of a table. The frames are spread over the recording and must all fit at one offset, so a
copy may be trimmed, but a shared passage is not enough.
"""

import base64
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from csi.channels.copies.same_recording import agreement, is_same
from csi.channels.reading import reading_by
from csi.corpus.tracks import Track
from csi.features.fingerprints import SPAN, bits_of
from csi.features.layout import FRAME_SECONDS
from csi.notes import is_midi
from csi.settings import Recipe

FRAMES = 24
SHORTEST = 18  # frames of a fingerprint that can be signed: 5 s of sound
SLACK = 4  # frames that a codec may add or drop
LONGER = 1.3  # a copy may be so much longer, as the file before a trim is
PIECE = 4096  # frames of a long recording that are read at once: 16 minutes


def _places(length: int) -> np.ndarray:
    """The ends are left out, since they are what gets trimmed and faded."""
    return np.linspace(0.15 * length, 0.85 * length, FRAMES).astype(int)


class Signature(NamedTuple):
    length: int  # frames of the whole fingerprint
    frames: np.ndarray

    def __str__(self) -> str:
        return f"{self.length}:{base64.urlsafe_b64encode(self.frames.tobytes()).decode()}"

    @classmethod
    def parse(cls, text: str) -> "Signature":
        """Raises ValueError."""
        length, frames = text.split(":")
        return cls(int(length), np.frombuffer(base64.urlsafe_b64decode(frames), "<u8").reshape(FRAMES))

    def find(self, bits: np.ndarray, first: int, last: int) -> int | None:
        """The frame of `bits`, between these two, at which the recording begins. Half of it must be there."""
        if last < first:
            return None
        places = np.arange(first, last + 1)[:, None] + _places(self.length)
        laid = np.pad(bits, 1).take(places + 1, mode="clip")  # no bits beyond either end
        best = int(agreement(self.frames, laid).sum(1).argmax())
        there = (self.frames != 0) & (laid[best] != 0)
        return first + best if 2 * there.sum() >= FRAMES and is_same(self.frames[there], laid[best, there]) else None

    def could_last(self, frames: float) -> bool:
        return self.length / 2 < frames <= LONGER * self.length + SLACK

    def fits(self, bits: np.ndarray) -> bool:
        """Whether a whole fingerprint is of this recording."""
        reach = SLACK + self.length // 10  # one end may be trimmed, and the other padded
        first, last = sorted([0, len(bits) - self.length])
        return self.could_last(len(bits)) and self.find(bits, first - reach, last + reach) is not None


def signature_of(bits: np.ndarray) -> Signature | None:
    """None for a MIDI file, or a few seconds of sound."""
    return Signature(len(bits), bits[_places(len(bits))]) if len(bits) >= SHORTEST else None


def read_bits(tracks: Sequence[Track]) -> list[np.ndarray]:
    """The fingerprint of each, from its file. It is empty for a MIDI file, and for one that cannot be read."""
    with reading_by(Recipe(), [track for track in tracks if not is_midi(track.path)]) as read:
        outcomes = (None if is_midi(track.path) else next(read) for track in tracks)
        return [bits_of(each["cqt"]["cqt"]) if isinstance(each, dict) else np.zeros(0, "<u8") for each in outcomes]


def read_long(track: Track, seconds: float) -> np.ndarray:
    """The fingerprint of a whole file of any length."""
    pieces = []
    for first in range(0, int(seconds / FRAME_SECONDS) + 1, PIECE):
        [bits] = read_bits([replace(track, start=first * FRAME_SECONDS, end=(first + PIECE + SPAN) * FRAME_SECONDS)])
        pieces.append(np.pad(bits[:PIECE], (0, max(0, PIECE - len(bits)))))
    return np.concatenate(pieces)[: round(seconds / FRAME_SECONDS) - SPAN + 1]
