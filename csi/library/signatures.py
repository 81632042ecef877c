"""A recording's signature: a few frames of its fingerprint, by which it is known again in another encoding.

It is short enough for a cell of a table. The frames are spread over the recording and must all fit at one offset, so a
copy may be trimmed, but a shared passage is not enough. Agreement is as in `csi.channels.copies.same_recording`.
"""

import base64
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from csi.cores import cores
from csi.corpus.tracks import Track
from csi.errors import UnusableAudio
from csi.features.chroma import CLASSES
from csi.features.compute import compute, compute_many
from csi.features.fingerprints import BITS, SPAN, bits_of
from csi.features.layout import FRAME_SECONDS
from csi.library.identities import IN_PROCESS
from csi.notes import is_midi
from csi.settings import Recipe

FRAMES = 18
SAME = 0.33  # on half of Covers80, 27 trimmed and encoded copies had at least 0.42, and other tracks at most 0.23
SLACK = 4  # frames that a codec may add or drop
LONGER = 1.3  # a copy may be so much longer, as the file before a trim is
PIECE = 4096  # frames of a long recording that are read at once: 16 minutes


def _places(length: int) -> np.ndarray:
    """The ends are left out, since they are what gets trimmed and faded."""
    return np.linspace(0.15 * length, 0.85 * length, FRAMES).astype(int)


def _transposed_agreement(one: np.ndarray, other: np.ndarray) -> float:
    """The best in any other key.

    A note's neighbouring bins and its overtones change with it, so the same playing a semitone or an octave away can
    agree as well as a poor copy. But it agrees still better once it is moved back, and a copy does not.
    """
    a, b = (np.unpackbits(each.view(np.uint8)).reshape(-1, BITS) for each in (one, other))
    equal = ((x[:, bins:] == y[:, :-bins]).mean() for bins in range(1, CLASSES + 1) for x, y in ((a, b), (b, a)))
    return 2 * float(max(equal)) - 1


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
        if last < first or not len(bits):
            return None
        places = np.arange(first, last + 1)[:, None] + _places(self.length)
        inside = (places >= 0) & (places < len(bits)) & (self.frames != 0)
        unequal = np.bitwise_count(bits[places.clip(0, len(bits) - 1)] ^ self.frames)
        counts = inside.sum(1)
        agreements = ((1 - unequal * (2 / BITS)) * inside).sum(1) / counts.clip(1) * (2 * counts >= FRAMES)
        best = int(agreements.argmax())
        if agreements[best] < SAME:
            return None
        moved = _transposed_agreement(self.frames[inside[best]], bits[places[best, inside[best]]])
        return first + best if agreements[best] > moved else None

    def could_last(self, frames: float) -> bool:
        return self.length / 2 < frames <= LONGER * self.length + SLACK

    def fits(self, bits: np.ndarray) -> bool:
        """Whether a whole fingerprint is of this recording."""
        if not self.could_last(len(bits)):
            return False
        reach = SLACK + self.length // 10  # one end may be trimmed, and the other padded
        first, last = sorted([0, len(bits) - self.length])
        return self.find(bits, first - reach, last + reach) is not None


def signature_of(bits: np.ndarray) -> Signature | None:
    """None for a MIDI file, or a few seconds of sound."""
    return Signature(len(bits), bits[_places(len(bits))]) if len(bits) >= FRAMES else None


def read_bits(tracks: Sequence[Track]) -> Iterator[np.ndarray]:
    """The fingerprint of each, from its file. It is empty for one that cannot be read."""
    readable = [each for each in tracks if each.path and each.path.is_file() and not is_midi(each.path)]
    found = {}
    if len(readable) > IN_PROCESS:
        outcomes = compute_many(((track, ["cqt"]) for track in readable), Recipe(), cores())
        for track, outcome in zip(readable, outcomes, strict=True):
            if not isinstance(outcome, UnusableAudio):
                found[id(track)] = bits_of(outcome["cqt"]["cqt"])
    else:
        for track in readable:
            with suppress(UnusableAudio):
                found[id(track)] = bits_of(compute(track, ["cqt"], Recipe())["cqt"]["cqt"])
    return (found.get(id(track), np.zeros(0, "<u8")) for track in tracks)


def read_long(track: Track, seconds: float) -> np.ndarray:
    """The fingerprint of a whole file of any length."""
    pieces = []
    for first in range(0, int(seconds / FRAME_SECONDS) + 1, PIECE):
        [bits] = read_bits([replace(track, start=first * FRAME_SECONDS, end=(first + PIECE + SPAN) * FRAME_SECONDS)])
        pieces.append(np.pad(bits[:PIECE], (0, max(0, PIECE - len(bits)))))
    return np.concatenate(pieces)[: round(seconds / FRAME_SECONDS) - SPAN + 1]
