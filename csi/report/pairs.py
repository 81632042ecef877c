"""Pairs of a test set's tracks as small pictures: how alike their moments are, and the passages that align.

A model that has segments or frames is shown by those. Any other gives a pair just one number, so its chroma is shown.
"""

import io
import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from matplotlib.image import imsave

from csi.channels.alignment import Grid
from csi.channels.channel import Descriptors
from csi.channels.chroma import Chromagram
from csi.channels.chroma_alignment import ChromaAlignment
from csi.channels.embedded import read_track
from csi.channels.frames.aligned import best_key
from csi.channels.frames.alignment import FrameAlignment, embedded_of
from csi.channels.segments.alignment import SegmentAlignment, has_music
from csi.channels.segments.grid import frame_grid, grid
from csi.features.chroma import chroma_of
from csi.features.layout import FRAME_SECONDS, open_store
from csi.models.matchings import MATCHINGS
from csi.planning import places
from csi.planning.cells import Cell
from csi.report.results import Results, read_scores

PIXELS = 120  # at most, on a side


class Shown(NamedTuple):
    """All places are in seconds: the query's, and then the track's."""

    png: bytes
    lengths: tuple[int, int]
    box: tuple[float, float, float, float]  # where the picture begins, and how much it spans
    passages: list[np.ndarray]  # each is (points, 2)


def _shown(alignment: SegmentAlignment) -> Shown:
    cells, (frames, hop, frame_seconds), starts = alignment.picture()
    step = math.ceil(max(cells.shape) / PIXELS)
    scaled = cells[::step, ::step].T / max(cells.max(), 1e-6)
    imsave(png := io.BytesIO(), np.rint(15 * scaled.clip(0)), 0, 15, "Blues", "png", metadata={"Software": ""})
    left, top = np.add(starts, (frames - hop) / 2 * frame_seconds).round(1).tolist()
    width, height = (np.array(cells.shape) * hop * frame_seconds).round(1).tolist()
    lengths = math.ceil(alignment.query.seconds), math.ceil(alignment.track.seconds)
    return Shown(png.getvalue(), lengths, (left, top, width, height), [route.points for route in alignment.routes()])


@dataclass
class Pairs:
    """For the first seed of a cell. Tracks are known by their rows among those that were scored."""

    results: Results
    cell: Cell

    def __post_init__(self) -> None:
        assert self.cell.holdout
        self._run, self._holdout = self.cell.runs[0], self.cell.holdout
        self._entries, self._vectors = self.results.scored(self.cell), places.vectors(self._run, self._holdout.name)
        matching = MATCHINGS.get(read_scores(self._run, self.cell)["matching"])
        self.basis = "chroma"  # or segments, or frames
        if matching and matching.segmented and self._vectors.exists() and places.model(self._run).exists():
            self.basis = "frames" if "frames" in matching.channels else "segments"

    @cached_property
    def _grid(self) -> Grid:
        from csi.models.files import read_model

        return (frame_grid if self.basis == "frames" else grid)(read_model(places.model(self._run)))

    def _track(self, row: int) -> Descriptors | None:
        """None if the shards are not at hand, or it has no music."""
        plan, key = self.results.plan, self._entries[row].key
        with open_store(places.features(plan.config, self._holdout.dataset), "cqt", plan.recipe) as store:
            if key not in store or not (cqt := store.read(key, "cqt")).any():
                return None
        track = Descriptors(len(cqt) * FRAME_SECONDS, {"chroma": Chromagram(chroma_of(cqt), False)})
        if self.basis == "chroma":
            return track
        segments, frames = read_track(self._vectors, row)
        track = track._replace(channels={**track.channels, "segments": segments, "frames": frames})
        return track if has_music(track) else None

    def shown(self, query: int, track: int) -> Shown | None:
        if not ((one := self._track(query)) and (other := self._track(track))):
            return None
        if self.basis == "chroma":
            alignment: SegmentAlignment = ChromaAlignment(one, other)
        elif self.basis == "segments":
            alignment = SegmentAlignment(one, other, self._grid)
        else:
            alignment = FrameAlignment(one, other, self._grid, best_key(embedded_of(one), embedded_of(other)))
        return _shown(alignment)
