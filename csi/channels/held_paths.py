"""Local alignment whose slope is held near one tempo.

The first track is played at the second's speed and cut into blocks. A cell says how well a block fits at a place in
the second: the model's likeness there, which knows the song, plus that of the chroma, which knows the moment. A path
goes on by a block in both, and pays to slip by one place. So it follows a drifting tempo, but cannot run at another.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from csi.audio.interpolation import rows_at
from csi.channels.alignment import Grid
from csi.features.chroma import CLASSES
from csi.features.layout import FRAME_SECONDS

CHROMA = 0.5  # its weight beside the model's likeness


class Scale(NamedTuple):
    pool: int  # frames of chroma that make one place
    block: int  # places
    slip: float  # what a path pays to go on by one place more or less


class Path(NamedTuple):
    blocks: np.ndarray
    places: np.ndarray
    gains: np.ndarray  # of each cell, less what it paid to slip there

    def unbroken(self, loss: float) -> "Path":
        """Its best part, if it is cut wherever it loses so much at a stretch."""
        totals = self.gains.cumsum()
        losses = np.maximum.accumulate(totals) - totals
        if losses.max() <= loss:
            return self
        lowest = int(losses.argmax())
        parts = slice(int(totals[:lowest].argmax()) + 1), slice(lowest + 1, None)
        return max((Path(*(each[part] for each in self)).unbroken(loss) for part in parts), key=lambda x: x.gains.sum())


def totals_by_block(gains: Iterable[np.ndarray], shape: tuple[int, int], scale: Scale) -> Iterator[np.ndarray]:
    """From each block's (matrices, places) to the best gain of a path to there. The last matrices may end early."""
    last = np.zeros((shape[0], scale.block + 1 + shape[1]), np.float32)
    longer, straight, shorter, own = (last[:, first : first + shape[1]] for first in (0, 1, 2, scale.block + 1))
    for row in gains:
        if len(row) < len(own):
            longer, straight, shorter, own = (each[: len(row)] for each in (longer, straight, shorter, own))
        totals = np.maximum(longer, shorter)
        totals -= scale.slip
        np.maximum(totals, straight, out=totals)
        totals += row
        np.maximum(totals, 0, out=own)
        yield totals


def best_path(gains: np.ndarray, scale: Scale) -> Path:
    """Through (blocks, places)."""
    totals = np.concatenate(list(totals_by_block(gains[:, None], (1, gains.shape[1]), scale)))
    last, place = divmod(int(totals.argmax()), totals.shape[1])
    places = [place]
    for row in totals[:last][::-1]:
        straight = places[-1] - scale.block
        steps = [(row.item(at) - scale.slip * (at != straight), at) for at in range(max(0, straight - 1), straight + 2)]
        total, place = max(steps, default=(0, 0))
        if total <= 0:
            break
        places.append(place)
    cells = np.arange(last + 1 - len(places), last + 1), np.array(places[::-1])
    return Path(*cells, np.diff(totals[cells], prepend=0))


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / (np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None] + 1)


class Cells:
    """Of two tracks' chroma, and the model's likeness on a `grid`. At a place, the second has a block's middle.

    A `ratio` is the second's speed over the first's, and a `key` its semitones above the first.
    """

    def __init__(self, likeness: np.ndarray, grid: Grid, chroma: Sequence[np.ndarray], scale: Scale) -> None:
        self._scale, self._grid = scale, grid
        self._first, second = (np.add.reduceat(each, np.arange(0, len(each), scale.pool)) for each in chroma)
        windows = sliding_window_view(np.pad(second, ((scale.block // 2,) * 2, (0, 0))), (scale.block, CLASSES))
        self._windows = CHROMA * _unit(windows.reshape(len(windows), -1)).T
        self._likeness = rows_at(likeness.T.copy(), self._on_grid(np.arange(len(windows)))).T.copy()

    def _on_grid(self, places: np.ndarray) -> np.ndarray:
        return self._grid.cell_at(places * self._scale.pool * FRAME_SECONDS)

    def _blocks(self, ratios: np.ndarray, key: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each (blocks, ratios): the chroma, the row of the likeness, and whether the track reaches the middle."""
        size = self._scale.block
        starts = np.arange(math.ceil(len(self._first) / ratios.min() / size))[:, None] * size * ratios
        inside = (starts == 0) | (starts + size * ratios / 2 < len(self._first))
        blocks = np.zeros((*starts.shape, size * CLASSES), np.float32)
        played = (starts[..., None] + ratios[:, None] * (np.arange(size) + 0.5) - 0.5)[inside]
        blocks[inside] = _unit(rows_at(np.roll(self._first, key, 1), played.ravel()).reshape(len(played), -1))
        return blocks, self._on_grid(starts + size * ratios / 2), inside

    def at(self, ratio: float, key: int) -> np.ndarray:
        """(blocks, places)"""
        blocks, rows, inside = self._blocks(np.array([ratio]), key)
        return blocks[inside] @ self._windows + rows_at(self._likeness, rows[inside])

    def likeness_along(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """The model's alone, at these frames of the two tracks."""
        rows = self._on_grid(first / self._scale.pool).clip(0, len(self._likeness) - 1)
        before, after = (
            self._likeness[each(rows).astype(int), second // self._scale.pool] for each in (np.floor, np.ceil)
        )
        return before + rows % 1 * (after - before)

    def best_gains(self, ratios: np.ndarray, key: int, floor: float) -> np.ndarray:
        """Of a path that pays `floor` for each block, at each of the rising `ratios`."""
        blocks, rows, inside = self._blocks(ratios, key)
        halves = rows_at(self._likeness, np.arange(2 * len(self._likeness) - 1) / 2) - floor
        each = zip(blocks, np.rint(2 * rows).astype(int).clip(0, len(halves) - 1), inside.sum(1).tolist(), strict=True)
        gains = (block[:count] @ self._windows + halves[nearest[:count]] for block, nearest, count in each)
        best = np.zeros((len(ratios), halves.shape[1]), np.float32)
        for totals in totals_by_block(gains, (len(ratios), halves.shape[1]), self._scale):
            np.maximum(best[: len(totals)], totals, out=best[: len(totals)])
        return best.max(1)
