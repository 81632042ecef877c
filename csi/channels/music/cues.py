"""Cues that tell music from talk and noise: a row of numbers for each frame of 0.232 s.

A note holds its pitch, has sharp peaks, and comes back. A spoken syllable glides, and never quite returns. Noise has no
peaks, and a hum never changes. Few of the cues depend on the key, the loudness or the microphone.
"""

import numpy as np

from csi.features.chroma import CLASSES
from csi.features.fingerprints import BITS

AROUND = 10  # frames to either side, whose mean is what lasts
REPEATS = range(4, 41)  # frames after which a bar or a loop may come again
FAR = 45  # frames; a tone that is the same so long before and after is no note
FLOOR = 0.01  # of the loudest bin

_ROUND = np.exp(-2j * np.pi * np.outer(np.arange(CLASSES), np.arange(1, 7)) / CLASSES).astype(np.complex64)
_MAINS = [7, 8, 10, 11]  # the pitch classes beside 50 Hz and 60 Hz


def _later(rows: np.ndarray, frames: int) -> np.ndarray:
    """Mirrored at the ends, between two frames."""
    places = (np.arange(len(rows)) + frames) % (2 * len(rows))
    return rows[np.minimum(places, 2 * len(rows) - 1 - places)]


def _mean_around(rows: np.ndarray, reach: int = AROUND) -> np.ndarray:
    sums = np.pad(rows, ((reach + 1, reach), (0, 0)), "symmetric").cumsum(0, dtype=float)
    return ((sums[2 * reach + 1 :] - sums[: len(rows)]) / (2 * reach + 1)).astype(np.float32)


def _products(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("...i,...i->...", first, second)


def _chroma_cues(chroma: np.ndarray) -> list[np.ndarray]:
    unit = chroma.astype(np.float32) / 127
    lasting = _mean_around(unit)
    passing, following = unit - lasting, _later(unit, 1)
    moved = [np.linalg.norm(lasting - _later(lasting, lag), axis=1) for lag in (-FAR, FAR)]
    return [
        np.minimum(*moved),
        np.maximum(*moved),
        unit.max(1),
        np.abs(unit @ _ROUND),
        np.abs(lasting @ _ROUND),
        lasting[:, _MAINS].max(1) - lasting.max(1),
        _products(passing, passing),
        _products(unit, np.roll(following, 1, 1) + np.roll(following, -1, 1)),
        *(_products(each, _later(each, lag)) for each in (unit, passing) for lag in (1, 2, 4)),
    ]


def _bit_cues(bits: np.ndarray) -> list[np.ndarray]:
    """Each is given for four bands of 16 bins."""

    def differing(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return np.bitwise_count((first ^ second).view(np.uint16)).reshape(-1, 4) * np.float32(4 / BITS)

    in_order = bits.byteswap()
    repeats = np.hstack([differing(in_order, _later(in_order, lag)) for lag in REPEATS])
    halves = _mean_around(repeats[:, 0::2] + repeats[:, 1::2]).reshape(len(bits), len(REPEATS), 2)
    return [
        bits == 0,
        *(differing(in_order, in_order << np.uint64(bins)) for bins in (1, 2, 3, 4, 12)),
        *(differing(in_order, _later(in_order, lag)) for lag in (1, 2, 3)),
        halves.min(1),
        halves.max(1),
    ]


def stored_cues(chroma: np.ndarray, bits: np.ndarray) -> np.ndarray:
    """From the chroma and the fingerprint that a library keeps of a track."""
    return np.column_stack([*_chroma_cues(chroma), *_bit_cues(np.pad(bits, (1, len(chroma) - len(bits) - 1), "edge"))])


def level_cues(cqt: np.ndarray) -> np.ndarray:
    """From a stored CQT. Most are given for each octave."""
    magnitude = cqt.astype(np.float32)
    loudest = magnitude.max(1, keepdims=True)
    nearby = _mean_around(loudest) + 1e-6
    levels = np.log(magnitude + FLOOR * loudest + 1e-7)
    beside = np.pad(levels, ((0, 0), (2, 2)), "edge")
    peaks = levels - (beside[:, :-4] + beside[:, 1:-3] + beside[:, 3:-1] + beside[:, 4:]) / 4
    lasting = _mean_around(peaks)
    passing, lasting, peaks = (each.reshape(len(cqt), -1, CLASSES) for each in (peaks - lasting, lasting, peaks))
    octaves = np.log(magnitude.reshape(peaks.shape).mean(2) / nearby + FLOOR)
    spread = _products(passing, passing)
    return np.column_stack(
        [
            np.log(loudest / nearby + FLOOR / 10),
            octaves,
            np.abs(octaves - _later(octaves, 1)),
            np.sqrt(spread),
            np.sqrt(_products(lasting, lasting)),
            peaks.max(2),
            *(_products(passing, _later(passing, lag)) / (spread + _later(spread, lag) + 0.05) for lag in (1, 2)),
        ]
    )
