"""Where two recordings match, and how the second differs from the first in key and tempo.

Passages come from the products of frames or segments. The tempo, which a model ignores, comes from chroma.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from csi.audio.interpolation import rows_at
from csi.features.layout import FRAME_SECONDS

NEARLY = 0.7  # a passage's segments match, on average, at least this well relative to the best pair
ANCHORS = 8  # pairs of segments on which key and tempo are measured
RATIOS = 2 ** np.linspace(-1, 1, 141)  # half to double speed, in steps of 1%
ROUGH = 5  # every fifth is tried first, and then those around the best

Span = tuple[float, float]  # seconds
Times = tuple[float, float, float, float]  # a passage's start and end in one recording, then in the other


class Passage(NamedTuple):
    """Matching segments or frames of two recordings, in order of time."""

    first: list[int]
    second: list[int]


def passages(cosines: np.ndarray, nearly: float = NEARLY) -> Iterator[Passage]:
    """Local alignments (Smith-Waterman), best first, that use each segment of the first recording once at most.

    A step advances one recording by one segment and the other by one or two, so tempi may differ twofold.
    """
    if cosines.max() <= 0:
        return
    gains = cosines - nearly * cosines.max()
    steps = (1, 1), (1, 2), (2, 1)
    while gains.max() > 0:
        totals = np.zeros((gains.shape[0] + 2, gains.shape[1] + 2))
        for row, gain in enumerate(gains, 2):
            before = np.maximum(np.maximum(totals[row - 1, 1:-1], totals[row - 1, :-2]), totals[row - 2, 1:-1])
            totals[row, 2:] = np.maximum(0, before + gain)
        cell, path = divmod(int(totals.argmax()), totals.shape[1]), []
        while totals[cell] > 0:
            path.append((cell[0] - 2, cell[1] - 2))
            cell = max(((cell[0] - down, cell[1] - across) for down, across in steps), key=totals.__getitem__)
        passage = Passage(*map(list, zip(*reversed(path), strict=True)))
        yield passage
        # Its neighbours overlap it, and two rows are more than a step can cross.
        gains[max(0, passage.first[0] - 2) : passage.first[-1] + 3] = -np.inf


def _excerpt(chroma: np.ndarray, start: float, end: float) -> np.ndarray:
    return chroma[max(0, round(start / FRAME_SECONDS)) : round(end / FRAME_SECONDS) + 1].astype(np.float32) / 127


def _played(pattern: np.ndarray, ratios: np.ndarray) -> np.ndarray:
    """(frames, ratios, 12): the pattern at each speed, followed by zeros, and scaled so that speeds can be compared."""
    places = np.arange(len(pattern) / ratios.min())[:, None] * ratios
    inside = places < len(pattern) - 1
    played = rows_at(pattern, places.ravel()).reshape(*places.shape, 12) * inside[..., None]
    played /= np.sqrt(np.einsum("ijk,ijk->j", played, played) * inside.sum(0))[:, None] + 1e-6
    return played


def _fit(
    first: np.ndarray, second: np.ndarray, anchors: Sequence[tuple[Span, Span]], ratios: np.ndarray, keys: Sequence[int]
) -> np.ndarray:
    """(ratios, keys): the best correlations, summed over the anchors."""
    fit, turns = np.zeros((len(ratios), len(keys))), (np.arange(12)[:, None] + keys) % 12
    for (start, end), (other_start, other_end) in anchors:
        reach = end - start
        pattern, around = _excerpt(first, start, end), _excerpt(second, other_start - reach, other_end + reach)
        if len(pattern) < 2:
            continue
        pattern -= 0.5 * pattern.mean(0)  # the mean tells the key, and the changes tell the tempo as well
        frames = 64 * math.ceil((len(around) + 2 * len(pattern)) / 64)  # a round length is transformed sooner
        own, other = (np.fft.rfft(each, frames, axis=0) for each in (_played(pattern, ratios), around))
        fit += np.fft.irfft(own.conj() @ other[:, turns], axis=0).max(0)
    return fit


def key_and_tempo(
    first: np.ndarray, second: np.ndarray, anchors: Sequence[tuple[Span, Span]], key: int | None = None
) -> tuple[int, float]:
    """From two fingerprints' chroma, the second's semitones above the first (-5 to 6) and its speed over the first's.

    Each anchor is a span of the first and its match in the second. The one is slid along the surroundings of the other
    in every key, unless the `key` is known, and at every speed. The pair that correlates best over all anchors wins.
    """
    keys = range(12) if key is None else [key]
    row, column = divmod(int(_fit(first, second, anchors, RATIOS[::ROUGH], keys).argmax()), len(keys))
    shift, near = keys[column], ROUGH * row
    ratios = RATIOS[max(0, near - ROUGH + 1) : near + ROUGH]
    return (shift + 5) % 12 - 5, float(ratios[_fit(first, second, anchors, ratios, [shift]).argmax()])
