"""The melody of a solo recording: its pitch contour, cut into notes. It suits an instrument as well as a voice."""

import numpy as np

from csi.channels.melody.contours import Contour
from csi.channels.melody.hums import FRAME, Hum, frames_of
from csi.channels.melody.melodies import MELODY_NOTE, as_melody

SHORTEST, LONGEST = 3, 250  # frames of a note
NEW_NOTE = 1.2  # the cost of one more note, in squared semitones of a frame; a clear onset makes it a gain
ONSET = 2.0


def _starts(sung: Hum) -> np.ndarray:
    """The frames at which notes begin, so that each frame is nearest its note's pitch: optimal partitioning."""
    weight, first, second = (np.append(0, (sung.weight * sung.pitch**power).cumsum()) for power in range(3))
    costs, begins = np.full(len(weight), np.inf), np.zeros(len(weight), int)
    costs[0], new_note = 0, NEW_NOTE - ONSET * sung.onsets
    for end in range(SHORTEST, len(weight)):
        at = slice(max(0, end - LONGEST), end - SHORTEST + 1)
        scatter = second[end] - second[at] - (first[end] - first[at]) ** 2 / (weight[end] - weight[at] + 1e-6)
        totals = costs[at] + new_note[at] + scatter.clip(0)
        costs[end], begins[end] = totals.min(), at.start + totals.argmin()
    starts = [begins[-1]]
    while starts[-1]:
        starts.append(begins[starts[-1]])
    return np.array(starts[::-1])


def solo_melody(contour: Contour) -> np.ndarray:
    """Empty if no tune is heard."""
    if not (sung := frames_of(contour)):
        return np.zeros(0, MELODY_NOTE)
    starts = _starts(sung)
    weights = np.add.reduceat(sung.weight, starts)
    pitches = np.add.reduceat(sung.weight * sung.pitch, starts) / (weights + 1e-9)
    ends = np.maximum.reduceat((sung.weight > 0) * np.arange(1, len(sung.weight) + 1), starts)
    heard = weights >= 0.5
    return as_melody(sung.start + FRAME * starts[heard], sung.start + FRAME * ends[heard], pitches[heard])
