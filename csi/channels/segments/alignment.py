"""Where two tracks match, by the cosines of their segments."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from csi.channels.alignment import Alignment, Grid, Picture, Route, Span, Times
from csi.channels.channel import Descriptors
from csi.channels.chroma import Chroma
from csi.channels.passages import Passages
from csi.channels.segments.scores import cosines
from csi.features.chroma import CLASSES
from csi.features.layout import FRAME_SECONDS

LONGEST = 600  # seconds that are aligned; of a longer track, the stretch where its segments match best
UNRELATED, BEST = 0.25, 0.2  # a cosine of this share of the best has no likeness, and the best has so much
ANCHORS = 8  # segments say nothing of the key, so it is read from the chroma of so many pairs of them
CLOSE = 0.9  # a second key that fits nearly as well is tried too


def has_music(track: Descriptors) -> bool:
    return "segments" in track.channels and bool(track.channels["segments"].any())


def _chroma(track: Descriptors, start: float, end: float) -> np.ndarray:
    """Zeros, if a library has none of the track."""
    stored = track.channels.get(Chroma.name)
    values = stored.values if stored else np.zeros((round(track.seconds / FRAME_SECONDS) + 1, CLASSES), np.int8)
    return values[min(round(start / FRAME_SECONDS), len(values) - 1) : round(end / FRAME_SECONDS) + 1]


def _stretch(best: np.ndarray, count: int) -> slice:
    """So many segments, centred on those whose `best` cosines are highest."""
    if len(best) <= count:
        return slice(0, len(best))
    first = int(np.convolve(best.clip(0) ** 2, np.hanning(count + 2)[1:-1] ** 0.25, "valid").argmax())
    return slice(first, first + count)


def _continued(cells: np.ndarray, count: int) -> np.ndarray:
    """With so many more cells on each side, along the diagonals."""
    rows, columns = np.ogrid[-count : len(cells) + count, -count : cells.shape[1] + count]
    last_row, last_column = np.array(cells.shape) - 1
    shift = np.maximum(-rows, -columns).clip(0) - np.maximum(rows - last_row, columns - last_column).clip(0)
    return cells[(rows + shift).clip(0, last_row), (columns + shift).clip(0, last_column)]


@dataclass
class SegmentAlignment(Alignment):
    query: Descriptors
    track: Descriptors
    grid: Grid

    def picture(self) -> Picture:
        return Picture(cosines(self.query.channels["segments"], self.track.channels["segments"]), self.grid)

    def anchors(self, count: int) -> list[tuple[Span, Span]]:
        """The query's segments that match best, at most one of three neighbours, each with its match in the track."""
        cells = self.picture().cells
        rows = np.argsort(-cells.max(1))
        apart = rows[np.sort(np.unique(rows // 3, return_index=True)[1])]
        pairs = ((row, int(cells[row].argmax())) for row in apart[:count].tolist())
        return [(self.grid.span(a, a, self.query.seconds), self.grid.span(b, b, self.track.seconds)) for a, b in pairs]

    def _likeness(self) -> Picture:
        """Of the stretches that are aligned: about 0 for unrelated music, and just 0 where either has none."""
        cells, (frames, hop, frame_seconds), _ = self.picture()
        rows = _stretch(cells.max(1), count := round(LONGEST / hop / frame_seconds))
        columns = _stretch(cells[rows].max(0), count)
        cells = cells[rows, columns]
        likeness = (cells / max(cells.max(), 1e-6) - UNRELATED) * (BEST / (1 - UNRELATED)) * (cells != 0)
        margin = (frames - hop) // (2 * hop)  # a passage reaches beyond the middles of its outer segments
        starts = rows.start * hop * frame_seconds, columns.start * hop * frame_seconds
        return Picture(_continued(likeness, margin), Grid(frames - 2 * margin * hop, hop, frame_seconds), starts)

    @cached_property
    def _keys(self) -> list[int]:
        """Those to try, as the track's semitones above the query. They are the same whichever of the two asks."""
        if not all(Chroma.name in each.channels for each in (self.query, self.track)):
            return []
        cells, fit = self.picture().cells, np.zeros(CLASSES)
        for cell in np.argsort(-cells, axis=None)[:ANCHORS].tolist():
            row, column = divmod(cell, cells.shape[1])
            own = _chroma(self.query, *self.grid.span(row, row, np.inf)).mean(0)
            other = _chroma(self.track, *self.grid.span(column, column, np.inf)).mean(0)
            fit += [np.roll(own, key) @ other for key in range(CLASSES)]
        return [key for key in np.argsort(-fit)[:2].tolist() if fit[key] >= CLOSE * fit.max()]

    @cached_property
    def _aligned(self) -> tuple[Passages, np.ndarray, bool]:
        """With the stretches' starts, and whether the track comes first: the shorter does, so order changes nothing."""
        cells, grid, starts = self._likeness()
        chroma = []
        for track, start, own in zip((self.query, self.track), starts, (cells, cells.T), strict=True):
            music = np.asarray(own.any(1))
            values = _chroma(track, start, start + grid.span(0, len(music), np.inf)[1])
            nearest = np.rint(grid.cell_at(np.arange(len(values)) * FRAME_SECONDS)).astype(int)
            chroma.append(values * music[nearest.clip(0, len(music) - 1), None])
        keys = self._keys or [0]
        if turned := (len(chroma[1]), chroma[1].tobytes()) < (len(chroma[0]), chroma[0].tobytes()):
            cells, chroma, keys = cells.T, chroma[::-1], [-key for key in keys]
        return Passages(cells, grid, chroma, keys), np.array(starts), turned

    def routes(self) -> Iterator[Route]:
        passages, starts, turned = self._aligned
        for points, strengths in passages.routes(side=int(turned)):
            both = starts + (points[:, ::-1] if turned else points)
            yield Route(np.minimum(both, (self.query.seconds, self.track.seconds)), strengths)

    def passages(self) -> Iterator[Times]:
        return (route.times for route in self.routes())

    def differences(self) -> tuple[int | None, float | None]:
        (passages, _, turned), best = self._aligned, next(self.routes(), None)
        if not (best and self._keys):
            return None, None
        return ((-passages.key if turned else passages.key) + 5) % CLASSES - 5, round(best.tempo_ratio, 2)
