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


def _fit(first: np.ndarray, second: np.ndarray, anchors: Sequence[tuple[Span, Span]], ratios: np.ndarray) -> np.ndarray:
    """(ratios, 12 keys): the best correlations, summed over the anchors."""
    fit = np.zeros((len(ratios), 12))
    for (start, end), (other_start, other_end) in anchors:
        reach = end - start
        pattern, around = _excerpt(first, start, end), _excerpt(second, other_start - reach, other_end + reach)
        if len(pattern) < 2:
            continue
        pattern -= 0.5 * pattern.mean(0)  # the mean tells the key, and the changes tell the tempo as well
        frames = 64 * math.ceil((len(around) + 2 * len(pattern)) / 64)  # a round length is transformed sooner
        played = np.zeros((len(ratios), 12, frames), np.float32)
        for row, ratio in zip(played, ratios, strict=True):
            stretched = rows_at(pattern, np.arange(0, len(pattern) - 1, ratio))
            row[:, : len(stretched)] = stretched.T / (np.linalg.norm(stretched) * np.sqrt(len(stretched)) + 1e-6)
        fit += np.fft.irfft2(np.fft.rfft2(around.T, (12, frames)) * np.fft.rfft2(played).conj()).max(2)
    return fit


def key_and_tempo(
    first: np.ndarray, second: np.ndarray, anchors: Sequence[tuple[Span, Span]], key: int | None = None
) -> tuple[int, float]:
    """From two fingerprints' chroma, the second's semitones above the first (-5 to 6) and its speed over the first's.

    Each anchor is a span of the first and its match in the second. The one is slid along the surroundings of the other
    in every key, unless the `key` is known, and at every speed. The pair that correlates best over all anchors wins.
    """
    rough = _fit(first, second, anchors, RATIOS[::ROUGH])
    shift = int(rough.max(0).argmax()) if key is None else key
    near = ROUGH * int(rough[:, shift].argmax())
    ratios = RATIOS[max(0, near - ROUGH + 1) : near + ROUGH]
    return (shift + 5) % 12 - 5, float(ratios[_fit(first, second, anchors, ratios)[:, shift].argmax()])
