"""The notes of a track that a hum matched: where they lie, and how they differ from it."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from csi.channels.melody.hums import FRAME, Hum
from csi.channels.melody.indexed import Melodies
from csi.channels.melody.melodies import slots_of

if TYPE_CHECKING:
    from csi.channels.melody.search import Placing


class HumMatch(NamedTuple):
    hum: Hum
    notes: np.ndarray  # of `MELODY_NOTE`
    frames: np.ndarray  # of the hum, at which each note begins and the last one ends. One that is left out takes none
    part_name: str | None  # a recording has no parts

    @property
    def part(self) -> int | None:
        """Counted from 1."""
        return None if self.part_name is None else int(self.notes["part"][0]) + 1

    @property
    def hum_times(self) -> np.ndarray:
        return self.hum.start + FRAME * self.frames

    @property
    def shift(self) -> float:
        """Semitones from the hum up to the notes, octaves included."""
        matched = slice(self.frames[0], self.frames[-1])
        apart = np.repeat(self.notes["pitch"], np.diff(self.frames)) - self.hum.pitch[matched]
        order = np.argsort(apart)
        weights = (self.hum.weight[matched][order] + 1e-6).cumsum()
        return float(apart[order[np.searchsorted(weights, weights[-1] / 2)]])

    @property
    def semitones(self) -> int:
        """From -5 to 6, as between two recordings."""
        return (round(self.shift) + 5) % 12 - 5

    @property
    def tempo_ratio(self) -> float:
        """The notes' speed over the hum's. The first and last may be hummed in part, so they are left out."""
        whole = slice(1, -1) if len(self.notes) > 2 else slice(None)
        return float(FRAME * max(1, np.diff(self.frames)[whole].sum()) / slots_of(self.notes)[whole].sum())

    @property
    def route(self) -> np.ndarray:
        """(notes + 1, 2): the same moments in seconds of the hum and of the track, where a hum may begin mid-note."""
        own, times = self.hum_times, np.append(self.notes["onset"], self.notes["offset"][-1]).astype(float)
        first, last = np.diff(own)[[0, -1]] / self.tempo_ratio
        times[0] = max(times[0], min(times[1], self.notes["offset"][0] + FRAME) - first)
        times[-1] = min(times[-1], times[-2] + last)
        return np.column_stack([own, times])


def match_of(hum: Hum, placing: "Placing", melodies: Melodies) -> HumMatch | None:
    """None if a writer has changed the track since the index was loaded."""
    notes = melodies.notes[placing.first : placing.first + len(placing.starts) - 1]
    if len(notes) != len(placing.starts) - 1:
        return None
    return HumMatch(hum, notes, placing.starts, melodies.names[notes["part"][0]] if melodies.names else None)
