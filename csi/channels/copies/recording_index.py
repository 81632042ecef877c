"""Which of many tracks hold the same recording as a given one, in a time that hardly grows with their number.

Each frame gets a 32-bit code from the slow changes of the next seconds, which a codec, a gain or a cut leaves nearly
as they were. A track is filed under its steadiest codes. A shared code only proposes where to lay two tracks over each
other, and their fingerprints decide. A copy that plays faster or slower is not looked for.
"""

import weakref
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import combinations
from tempfile import SpooledTemporaryFile
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from csi.channels.copies.same_recording import GOES_ON, agreement, is_same
from csi.features.chroma import CLASSES, is_chroma
from csi.features.fingerprints import BITS, bits_of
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
FLOOR = 0.01  # of a track's loudest bin; a frame that stays under it may be a codec's noise
IN_MEMORY = 16 << 20  # bytes of fingerprints, which take 8 kB for four minutes; more go to a temporary file

# Fixed mixtures of the CQT's bins. Each bit then hears the whole spectrum, and no bit rests on an empty band.
_MIXTURES = np.random.default_rng(0).standard_normal((BINS, MOMENTS * MOMENT_BITS), np.float32)
_FIVES = np.array(list(combinations(range(CLASSES), 5))[::12][:BITS])  # a set of pitch classes for each bit


class Sound(NamedTuple):
    bits: np.ndarray  # its fingerprint, with none in its silences
    codes: np.ndarray  # (half frames,) uint32, since a copy's frames may fall between the original's; 0 for no change
    steadiness: np.ndarray  # (frames,) how far the weakest bit of each whole frame's code is from turning


def _chroma_bits(chroma: np.ndarray) -> np.ndarray:
    """In place of a fingerprint, for a track that is stored as chroma alone.

    A faithful cover has nearly the same chroma. So each bit is the parity of five pitch classes' rises, which raises
    their agreement to the fifth power.
    """
    smooth = chroma[1:] + chroma[:-1]
    rises = smooth[APART:] > smooth[:-APART]
    return np.packbits(rises[:, _FIVES].sum(2).ravel() % 2).view("<u8")


def sound_of(cqt: np.ndarray) -> Sound:
    """From a stored CQT. A track of under 5 s has no codes."""
    count = len(cqt) - SPAN + 1
    if count < 1:
        return Sound(np.zeros(0, "<u8"), np.zeros(0, "<u4"), np.zeros(0, np.float32))
    level = cqt.astype(np.float32)
    bits = _chroma_bits(level[:, :CLASSES]) if is_chroma(level) else bits_of(level)
    bits[level[: len(bits)].max(1) <= FLOOR] = 0
    smooth = sliding_window_view(level @ _MIXTURES, len(SMOOTHING), axis=0) @ SMOOTHING
    change = (smooth[APART:] - smooth[:-APART]).reshape(-1, MOMENTS, MOMENT_BITS)
    values = np.concatenate([change[moment * MOMENT_STEP :][:count, moment] for moment in range(MOMENTS)], axis=1)
    codes = np.empty(2 * count - 1, "<u4")
    codes[::2], codes[1::2] = (np.packbits(each.ravel() > 0).view("<u4") for each in (values, values[1:] + values[:-1]))
    sizes = np.abs(values)
    return Sound(bits, codes, sizes.min(1) / (sizes.mean(1) + 1e-4))


def _steadiest_frames(steadiness: np.ndarray, shortest: int | None) -> np.ndarray:
    """The best frame of each stretch, so that an excerpt of the `shortest` frames has some."""
    stretch = -(-len(steadiness) // CODES_A_TRACK)
    stretch = max(1, stretch if shortest is None else min(stretch, (shortest - SPAN) // CODES_A_CLIP))
    padded = np.pad(steadiness, (0, -len(steadiness) % stretch)).reshape(-1, stretch)
    frames = np.arange(len(padded)) * stretch + padded.argmax(1)
    return frames[steadiness[frames] > 0]


def share_a_passage(ours: np.ndarray, theirs: np.ndarray, offset: int) -> bool:
    """Whether two fingerprints hold one recording for long enough, where `theirs` is `offset` frames ahead."""
    least = max(1, min(PASSAGE, PASSAGE_SHARE * min(np.count_nonzero(ours), np.count_nonzero(theirs))))
    ours, theirs = ours[max(0, -offset) :], theirs[max(0, offset) :]
    heard = np.flatnonzero(ours[: len(theirs)] | theirs[: len(ours)])  # shared silence is skipped
    ours, theirs = ours[heard], theirs[heard]
    totals = np.cumsum(np.append(0, agreement(ours, theirs) - GOES_ON))
    end = np.argmax(totals - np.minimum.accumulate(totals))  # of the run of frames that gains the most
    start = np.argmin(totals[: end + 1])
    return bool(end - start >= least) and is_same(ours[start:end], theirs[start:end])


class RecordingIndex:
    """It holds 1 kB of a four-minute track, and up to 12 kB if the `shortest` to be looked up have few frames."""

    def __init__(self, sounds: Iterable[Sound], shortest: int | None = None) -> None:
        self._fingerprints, self._starts = SpooledTemporaryFile(IN_MEMORY), [0]  # noqa: SIM115
        weakref.finalize(self, self._fingerprints.close)
        filed = [np.zeros((0, 3), np.uint32)]  # rows of code, track and frame
        for track, sound in enumerate(sounds):
            frames = _steadiest_frames(sound.steadiness, shortest)
            codes, first = np.unique(sound.codes[2 * frames], return_index=True)
            filed.append(np.column_stack([codes, np.full(len(codes), track), frames[first]]).astype(np.uint32))
            self._starts.append(self._starts[-1] + self._fingerprints.write(sound.bits.tobytes()))
        rows = np.concatenate(filed)
        order = np.argsort(rows[:, 0], kind="stable")
        self._codes, self._tracks, self._frames = (column[order] for column in rows.T)

    def _bits(self, track: int) -> np.ndarray:
        start, end = self._starts[track : track + 2]
        self._fingerprints.seek(start)
        return np.frombuffer(self._fingerprints.read(end - start), "<u8")

    def _offsets(self, codes: np.ndarray, but: int | None) -> dict[int, Counter[int]]:
        """For each track that shares a code, how many codes say that it is so many frames ahead."""
        order = np.argsort(codes)  # sorted lookups stay in the processor's cache
        first, last = (np.searchsorted(self._codes, codes[order], side) for side in ("left", "right"))
        offsets: dict[int, Counter[int]] = defaultdict(Counter)
        for place in np.flatnonzero((first < last) & (codes[order] != 0)):
            for row in range(first[place], min(last[place], first[place] + TRACKS_A_CODE)):
                if (track := int(self._tracks[row])) != but:
                    offsets[track][int(self._frames[row]) - int(order[place]) // 2] += 1
        return offsets

    def copies_of(self, sound: Sound, but: int | None = None) -> list[int]:
        """The tracks that hold its recording, by their numbers. `but` is its own, if it is one of them."""
        copies = []
        for track, offsets in self._offsets(sound.codes, but).items():
            # A code changes slowly, so it may be found a frame early or late.
            near = {offset + late for offset, _ in offsets.most_common(OFFSETS_A_PAIR) for late in (-1, 0, 1)}
            bits = self._bits(track)
            if any(share_a_passage(sound.bits, bits, offset) for offset in near):
                copies.append(track)
        return sorted(copies)
