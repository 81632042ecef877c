"""A pair's alignment as a PNG of a few kilobytes. It is one colour at several opacities, so it suits light and dark."""

import io
import math

import numpy as np
from PIL import Image

from csi.channels.alignment import Picture

SIDE = 128  # pixels at most
LEVELS = 8
COLOUR = 58, 123, 200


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
