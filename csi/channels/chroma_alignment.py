"""Where two tracks match by their chroma alone, for a model that gives a pair nothing but its score."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from csi.channels.alignment import Grid, Picture
from csi.channels.channel import Descriptors
from csi.channels.chroma import Chroma
from csi.channels.frames.vectors import in_every_key, spectrum
from csi.channels.segments.alignment import LONGEST, SegmentAlignment
from csi.features.chroma import CLASSES
from csi.features.layout import FRAME_SECONDS
from csi.metrics.ranking import unit_rows

HOP, STEPS = 4, 8  # a cell is a row of so many means, each of `HOP` frames: 7.4 s, every 0.9 s
BEST = 0.02  # the share of cells by which the key is chosen


def _cells(track: Descriptors) -> np.ndarray:
    """(cells, 12, STEPS), of the first `LONGEST` seconds. The mean is taken out, since any song has a scale."""
    values = track.channels[Chroma.name].values[: round(LONGEST / FRAME_SECONDS)].astype(np.float32)
    values = np.pad(values - values.mean(0), ((0, max(-len(values) % HOP, HOP * STEPS - len(values))), (0, 0)))
    means = values.reshape(-1, HOP, CLASSES).mean(1)
    rows = np.stack([means[step : len(means) - STEPS + 1 + step] for step in range(STEPS)], 2)
    return unit_rows(rows.reshape(len(rows), -1)).reshape(rows.shape)


@dataclass
class ChromaAlignment(SegmentAlignment):
    grid: Grid = Grid(HOP * STEPS, HOP, FRAME_SECONDS)  # noqa: RUF009 (a tuple)

    @cached_property
    def _in_every_key(self) -> np.ndarray:
        return in_every_key(spectrum(_cells(self.query)), spectrum(_cells(self.track)))

    @cached_property
    def _keys(self) -> list[int]:
        return [int(np.argmax([np.quantile(cells, 1 - BEST) for cells in self._in_every_key]))]

    def picture(self) -> Picture:
        return Picture(self._in_every_key[self._keys[0]], self.grid)
