"""Local alignment (Smith-Waterman) in matrices of similarities.

A step advances both tracks by one cell, or either of them by two, so tempi may differ twofold. No step stays in its
row, so NumPy does a row of many matrices at once.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

STEPS = (1, 1), (1, 2), (2, 1)
MARGIN = 2  # cells of zeros before the first, from which a step may come


class Passage(NamedTuple):
    """Matching cells of two tracks, in order of time."""

    first: list[int]
    second: list[int]


def totals_by_row(cells: np.ndarray, floor: float = 0, skip: float = 0) -> Iterator[np.ndarray]:
    """From (rows, matrices, columns) to each row's (matrices, `MARGIN` + columns): the best gain of a path to there.

    A path gains each of its cells less `floor`, and pays `skip` for a step of two. A yielded row is soon written over.
    """
    earlier, last = np.zeros((2, cells.shape[1], MARGIN + cells.shape[2]), cells.dtype)
    for row in cells:
        totals = np.maximum(last[:, :-2], earlier[:, 1:-1])
        totals -= skip
        np.maximum(totals, last[:, 1:-1], out=totals)
        totals += row
        totals -= floor
        earlier, last = last, earlier
        np.maximum(totals, 0, out=last[:, MARGIN:])
        yield last


def passages(cells: np.ndarray, nearly: float) -> Iterator[Passage]:
    """Best first. They use each row once at most, and their cells average at least `nearly` times the best."""
    if cells.max() <= 0:
        return
    gains = (cells - nearly * cells.max()).astype(float)
    while gains.max() > 0:
        totals = np.zeros((MARGIN + gains.shape[0], MARGIN + gains.shape[1]))
        for number, row in enumerate(totals_by_row(gains[:, None]), MARGIN):
            totals[number] = row[0]
        cell, path = divmod(int(totals.argmax()), totals.shape[1]), []
        while totals[cell] > 0:
            path.append((cell[0] - MARGIN, cell[1] - MARGIN))
            cell = max(((cell[0] - down, cell[1] - across) for down, across in STEPS), key=totals.__getitem__)
        passage = Passage(*map(list, zip(*reversed(path), strict=True)))
        yield passage
        # Its neighbours overlap it, and two rows are more than a step can cross.
        gains[max(0, passage.first[0] - 2) : passage.first[-1] + 3] = -np.inf
