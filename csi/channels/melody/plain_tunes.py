"""Made-up tunes of the plainest kind: scales, broken chords and walks in one key, in even rhythms.

A passage that many of them hold is a commonplace, and says little about which tune is sung.
"""

import hashlib
from functools import cache

import numpy as np

from csi.channels.melody.hums import Hum
from csi.channels.melody.indexed import melodies_from
from csi.channels.melody.melodies import as_melody
from csi.channels.melody.search import Effort, MelodyIndex
from csi.models.contour import load_encoder

TUNES, NOTES = 300, 56
NEAREST = 5  # tunes that a hum is held against
EFFORT = Effort(100, 400, (100, 40))
SCALE = np.array([0, 2, 4, 5, 7, 9, 11])
DEGREES = 10  # of a tune's range
RHYTHMS = (1, 1, 1, 1), (1, 1, 1, 1), (1, 1, 2), (2, 2), (2, 1, 1), (3, 1), (1.5, 0.5, 1, 1), (4,)  # beats of a bar


def plain_tune(number: int) -> np.ndarray:
    """Its draws come from a hash, so that no release of NumPy changes it."""
    draws = np.frombuffer(hashlib.shake_128(b"tune %d" % number).digest(10 * NOTES), "<u2").reshape(5, NOTES) / 2**16
    turning, repeating, skipping, varying, tempo, mode, place = draws[0, :7].tolist()
    turns, repeats, skips, bars = (draws[row] for row in range(1, 5))
    directions = np.where(np.cumsum(turns < 0.05 + 0.5 * turning) % 2, -1, 1)
    steps = (repeats > 0.4 * repeating**2) * (1 + (skips < 0.7 * skipping**2) + (skips < 0.2 * skipping**2))
    walk = int(2 * DEGREES * place) + np.cumsum(directions * steps)
    degrees = np.abs(walk % (2 * DEGREES) - DEGREES) + int(7 * mode)
    beats = np.concatenate([RHYTHMS[int(bar * (3 + varying * (len(RHYTHMS) - 3)))] for bar in bars])[:NOTES]
    edges = np.append(0, beats.cumsum()) * 0.2 * 5**tempo  # a beat takes from 0.2 s to 1 s
    return as_melody(edges[:-1], edges[1:], 55 + 12 * (degrees // 7) + SCALE[degrees % 7])


@cache
def _index(name: str) -> MelodyIndex:
    encoder = load_encoder(name)
    return MelodyIndex(
        enumerate(melodies_from(plain_tune(each), [], encoder) for each in range(TUNES)), encoder, EFFORT
    )


def plainness(hum: Hum, encoder: str) -> float:
    """Nats by which the nearest plain tunes explain a hum better than any tune would, or 0. They are no evidence."""
    nearest = [placing.statistic for placing in _index(encoder).search(hum)[:NEAREST]]
    return max(0.0, float(np.mean(nearest))) if nearest else 0.0
