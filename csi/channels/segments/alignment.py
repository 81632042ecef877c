"""Where two tracks match, by the cosines of their segments."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from csi.channels.alignment import Alignment, Grid, Picture, Span, Times
from csi.channels.channel import Descriptors
from csi.channels.chroma import Chroma, key_and_tempo
from csi.channels.segments.scores import cosines
from csi.channels.smith_waterman import passages

MOST_PASSAGES = 20
ANCHORS = 8  # pairs of segments on which key and tempo are measured


def has_music(track: Descriptors) -> bool:
    return "segments" in track.channels and bool(track.channels["segments"].any())


@dataclass
class SegmentAlignment(Alignment):
    query: Descriptors
    track: Descriptors
    grid: Grid  # of the segments
    key: int | None = None  # the track's semitones above the query, if they are known
    least_cells: int = 1  # in any passage but the best

    def _cosines(self) -> np.ndarray:
        return cosines(self.query.channels["segments"], self.track.channels["segments"])

    def picture(self) -> Picture:
        return Picture(self._cosines(), self.grid)

    def passages(self) -> Iterator[Times]:
        cells, grid, (own_start, start), nearly = self.picture()
        for number, (rows, columns) in enumerate(islice(passages(cells, nearly), MOST_PASSAGES)):
            if number == 0 or len(rows) >= self.least_cells:
                own = grid.span(rows[0], rows[-1], self.query.seconds - own_start)
                other = grid.span(columns[0], columns[-1], self.track.seconds - start)
                yield own_start + own[0], own_start + own[1], start + other[0], start + other[1]

    def anchors(self, count: int, apart: bool = False) -> list[tuple[Span, Span]]:
        """The query's segments that match best, each with its match in the track."""
        cells = self._cosines()
        rows = np.argsort(-cells.max(1)).tolist()
        if apart:  # at most one of every three neighbours
            rows = [rows[place] for place in sorted(np.unique(np.array(rows) // 3, return_index=True)[1])]
        pairs = ((row, int(cells[row].argmax())) for row in rows[:count])
        return [(self.grid.span(a, a, self.query.seconds), self.grid.span(b, b, self.track.seconds)) for a, b in pairs]

    def differences(self) -> tuple[int | None, float | None]:
        own, other = (each.channels.get(Chroma.name) for each in (self.query, self.track))
        if not (own and other):
            return None, None
        semitones, ratio = key_and_tempo(own.values, other.values, self.anchors(ANCHORS), self.key)
        return semitones, round(ratio, 2)
