import numpy as np
import pytest

from csi.channels.alignment import Grid, Picture
from csi.channels.frames.channel import NEARLY
from csi.library.review.timing import Route, excerpt, route_of, straight


def test_the_route_follows_a_performance_that_slows_down():
    def played(seconds):  # 20 s late, and from the 60th second on it takes 1.5 times as long
        return 20 + seconds + 0.5 * np.maximum(0, seconds - 60)

    first, second = 2 * np.arange(60) + 1, 2 * np.arange(100) + 1
    cells = np.exp(-(((played(first)[:, None] - second) / 2) ** 2))
    points = route_of(Picture(cells, Grid(2, 2, 1.0), (0, 0), NEARLY)).points
    assert points[[0, -1], 0] == pytest.approx([1, 119])
    assert np.abs(points[:, 1] - played(points[:, 0])).max() < 1.2
    assert np.abs(np.interp(60, *points[[0, -1]].T) - played(60)) > 10  # a straight line would be far out


def test_the_strongest_stretch_is_heard():
    seconds = np.arange(100.0)
    route = Route(np.column_stack([seconds + 5, seconds + 30]), 1 + (np.abs(seconds - 69.5) < 10))
    assert excerpt(route, (200, 200), 20)[[0, -1]].ravel() == pytest.approx([65, 90, 85, 110])


def test_a_short_passage_is_heard_with_what_surrounds_it_in_both():
    assert excerpt(straight((2, 6, 50, 58)), (100, 100), 20)[[0, -1]].ravel() == pytest.approx([0, 46, 10, 66])


@pytest.mark.parametrize("seed", range(40))
def test_an_excerpt_lies_on_its_route_and_within_both_recordings(seed):
    random = np.random.default_rng(seed)
    points = random.uniform(0, 30, 2) + random.uniform(1, 3, (random.integers(1, 40), 2)).cumsum(0)
    lengths = points[-1] + random.uniform(-1, 15, 2)  # the last frame may reach past the end
    heard = excerpt(Route(points, random.random(len(points))), tuple(lengths), 20)
    assert (np.diff(heard, axis=0) > 0).all()
    assert (heard >= 0).all() and (heard <= lengths).all() and (heard[-1] - heard[0]).max() <= 20 + 1e-9
    within = heard[(heard[:, 0] >= points[0, 0]) & (heard[:, 0] <= points[max(0, len(points) - 2), 0])]
    assert np.interp(within[:, 0], *points.T) == pytest.approx(within[:, 1])
