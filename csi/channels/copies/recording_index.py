"""Which of many tracks hold the same recording as a given one, in a time that hardly grows with their number.

Each frame gets a 32-bit code from the slow changes of the next seconds, which a codec, a gain or a cut leaves nearly
as they were. A track is filed under its steadiest codes. Two tracks that share a code are then laid over each other at
those frames. If the codes around them are alike too, the fine changes of the two CQTs decide. A copy that plays faster
or slower is not looked for.
"""

from collections import Counter, defaultdict
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from csi.features.chroma import is_chroma
from csi.features.layout import BINS, FRAME_SECONDS

SMOOTHING = np.hanning(9)[1:-1].astype(np.float32)  # the weights of the frames that are averaged
APART = 4  # frames between the averages that are compared
MOMENTS, MOMENT_STEP, MOMENT_BITS = 4, 3, 8  # a code has 8 bits from each of 4 moments, 3 frames apart
CODES_A_TRACK = 96  # at most, unless short clips are to be looked up
CODES_A_CLIP = 12  # are filed within any stretch as long as such a clip, since a codec spoils most
SPAN = len(SMOOTHING) + APART + (MOMENTS - 1) * MOMENT_STEP  # frames that decide a code
TRACKS_A_CODE = 16  # at most, since a drone or a test tone gives many tracks one code
OFFSETS_A_PAIR = 4  # at most so many ways of laying two tracks over each other are tried
PASSAGE = round(30 / FRAME_SECONDS)  # frames that must agree, so that a shared jingle makes no copy
PASSAGE_SHARE = 0.75  # of the shorter track is enough
FLOOR = 0.01  # of a track's loudest bin; what lies far under it may be a codec's noise
LIKELY = 0.3  # the share of equal bits, less that of unequal ones, in the codes of a passage that is worth reading
# The least correlation, in the shortest and the longest passage. Unrelated recordings have about 0, and two people who
# hum the same tune for 8 s reach 0.73.
SAME = 0.85, 0.65

# Fixed mixtures of the CQT's bins. Each bit then hears the whole spectrum, and no bit rests on an empty band.
_MIXTURES = np.random.default_rng(0).standard_normal((BINS, MOMENTS * MOMENT_BITS), np.float32)


class Codes(NamedTuple):
    values: np.ndarray  # (frames,) uint32
    steadiness: np.ndarray  # (frames,) how far the weakest bit is from turning; 0 where nothing changes


def codes_of(cqt: np.ndarray) -> Codes:
    """From a stored CQT. A track of under 5 s has none, and neither has one that is stored as chroma."""
    count = len(cqt) - SPAN + 1
    if count < 1 or is_chroma(cqt):
        return Codes(np.zeros(0, "<u4"), np.zeros(0, np.float32))
    smooth = sliding_window_view(np.asarray(cqt, np.float32) @ _MIXTURES, len(SMOOTHING), axis=0) @ SMOOTHING
    change = (smooth[APART:] - smooth[:-APART]).reshape(-1, MOMENTS, MOMENT_BITS)
    values = np.concatenate([change[moment * MOMENT_STEP :][:count, moment] for moment in range(MOMENTS)], axis=1)
    sizes = np.abs(values)
    return Codes(np.packbits(values.ravel() > 0).view("<u4"), sizes.min(1) / (sizes.mean(1) + 1e-4))


