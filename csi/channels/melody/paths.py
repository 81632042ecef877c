"""The compiled alignment of a hum with a run of notes: the Viterbi path of a model in which each note has a length.

Times are the hum's frames. `totals[note, LONGEST + t]` is the best score of the frames before `t`, if that note begins
there. A path may leave the hum's beginning or its end unmatched, as when someone coughs or loses the tune.
"""

import numpy as np
from numpy import ndarray

from csi.storage.compiling import compiled

NOTHING = np.float32(-1e9)
LONGEST = 96  # frames of a note
BAND = 64  # frames around its expected end, within which a note ends. A fixed number lets the loops be vectorised
SHORT, SKIP = 6, np.float32(4)  # a note of fewer frames may be left out, at this cost
EDGE = np.float32(2)  # the cost of a first or last note, of which the hum may hold any part
UNMATCHED, UNMATCHED_FRAME = 6.0, 0.15  # the cost of an unmatched beginning or end, and of each of its frames


@compiled
def _limits(expected: float) -> tuple[int, int, int, int]:
    """A note's least and most frames, its most as the first or the last, and its row of the length scores."""
    most, partly = min(LONGEST, int(1.7 * expected + 6)), min(LONGEST, int(1.3 * expected + 2))
    return max(1, int(0.4 * expected - 1)), most, partly, min(int(2 * expected + 0.5), 2 * LONGEST - 1)


@compiled
def _fill(scores: ndarray, length_scores: ndarray, pitches: ndarray, edges: ndarray, totals: ndarray) -> None:
    frames, band = scores.shape[2] - BAND - 1, np.empty(BAND, np.float32)
    for note, pitch in enumerate(pitches):
        expected, own, before, after = edges[note + 1] - edges[note], scores[pitch], totals[note], totals[note + 1]
        least, most, partly, row = _limits(expected)
        first = min(max(1, int(edges[note + 1]) - BAND // 2), frames)
        at, skip = np.uint64(LONGEST + first), SKIP if expected < SHORT else -NOTHING  # unsigned needs no check
        for step in range(np.uint64(BAND)):
            band[step] = max(after[at + step], before[at + step] - skip)
        for length in range(np.uint64(least), np.uint64(most + 1)):
            bonus = length_scores[row, length]
            for step in range(np.uint64(BAND)):
                total = before[at - length + step] + own[length, np.uint64(first) + step] + bonus
                band[step] = total if total > band[step] else band[step]
        for step in range(np.uint64(BAND)):
            after[at + step] = band[step]
        for end in range(first, min(partly + 1, frames)):
            after[LONGEST + end] = max(after[LONGEST + end], own[end, end] - EDGE)
        for part in range(1, partly + 1 if first + BAND > frames else 0):
            total = before[LONGEST + frames - part] + own[part, frames] - EDGE
            after[LONGEST + frames] = max(after[LONGEST + frames], total)


@compiled
def _trace(
    scores: ndarray,
    length_scores: ndarray,
    pitches: ndarray,
    edges: ndarray,
    totals: ndarray,
    end: int,
    starts: ndarray,
) -> None:
    """Writes the `starts` of the best path that stops at frame `end`."""
    frames, note = scores.shape[2] - BAND - 1, int(totals[: len(edges), LONGEST + end].argmax())
    by_length = np.empty(LONGEST + 1, np.float32)
    starts[note] = end
    while end > 0 and totals[note, LONGEST + end] > totals[0, LONGEST + end]:  # the first row has matched nothing
        note -= 1
        expected, own, before = edges[note + 1] - edges[note], scores[pitches[note], :, end], totals[note, end:]
        least, most, partly, row = _limits(expected)
        by_length[:] = NOTHING
        if expected < SHORT:
            by_length[0] = before[LONGEST] - SKIP
        for length in range(least, most + 1):
            by_length[length] = before[LONGEST - length] + own[length] + length_scores[row, length]
        for length in range(1, partly + 1 if end == frames else 0):
            by_length[length] = max(by_length[length], before[LONGEST - length] + own[length] - EDGE)
        if end <= partly and end < frames:
            by_length[end] = own[end] - EDGE
        end -= int(by_length.argmax())
        starts[note] = end


@compiled
def best_paths(
    scores: ndarray, length_scores: ndarray, pitches: ndarray, edges: ndarray, spans: ndarray
) -> tuple[ndarray, ndarray]:
    """Each run's score, and the frame at which each of its notes begins, or -1. The last note is followed by its end.

    A run has (notes,) rows of `scores` as `pitches`, and the (notes + 1,) frames at which they are expected as `edges`.
    Only the notes within its `span` are used. `scores` has `BAND` more ends than the hum, which no path takes.
    """
    frames = scores.shape[2] - BAND - 1
    found, starts = np.empty(len(pitches), np.float32), np.full(edges.shape, -1, np.int16)
    unmatched = (-UNMATCHED - UNMATCHED_FRAME * np.arange(frames + 1)).astype(np.float32)
    totals = np.full((edges.shape[1], LONGEST + scores.shape[2]), NOTHING)
    endings = np.empty(frames + 1, np.float32)
    for run, (first, stop) in enumerate(spans):
        for row in totals[: stop - first + 1]:
            for end in range(1, frames + 1):
                row[np.uint64(LONGEST + end)] = unmatched[np.uint64(end)]
        _fill(scores, length_scores, pitches[run, first:stop], edges[run, first : stop + 1], totals)
        endings[:] = NOTHING
        for row in totals[: stop - first + 1]:
            for step in range(np.uint64(frames + 1)):
                total = row[np.uint64(LONGEST) + step]
                endings[step] = total if total > endings[step] else endings[step]
        endings[:frames] += unmatched[:0:-1]
        end = int(endings.argmax())
        found[run] = endings[end]
        _trace(
            scores,
            length_scores,
            pitches[run, first:stop],
            edges[run, first : stop + 1],
            totals,
            end,
            starts[run, first:],
        )
    return found, starts
