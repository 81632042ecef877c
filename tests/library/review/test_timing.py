import numpy as np
import pytest

from csi.channels.alignment import Route
from csi.library.review.timing import excerpt


def test_the_strongest_stretch_is_heard():
    seconds = np.arange(100.0)
    route = Route(np.column_stack([seconds + 5, seconds + 30]), 1 + (np.abs(seconds - 69.5) < 10))
    assert excerpt(route, (200, 200), 20)[[0, -1]].ravel() == pytest.approx([65, 90, 85, 110])


def test_a_short_passage_is_heard_with_what_surrounds_it_in_both():
    assert excerpt(Route.straight((2, 6, 50, 58)), (100, 100), 20)[[0, -1]].ravel() == pytest.approx([0, 46, 10, 66])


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
