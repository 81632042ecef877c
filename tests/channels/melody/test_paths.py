"""The compiled alignment against the plain recursion."""

from functools import cache

import numpy as np
import pytest

from csi.channels.melody import paths
from csi.channels.melody.likelihoods import length_scores
from csi.channels.melody.paths import BAND, EDGE, LONGEST, NOTHING, SHORT, SKIP, best_paths

LENGTHS = length_scores()


def unmatched(frames):
    return -paths.UNMATCHED - paths.UNMATCHED_FRAME * frames


def plain(scores, pitches, edges, frames):
    """The best score, and that of each note with a given beginning and end."""

    def own(note, start, end):
        expected, length, options = edges[note + 1] - edges[note], end - start, [-np.inf]
        first = min(max(1, int(edges[note + 1]) - BAND // 2), frames)
        if not first <= end < first + BAND and not (start == 0 and first <= end):
            return -np.inf
        if not length:
            return -SKIP if expected < SHORT else -np.inf
        if start and max(1, int(0.4 * expected - 1)) <= length <= int(1.7 * expected + 6):
            options.append(LENGTHS[int(2 * expected + 0.5), length])
        if (start == 0) != (end == frames) and length <= int(1.3 * expected + 2):
            options.append(-EDGE)
        return max(options) + scores[pitches[note], min(length, LONGEST), end]

    @cache
    def before(note, end):
        if not end:
            return 0
        starts = range(max(0, end - 30), end + 1) if note else ()
        return max([unmatched(end), *(before(note - 1, start) + own(note - 1, start, end) for start in starts)])

    endings = [(note, end) for note in range(len(edges)) for end in range(1, frames + 1)]
    return max(before(note, end) + (unmatched(frames - end) if end < frames else 0) for note, end in endings), own


@pytest.mark.parametrize("seed", range(12))
def test_score_and_path_are_the_plain_ones(seed):
    random = np.random.default_rng(seed)
    frames, count = int(random.integers(40, 110)), int(random.integers(4, 18))
    scores = random.normal(-1, 2, (5, LONGEST + 1, frames + 1)).astype(np.float32)
    pitches = random.integers(5, size=count).astype(np.int16)
    edges = (random.uniform(-15, 15) + np.append(0, random.uniform(2, 13, count).cumsum())).astype(np.float32)
    padded = np.pad(scores, ((0, 0), (0, 0), (0, BAND)), constant_values=NOTHING)
    [score], [starts] = best_paths(padded, LENGTHS, pitches[None], edges[None], np.array([[0, count]]))

    expected, own = plain(scores, pitches, edges, frames)
    assert score == pytest.approx(expected, abs=1e-3)
    notes = np.flatnonzero(starts >= 0)
    first, last = starts[notes[[0, -1]]]
    along = sum(own(note, int(starts[note]), int(starts[note + 1])) for note in notes[:-1])
    along += (unmatched(first) if first else 0) + (unmatched(frames - last) if last < frames else 0)
    assert along == pytest.approx(expected, abs=1e-3)
