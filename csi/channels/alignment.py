"""What a channel may tell of a pair besides its chance: where the two match, how they differ, and how that looks."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from csi.channels.lyrics.words import Line

Span = tuple[float, float]  # seconds
Times = tuple[float, float, float, float]  # a passage's start and end in the query, then in the track


class Grid(NamedTuple):
    """A cell's length and hop, in the encoder's frames, and the seconds of such a frame."""

    frames: int
    hop: int
    frame_seconds: float

    def span(self, first: int, last: int, seconds: float) -> Span:
        """Where a run of cells begins and ends, in a track of so many seconds."""
        start, end = first * self.hop, last * self.hop + self.frames
        return start * self.frame_seconds, min(seconds, end * self.frame_seconds)

    def cell_at(self, seconds: np.ndarray) -> np.ndarray:
        """It is a whole number at a cell's middle."""
        return (seconds / self.frame_seconds - self.frames / 2) / self.hop


class Picture(NamedTuple):
    """A similarity matrix: how well each moment of the query matches each of the track."""

    cells: np.ndarray  # (the query's, the track's)
    grid: Grid
    starts: tuple[float, float] = (0, 0)  # seconds; a very long recording is shown in part


class Route(NamedTuple):
    """Which moment of the query is which of the track, along one passage. Between its points it is straight."""

    points: np.ndarray  # (points, 2): seconds of the query and of the track, both rising
    strengths: np.ndarray  # how alike the two are at each point

    @classmethod
    def straight(cls, times: Times) -> "Route":
        return cls(np.reshape(times, (2, 2)).T, np.ones(2))

    @property
    def times(self) -> Times:
        (own_start, start), (own_end, end) = self.points[[0, -1]].tolist()
        return own_start, own_end, start, end

    @property
    def tempo_ratio(self) -> float:
        """The track's speed over the query's."""
        own, other = self.points[-1] - self.points[0]
        return float(own / other)


class Drawing(NamedTuple):
    """For the review page, in place of a `Picture`."""

    figure: dict[str, Any]
    route: np.ndarray  # (points, 2): the same moments in seconds of the query and of the track, as they are played
    words: str = ""
    sound: np.ndarray | None = None  # to play in place of the track's file


class Alignment:
    """This one tells nothing. Each part is worked out only when it is asked for."""

    def passages(self) -> Iterator[Times]:
        """Best first, in seconds from each track's beginning."""
        return iter(())

    def routes(self) -> Iterator[Route]:
        """One for each passage, from its start to its end."""
        return map(Route.straight, self.passages())

    def differences(self) -> tuple[int | None, float | None]:
        """The track's semitones above the query, from -5 to 6, and its speed over the query's."""
        return None, None

    def columns(self) -> dict[str, Any]:
        """Cells of a query's row that it fills whatever the verdict."""
        return {}

    def lines(self) -> list[tuple[Line, Line]]:
        """Of words: each line of the query that the track shares, with the track's."""
        return []

    def picture(self) -> Picture | None:
        return None

    def drawing(self, sample_rate: int) -> Drawing | None:
        return None
