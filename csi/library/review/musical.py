"""Which passages are worth hearing first: those with the most music. A last chord and applause match well, too."""

from typing import NamedTuple

import numpy as np

from csi.channels.alignment import Picture, Route
from csi.library.review.figures import extent
from csi.library.review.timing import excerpt

LEAST = 4  # seconds of music, down to which a clip is cut


class Excerpt(NamedTuple):
    route: Route | None  # of the whole passage, if there is one
    heard: np.ndarray  # the points that its clips follow


def _is_music(picture: Picture | None, points: np.ndarray) -> np.ndarray:
    """In both recordings. A moment without music has no likeness to any other, so its row or column is empty."""
    if not picture:
        return np.ones(len(points), bool)
    cells, (first, last) = picture.cells, extent(picture)
    places = ((points - first) / (last - first) * cells.shape).astype(int).clip(0, np.array(cells.shape) - 1)
    return np.logical_and(cells[places[:, 0]].any(1), cells[:, places[:, 1]].any(0))


def _each_second(points: np.ndarray, *columns: np.ndarray) -> np.ndarray:
    """The points and any further columns, about a second apart. The corners stay."""
    clock = np.concatenate([[0], np.diff(points, axis=0).max(1).cumsum()])
    moments = np.union1d(clock, np.arange(0, clock[-1]))
    return np.column_stack([np.interp(moments, clock, each) for each in (*points.T, *columns)])


def _excerpt(route: Route, picture: Picture | None, lengths: tuple[float, float], seconds: float) -> np.ndarray:
    dense = _each_second(route.points, route.strengths)
    heard = excerpt(Route(dense[:, :2], dense[:, 2] * _is_music(picture, dense[:, :2])), lengths, seconds)
    heard = _each_second(heard)
    music = np.flatnonzero(_is_music(picture, heard))
    is_enough = len(music) and (heard[music[-1]] - heard[music[0]]).min() >= LEAST
    return heard[music[0] : music[-1] + 1] if is_enough else heard


def best_excerpts(
    routes: list[Route], picture: Picture | None, lengths: tuple[float, float], seconds: float
) -> list[Excerpt]:
    """The `routes` come best first, and keep that order if each has music enough for a clip of so many `seconds`."""

    def music_in(route: Route) -> float:
        points = _each_second(route.points)
        return min(seconds, np.diff(points[:, 0])[_is_music(picture, points[1:])].sum())

    by_music = sorted(routes, key=music_in, reverse=True)
    return [Excerpt(route, _excerpt(route, picture, lengths, seconds)) for route in by_music]
