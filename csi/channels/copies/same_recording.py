"""Whether two fingerprints are of one recording, and exactly where a query holds the recording that a track is.

Agreement is the share of equal bits less the share of unequal ones, so it is near 0 for any two recordings and near 0.6
for a copy, whose frames begin at other times. On half of Covers80, ten-second copies with noise or a change of
speed had at least 0.43, and other versions and unrelated songs at most 0.15. `SAME` lies between.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from csi.audio.interpolation import rows_at
from csi.channels.alignment import Times
from csi.channels.candidates import hamming_distances
from csi.features.chroma import CLASSES, is_chroma
from csi.features.fingerprints import BITS, SPAN, bits_of
from csi.features.layout import BINS, FRAME_SECONDS

SAME, GOES_ON = 0.3, 0.2  # the agreement of a whole copy, and of the frames that lengthen it
SPEEDS = 1.015 ** np.array([0, -1, 1, -2, 2, -3, 3, -4, 4])  # of the query: up to 6% slow or fast
PROBE, BLOCK = 40, 10  # frames: 9 s, which finds a copy; 2.3 s, by which it is followed
LEAST_BLOCKS = 3
SHORT = round(30 / FRAME_SECONDS)  # frames of a track that a probe of the query may well miss
REACH = round(600 / FRAME_SECONDS)  # frames to either side of a probe


def agreement(ours: np.ndarray, theirs: np.ndarray, semitones: int = 0) -> np.ndarray:
    """Of each frame, with `ours` transposed down. A frame without bits, such as silence, agrees with nothing."""
    unequal = np.bitwise_count(((ours.byteswap() << semitones) ^ theirs.byteswap()) >> semitones)
    return np.where((ours != 0) & (theirs != 0), 1 - unequal * (2 / (BITS - semitones)), 0)


def is_same(ours: np.ndarray, theirs: np.ndarray) -> bool:
    """Whether these frames of two fingerprints, laid over each other, are one recording.

    A note's neighbouring bins and its overtones change with it, so the same playing a semitone or an octave away can
    agree as well as a poor copy. But it agrees still better once it is transposed back, and a copy does not.
    """
    found = agreement(ours, theirs).mean()
    both_ways = np.stack([ours, theirs]), np.stack([theirs, ours])
    transposed = (agreement(*both_ways, semitones).mean(1).max() for semitones in range(1, CLASSES + 1))
    return bool(found >= SAME and found > max(transposed))


class Playing(NamedTuple):
    """The query as it was if it has since been sped up, with its pitch rising as on a tape or not."""

    speed: float
    semitones: float
    bits: np.ndarray

    def around(self, moment: float, size: int) -> int:
        """The first of so many frames around a second of the query."""
        return max(0, min(round(moment / FRAME_SECONDS * self.speed - size / 2), len(self.bits) - size))


class Copy(NamedTuple):
    times: Times  # in the query, then in the track
    semitones: int  # the track's above the query's
    tempo_ratio: float  # the track's speed over the query's
    agreement: float


def _agreements(probes: np.ndarray, bits: np.ndarray) -> np.ndarray:
    """(probes, offsets in the track): each probe's mean `agreement`, as one Hamming distance for speed."""
    size = probes.shape[1]
    theirs = np.ascontiguousarray(sliding_window_view(bits, size))
    unequal = hamming_distances(probes, theirs).astype(np.float32)
    if not probes.all():  # a frame without bits counts as half unequal
        unequal += (probes == 0) @ (BITS / 2 - np.bitwise_count(theirs).astype(np.float32)).T
    return 1 - unequal * np.float32(2 / BITS / size)


