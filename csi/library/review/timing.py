"""Which moment of one recording is which of the other, and which stretch of the two is worth hearing.

A route is (points, 2): seconds of the first recording and of the second, both rising. Between points it is straight.
"""

from typing import NamedTuple

import numpy as np

from csi.channels.alignment import Picture, Times
from csi.channels.smith_waterman import passages

AROUND = 3  # cells to either side, over which a path's steps are evened out


class Route(NamedTuple):
    points: np.ndarray
    strengths: np.ndarray  # how alike the two are at each point


def _evened(values: np.ndarray) -> np.ndarray:
    """A path moves in whole cells of about two seconds, and the music does not. A straight run stays as it is."""
    reach = min(AROUND, len(values) - 1)
    padded = np.pad(values.astype(float), reach, "reflect", reflect_type="odd")
    return np.convolve(padded, np.full(2 * reach + 1, 1 / (2 * reach + 1)), "valid")


def route_of(picture: Picture) -> Route | None:
    """Of the best passage. It follows the alignment's path, so it holds where one performance slows down."""
    cells, grid, starts, nearly = picture
    path = next(passages(cells, nearly), None)
    if not path:
        return None
    frames = np.column_stack([_evened(np.array(side)) for side in path]) * grid.hop + grid.frames / 2
    return Route(frames * grid.frame_seconds + starts, cells[path.first, path.second])


def straight(times: Times) -> Route:
    return Route(np.reshape(times, (2, 2)).T, np.ones(2))


def _continued(points: np.ndarray, lengths: tuple[float, float]) -> np.ndarray:
    """Straight on at its mean speed, both ways, until either recording ends."""
    whole = points[-1] - points[0]
    step = whole / whole.max() if whole.min() > 0 else np.ones(2)
    before, after = (points[0] / step).min(), ((lengths - points[-1]) / step).min()
    inside = points[(points < lengths).all(1) & (points > 0).all(1)]
    return np.vstack([points[0] - before * step, inside, points[-1] + after * step]).clip(0, lengths)


def excerpt(route: Route, lengths: tuple[float, float], seconds: float) -> np.ndarray:
    """The points of a route's strongest stretch, which lasts at most `seconds` in either recording.

    A shorter passage is heard with what surrounds it. `lengths` are the recordings' own.
    """
    points = _continued(route.points, lengths)
    clock = np.concatenate([[0], np.diff(points, axis=0).max(1).cumsum()])  # runs with the slower of the two
    own = np.interp(route.points[:, 0], points[:, 0], clock)
    if own[-1] - own[0] <= seconds:
        start = (own[0] + own[-1] - seconds) / 2
    else:
        starts = np.arange(own[0], own[-1] - seconds)
        heard = np.interp(starts[:, None] + np.arange(seconds), own, route.strengths).sum(1)
        off_centre = np.abs(starts - starts.mean())
        start = starts[np.lexsort([off_centre, -heard.round(4)])[0]]
    start = max(0, min(start, clock[-1] - seconds))
    end = min(start + seconds, clock[-1])
    moments = [start, *clock[(clock > start + 0.05) & (clock < end - 0.05)], end]
    return np.column_stack([np.interp(moments, clock, side) for side in points.T])


def middles(lengths: tuple[float, float], seconds: float) -> np.ndarray:
    """In place of an excerpt, for two recordings that are nowhere alike."""
    return (np.array(lengths) / 2 + [[-seconds / 2], [seconds / 2]]).clip(0, lengths)
