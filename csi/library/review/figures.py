"""A pair's picture, with its axes. Places are in percent of its width and height, from the top left.

The alignment is a PNG of a few kilobytes. It is one colour at several opacities, so it suits light and dark.
"""

import io
import math
from typing import NamedTuple

import numpy as np
from PIL import Image

from csi.channels.alignment import Picture
from csi.library.review.words import clock

SIDE = 128  # pixels at most
LEVELS = 8
COLOUR = 58, 123, 200
STEPS = 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600  # seconds between ticks


class Tick(NamedTuple):
    place: float  # from the start of its axis
    label: str


def ticks(first: float, last: float, most: int) -> list[Tick]:
    """At round times, for an axis between these seconds."""
    least = (last - first) / most
    step = next((each for each in STEPS if each >= least), 3600 * math.ceil(least / 3600))
    times = np.arange(math.ceil(max(0, first) / step) * step, last, step)
    return [Tick(round(100 * (each - first) / (last - first), 1), clock(each)) for each in times.tolist()]


class Plot:
    """Where seconds of the two recordings lie in a picture."""

    def __init__(self, picture: Picture) -> None:
        self.first, self.last = extent(picture)
        self.scale = np.array([100, -100]) / (self.last - self.first)

    def placed(self, seconds: np.ndarray) -> np.ndarray:
        return ((seconds - self.first) * self.scale + (0, 100)).round(1)

    def points(self, seconds: np.ndarray) -> str:
        return " ".join(f"{x:g},{y:g}" for x, y in self.placed(seconds))

    def box(self, route: np.ndarray) -> str:
        (left, low), (right, high) = route[[0, -1]].clip(self.first, self.last)
        return self.points(np.array([(left, low), (right, low), (right, high), (left, high)]))


def extent(picture: Picture) -> np.ndarray:
    """(2, 2): the seconds of both recordings at the picture's first corner, and at its last."""
    cells, grid, starts = picture
    edges = (np.array([(0, 0), cells.shape]) - 0.5) * grid.hop + grid.frames / 2
    return edges * grid.frame_seconds + starts


def _pooled(cells: np.ndarray) -> np.ndarray:
    """Each pixel takes its best cell, so that a thin line stays visible."""
    for axis, count in enumerate(cells.shape):
        firsts = np.linspace(0, count, math.ceil(count / math.ceil(count / SIDE)), endpoint=False)
        cells = np.maximum.reduceat(cells, firsts.astype(int), axis)
    return cells


def png(picture: Picture) -> bytes:
    """The first recording runs to the right, and the second upwards. All pairs share a scale, so a weak one is pale."""
    strongest = max(0.5, picture.cells.max())
    levels = np.rint((_pooled(picture.cells) / strongest).clip(0, 1) ** 1.5 * (LEVELS - 1)).astype(np.uint8)
    image, encoded = Image.fromarray(np.ascontiguousarray(levels.T[::-1])), io.BytesIO()
    image.putpalette(COLOUR * LEVELS)
    image.save(encoded, "PNG", optimize=True, transparency=np.linspace(0, 255, LEVELS).astype(np.uint8).tobytes())
    return encoded.getvalue()
