"""Where two recordings match, and how the second differs from the first in key and tempo.

Passages come from the segments' cosines. Key and tempo, which the model is trained to ignore, come from the CQTs.
"""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from csi.features.layout import FRAME_SECONDS

if TYPE_CHECKING:
    from csi.embedding.segments import Grid

NEARLY = 0.7  # a passage's segments match, on average, at least this well relative to the best pair
ANCHORS = 8  # pairs of segments on which key and tempo are measured
RATIOS = 2 ** np.linspace(-1, 1, 141)  # half to double speed, in steps of 1%

Span = tuple[float, float]  # seconds


class Passage(NamedTuple):
    """Matching segments of two recordings, in order of time."""

    first: list[int]
    second: list[int]


def passages(cosines: np.ndarray) -> Iterator[Passage]:
    """Local alignments (Smith-Waterman), best first, that use each segment of the first recording once at most.

    A step advances one recording by one segment and the other by one or two, so tempi may differ twofold.
    """
    if cosines.max() <= 0:
        return
    gains = cosines - NEARLY * cosines.max()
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


def located(passage: Passage, grid: "Grid", first: tuple[float, float], second: tuple[float, float]) -> list[float]:
    """Its start and end in each file, given where each track begins in its file and how long it is."""
    return [
        round(offset + time, 1)
        for rows, (offset, seconds) in zip(passage, (first, second), strict=True)
        for time in grid.span(rows[0], rows[-1], seconds)
    ]


def _profile(stored: np.ndarray) -> np.ndarray:
    """(frames, 12): the peaks of the CQT, folded into pitch classes, each frame of zero mean and unit length."""
    root = np.sqrt(stored.astype(np.float32))
    peaks = (2 * root - np.roll(root, 1, 1) - np.roll(root, -1, 1)).clip(0)
    peaks[:, [0, -1]] = 0
    classes = peaks.reshape(len(root), -1, 12).sum(1)
    classes -= classes.mean(1, keepdims=True)
    return classes / (np.linalg.norm(classes, axis=1, keepdims=True) + 1e-6)


def _stretched(profile: np.ndarray, ratio: float) -> np.ndarray:
    """As if played `ratio` times as fast."""
    times = np.arange(0, len(profile) - 1, ratio)
    before, share = times.astype(int), (times % 1)[:, None]
    return profile[before] * (1 - share) + profile[before + 1] * share


def key_and_tempo(first: np.ndarray, second: np.ndarray, anchors: Sequence[tuple[Span, Span]]) -> tuple[int, float]:
    """The second stored CQT's semitones above the first (-5 to 6) and its speed over the first's.

    Each anchor is a span of the first and its match in the second. The one is slid along the surroundings of the other
    in every key and at every speed, and the pair that correlates best over all anchors wins.
    """
    fit = np.zeros((len(RATIOS), 12))
    for (start, end), (other_start, other_end) in anchors:
        reach = end - start
        pattern = _profile(first[round(start / FRAME_SECONDS) : round(end / FRAME_SECONDS) + 1])
        around = _profile(
            second[
                max(0, round((other_start - reach) / FRAME_SECONDS)) : round((other_end + reach) / FRAME_SECONDS) + 1
            ]
        )
        if len(pattern) < 2:
            continue
        pattern -= 0.5 * pattern.mean(0)  # the mean tells the key, and the changes tell the tempo as well
        shape = len(around) + 2 * len(pattern), 12
        spectrum = np.fft.rfft2(around, shape)
        for row, ratio in zip(fit, RATIOS, strict=True):
            played = _stretched(pattern, ratio)
            sums = np.fft.irfft2(spectrum * np.fft.rfft2(played, shape).conj(), shape)
            row += sums.max(0) / (np.linalg.norm(played) * np.sqrt(len(played)) + 1e-6)
    best, shift = np.unravel_index(fit.argmax(), fit.shape)
    return (int(shift) + 5) % 12 - 5, float(RATIOS[best])