def _followed(query: np.ndarray, track: np.ndarray) -> tuple[int, list[int]]:
    """The best run of the query's blocks through the track: its first block, and each one's offset.

    An offset may be a frame early or late, which takes up the error in the speed.
    """
    blocks = query[: len(query) // BLOCK * BLOCK].reshape(-1, BLOCK)
    totals = np.zeros((len(blocks) + 1, BLOCK + len(track) + 2), np.float32)  # with a margin of zeros before
    for row, gains in enumerate(_agreements(blocks, track) - GOES_ON):
        before = sliding_window_view(totals[row], 3)[: len(gains)].max(1)
        totals[row + 1, BLOCK + 1 :][: len(gains)] = (before + gains).clip(0)
    row, column = divmod(int(totals.argmax()), totals.shape[1])
    offsets: list[int] = []
    while totals[row, column] > 0:
        offsets.insert(0, column - BLOCK - 1)
        row, column = row - 1, offsets[0] + int(totals[row - 1][offsets[0] :][:3].argmax())
    return row, offsets


def playings_of(cqt: np.ndarray) -> list[Playing]:
    """From a stored CQT."""
    found = []
    for speed in SPEEDS.tolist() if len(cqt) >= SPAN and not is_chroma(cqt) else ():
        slowed = rows_at(cqt.astype(np.float32), np.arange(0, len(cqt) - 0.999, 1 / speed))
        for semitones in {0, 12 * np.log2(speed)}:
            found.append(Playing(speed, semitones, bits_of(rows_at(slowed.T, np.arange(BINS) + semitones).T)))
    return found


class CopyFinder:
    """For one query of so many seconds."""

    def __init__(self, playings: Sequence[Playing], seconds: float) -> None:
        self.playings, self.seconds = playings, seconds

    def find(self, bits: np.ndarray, seconds: float, moments: Sequence[float]) -> Copy | None:
        """In a track of these bits and seconds. `moments` are where in the query it is likeliest to be."""
        if not (size := self._probe_size(bits)):
            return None
        if len(bits) < min(SHORT, len(self.playings[0].bits)):
            return self.find_whole(bits, seconds)
        tried = [(playing, playing.around(moment, size)) for playing in self.playings for moment in moments]
        found = _agreements(np.array([playing.bits[first : first + size] for playing, first in tried]), bits)
        if found.max() < SAME:
            return None
        best, offset = divmod(int(found.argmax()), found.shape[1])
        playing, first = tried[best]
        return self._extent(bits, seconds, playing, first, offset)

    def find_whole(self, bits: np.ndarray, seconds: float) -> Copy | None:
        """A track that is shorter than the query, by looking for its middle there."""
        if not (size := self._probe_size(bits)) or len(bits) >= len(self.playings[0].bits):
            return None
        offset = (len(bits) - size) // 2
        along = [_agreements(bits[None, offset : offset + size], each.bits)[0] for each in self.playings]
        best = int(np.argmax([each.max() for each in along]))
        if along[best].max() < SAME:
            return None
        return self._extent(bits, seconds, self.playings[best], int(along[best].argmax()), offset)

    def _probe_size(self, bits: np.ndarray) -> int:
        """0 if either is too short."""
        size = min(PROBE, len(bits), min((len(playing.bits) for playing in self.playings), default=0))
        return size if size >= LEAST_BLOCKS * BLOCK else 0

    def _extent(self, bits: np.ndarray, seconds: float, playing: Playing, first: int, offset: int) -> Copy | None:
        """From a probe that begins at the frame `first`, and was found at the track's `offset`."""
        own_from, from_ = max(0, first - REACH), max(0, offset - REACH)
        block, offsets = _followed(playing.bits[own_from : first + REACH], bits[from_ : offset + REACH])
        if len(offsets) < LEAST_BLOCKS - 1:
            return None
        ours = playing.bits[own_from + block * BLOCK :][: len(offsets) * BLOCK]
        theirs = bits[from_ + np.add.outer(offsets, np.arange(BLOCK)).ravel()]
        if not is_same(ours, theirs):
            return None
        length = len(offsets) * BLOCK + SPAN - 1
        own = (own_from + block * BLOCK + np.array([0, length])) * FRAME_SECONDS / playing.speed
        other = (from_ + np.array([offsets[0], offsets[-1] + BLOCK + SPAN - 1])) * FRAME_SECONDS
        # About a block before either recording's end could not be followed, and belongs to the copy.
        spare = np.minimum([own[0], self.seconds - own[1]], [other[0], seconds - other[1]])
        spare = np.where(spare < 1.2 * BLOCK * FRAME_SECONDS, spare, 0) * [-1, 1]
        speed = 1 if abs(playing.speed - 1) < 0.02 else playing.speed  # a few seconds cannot tell so little
        if len(offsets) >= BLOCK:
            speed = playing.speed * np.polyfit(np.arange(len(offsets)), offsets, 1)[0] / BLOCK
        times = *(own + spare).tolist(), *(other + spare).tolist()
        return Copy(times, -round(playing.semitones), 1 / float(speed), float(agreement(ours, theirs).mean()))