def steadiest_frames(codes: Codes, shortest: int) -> np.ndarray:
    """The best frame of each stretch, so that an excerpt of the `shortest` frames has some."""
    stretch = max(1, min(-(-len(codes.values) // CODES_A_TRACK), (shortest - SPAN) // CODES_A_CLIP))
    padded = np.pad(codes.steadiness, (0, -len(codes.values) % stretch)).reshape(-1, stretch)
    frames = np.arange(len(padded)) * stretch + padded.argmax(1)
    return frames[codes.steadiness[frames] > 0]


def _laid_over(one: np.ndarray, other: np.ndarray, offset: int) -> tuple[np.ndarray, np.ndarray]:
    """The frames that both have, where `other` is `offset` frames ahead."""
    one, other = one[max(0, -offset) :], other[max(0, offset) :]
    return one[: len(other)], other[: len(one)]


def _passage(*frames: int) -> int:
    return max(1, min(PASSAGE, round(PASSAGE_SHARE * min(frames))))


def _sums(values: np.ndarray, passage: int) -> np.ndarray:
    """Over each passage, of which there may be none."""
    totals = np.cumsum(np.r_[0.0, values])
    return totals[passage:] - totals[:-passage]


def _is_likely(one: np.ndarray, other: np.ndarray, offset: int) -> bool:
    passage = _passage(len(one), len(other))
    unequal = np.bitwise_count(np.bitwise_xor(*_laid_over(one, other, offset))) / (MOMENTS * MOMENT_BITS)
    return bool((_sums(1 - 2 * unequal, passage) >= LIKELY * passage).any())


def _changes(cqt: np.ndarray) -> np.ndarray:
    """Of the level in both time and frequency, so that a gain, a filter and a steady sound drop out."""
    level = cqt.astype(np.float32)
    level = np.log(level[2:] + 2 * level[1:-1] + level[:-2] + 2 * FLOOR * level.max(initial=FLOOR))
    in_time = level[2:] - level[:-2]
    return in_time[:, 2:] - in_time[:, :-2]


def share_a_passage(one: np.ndarray, other: np.ndarray, offset: int) -> bool:
    """Whether two CQTs hold one recording, where `other` is `offset` frames ahead. Shared silence is skipped."""
    passage = _passage(*(int((cqt.max(1) > FLOOR).sum()) - 4 for cqt in (one, other)))  # `_changes` has 4 frames less
    one, other = _laid_over(one, other, offset)
    is_heard = np.maximum(one, other).max(1) > FLOOR
    a, b = _changes(one[is_heard]), _changes(other[is_heard])
    both, own, others = (_sums((x * y).sum(1), passage) for x, y in ((a, b), (a, a), (b, b)))
    least = np.interp(passage, [0, PASSAGE], SAME)
    return bool((both > least * np.sqrt(np.abs(own * others)) + 1e-6).any())


class RecordingIndex:
    """Of the tracks that `read` gives by their numbers. It keeps 5 kB of a four-minute one.

    It keeps up to three times that if the `shortest` tracks to be looked up have few frames.
    """

    def __init__(self, read: Callable[[int], np.ndarray], count: int, shortest: int) -> None:
        self.read = read
        self.values: list[np.ndarray] = []
        filed = [np.zeros((0, 3), np.uint32)]  # rows of code, track and frame
        for track in range(count):
            codes = codes_of(read(track))
            frames = steadiest_frames(codes, shortest)
            values, first = np.unique(codes.values[frames], return_index=True)
            filed.append(np.column_stack([values, np.full(len(values), track), frames[first]]).astype(np.uint32))
            self.values.append(codes.values)
        rows = np.concatenate(filed)
        self.codes, self.tracks, self.frames = rows[np.argsort(rows[:, 0], kind="stable")].T.copy()

    def _offsets(self, codes: Codes) -> dict[int, Counter[int]]:
        """For each track that shares a code, how many codes say that it is so many frames ahead."""
        order = np.argsort(codes.values)  # sorted lookups stay in the processor's cache
        first, last = (np.searchsorted(self.codes, codes.values[order], side) for side in ("left", "right"))
        offsets: dict[int, Counter[int]] = defaultdict(Counter)
        for place in np.flatnonzero((first < last) & (codes.steadiness[order] > 0)):
            for row in range(first[place], min(last[place], first[place] + TRACKS_A_CODE)):
                offsets[int(self.tracks[row])][int(self.frames[row]) - int(order[place])] += 1
        return offsets

    def copies_of(self, cqt: np.ndarray) -> list[int]:
        """The tracks that hold its recording. A copy's frames may fall between the original's, so both are tried."""
        copies: set[int] = set()
        level = cqt.astype(np.float32)
        shifts = level, (level[1:] + level[:-1]) / 2
        for codes in map(codes_of, shifts):
            for track, offsets in self._offsets(codes).items():
                tried = (offset for offset, _ in offsets.most_common(OFFSETS_A_PAIR))
                likely = {offset for offset in tried if _is_likely(codes.values, self.values[track], offset)}
                if likely and track not in copies:
                    other, near = self.read(track), {offset + late for offset in likely for late in (-1, 0, 1)}
                    if any(share_a_passage(shifted, other, offset) for offset in near for shifted in shifts):
                        copies.add(track)
        return sorted(copies)
