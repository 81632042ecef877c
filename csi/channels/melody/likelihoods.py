"""How likely a hum's frames are as a note of some pitch, in nats above their likelihood under any tune at all.

A note's pitch is off as a whole, and its frames scatter around that. Both errors, and that of its length, have heavy
tails. The widths were tuned on the synthetic hums of `csi.channels.melody.mistakes`.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from csi.channels.melody.hums import Hum
from csi.channels.melody.paths import BAND, LONGEST, NOTHING

BIN, MARGIN = 0.25, 5  # semitones between two pitches of the table, and beyond the hum's own range
FRAME_ERROR, NOTE_ERROR = 0.35, 0.5  # semitones
FRAME_WEIGHT, WORST_FRAME = 0.5, -7.5  # neighbouring frames repeat each other, so each counts in part
LENGTH_ERROR, LEAST_LENGTH_ERROR = 0.18, 1.2  # a share of the length, and frames
MISSED_ONSET, LEGATO = 4.0, 0.7  # the cost of a clear onset within a note, and of a note that begins with none
NOTE_BONUS = 0.4  # the best path stands for many near it, and more so with each note
USUAL_INTERVAL, USUAL_LENGTH = 2.5, 8  # semitones and frames, in any tune


class Table(NamedTuple):
    scores: np.ndarray  # (pitches, lengths from 0 to `LONGEST`, the frames at which a note may end, and `BAND`)
    lowest: float  # the first pitch


def _heavy_tailed(deviations: np.ndarray) -> np.ndarray:
    """The log density of Student's t with two degrees of freedom, less its peak."""
    return -1.5 * np.log1p(deviations**2 / 2)


def length_scores() -> np.ndarray:
    """(expected lengths in half frames, lengths in frames)."""
    expected = np.arange(2 * LONGEST)[:, None] / 2
    spread = np.hypot(LENGTH_ERROR * expected, LEAST_LENGTH_ERROR)
    return (_heavy_tailed((np.arange(LONGEST + 1) - expected) / spread) - np.log(spread)).astype(np.float32)


def _under_any_tune(scores: np.ndarray, pitches: np.ndarray) -> np.ndarray:
    """The log likelihood of the first 0, 1, 2... frames, summed over all sequences of notes: the forward algorithm."""
    intervals = np.exp(-np.abs(pitches[:, None] - pitches) / USUAL_INTERVAL)
    intervals /= intervals.sum(0)
    lengths = -(np.log(np.arange(1, LONGEST + 1) / USUAL_LENGTH) ** 2) - np.log(np.arange(1, LONGEST + 1))
    totals, next_pitch = np.zeros(scores.shape[2]), np.full((scores.shape[2], len(pitches)), -np.log(len(pitches)))
    for end in range(1, len(totals)):
        most = min(end, LONGEST)
        paths = next_pitch[end - most : end][::-1] + scores[:, 1 : most + 1, end].T + lengths[:most, None]
        ending = np.exp(paths - paths.max()).sum(0)
        totals[end] = paths.max() + np.log(ending.sum())
        next_pitch[end] = paths.max() + np.log(intervals @ ending)
    return totals


def table_of(hum: Hum) -> Table:
    """The last one is kept, since a hum is searched for among a library's tunes and then among plain ones."""
    return _table_of(np.array(hum[1:], float).tobytes())


@lru_cache(1)
def _table_of(frames_as_bytes: bytes) -> Table:
    hum = Hum(0, *np.frombuffer(frames_as_bytes).reshape(3, -1))
    low, high = np.quantile(hum.pitch, [0.02, 0.98])
    pitches = np.arange(low - MARGIN, high + MARGIN, BIN)
    frames = _heavy_tailed((hum.pitch - pitches[:, None]) / FRAME_ERROR).clip(WORST_FRAME) * FRAME_WEIGHT * hum.weight
    sums = np.pad(frames.cumsum(1), ((0, 0), (1, 0))).astype(np.float32)
    ends = np.arange(len(hum.pitch) + 1)
    starts = (ends - np.arange(LONGEST + 1)[:, None]).clip(0)
    in_tune = sums[:, None] - sums[:, starts]

    errors = np.exp(_heavy_tailed((pitches[:, None] - pitches) / NOTE_ERROR), dtype=np.float32)
    best = in_tune.max(0)
    likelihoods = np.tensordot(errors / errors.sum(1).max(), np.exp((in_tune - best).clip(-60)), 1)

    onsets = np.append(0, hum.onsets.cumsum())
    within = (onsets[(ends - 1).clip(0)] - onsets.take(starts + 2, mode="clip")).clip(0)
    near = (onsets.take(ends + 2, mode="clip") - onsets[(ends - 1).clip(0)]).clip(0, 1)
    scores = np.log(likelihoods) + np.float32(best + NOTE_BONUS - MISSED_ONSET * within - LEGATO * (1 - near[starts]))
    totals = _under_any_tune(scores, pitches)
    scores -= np.float32(totals - totals[starts])
    return Table(np.pad(scores, ((0, 0), (0, 0), (0, BAND)), constant_values=NOTHING), float(pitches[0]))
