"""Where two tracks match, by the products of their frames in the key that they were scored in."""

from dataclasses import dataclass

import numpy as np

from csi.channels.alignment import Picture, Span
from csi.channels.embedded import Embedded
from csi.channels.frames.aligned import spectrum_of, stretch
from csi.channels.frames.vectors import in_every_key
from csi.channels.segments.alignment import SegmentAlignment


@dataclass
class FrameAlignment(SegmentAlignment):
    least_cells: int = 5

    def picture(self) -> Picture:
        query, track = (
            Embedded(each.channels["segments"], each.channels["frames"]) for each in (self.query, self.track)
        )
        own_first, own = stretch(query, track)
        first, other = stretch(track, own)
        seconds = self.grid.hop * self.grid.frame_seconds
        cells = in_every_key(spectrum_of(own), spectrum_of(other))[self.key]
        return Picture(cells, self.grid, (own_first * seconds, first * seconds), 0.4)

    def anchors(self, count: int, apart: bool = False) -> list[tuple[Span, Span]]:
        cells, grid, (own_start, start), _ = self.picture()
        half, seconds = 10, grid.hop * grid.frame_seconds
        rows = np.argsort(-cells.max(1))[:count]
        middles = ((own_start + row * seconds, start + cells[row].argmax() * seconds) for row in rows)
        return [((max(0, a - half), a + half), (max(0, b - half), b + half)) for a, b in middles]
