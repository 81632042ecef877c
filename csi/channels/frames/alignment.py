"""Where two tracks match, by the products of their frames in the key that they were scored in."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from csi.channels.alignment import Picture
from csi.channels.channel import Descriptors
from csi.channels.embedded import Embedded
from csi.channels.frames.aligned import stretch
from csi.channels.frames.vectors import unpacked
from csi.channels.segments.alignment import SegmentAlignment


def embedded_of(track: Descriptors) -> Embedded:
    return Embedded(track.channels["segments"], track.channels["frames"])


@dataclass
class FrameAlignment(SegmentAlignment):
    """Its `grid` is that of the frames."""

    key: int  # the track's semitones above the query

    def picture(self) -> Picture:
        query, track = embedded_of(self.query), embedded_of(self.track)
        own_first, own = stretch(query, track)
        first, other = stretch(track, own)
        seconds = self.grid.hop * self.grid.frame_seconds
        cells = np.tensordot(np.roll(unpacked(own.frames), self.key, 1), unpacked(other.frames), ((1, 2), (1, 2)))
        return Picture(cells, self.grid, (own_first * seconds, first * seconds))

    def _likeness(self) -> Picture:
        return self.picture()

    @cached_property
    def _keys(self) -> list[int]:
        return [self.key]
