"""Which stretch of two recordings is worth hearing."""

import numpy as np

from csi.channels.alignment import Route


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
