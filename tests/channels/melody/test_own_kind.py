import numpy as np
import pytest

from csi.channels.calibration import statistic_at
from csi.channels.melody.own_kind import handicap
from csi.models.contour import NEWEST, load_calibration

TRACKS = 2_000
CALIBRATION = load_calibration(NEWEST)
USUAL = np.array([statistic_at(CALIBRATION, rank / TRACKS) for rank in range(1, 200)])


@pytest.mark.parametrize(("plainness", "more", "nats"), [(0, 0, 0), (0, 3, 3), (0, -4, -1), (5, 3, 8)])
def test_a_hum_pays_for_what_unrelated_tunes_gain(plainness, more, nats):
    assert handicap(CALIBRATION, plainness, USUAL + more, TRACKS) == pytest.approx(nats)


def test_fifty_versions_do_not_count_against_each_other():
    assert handicap(CALIBRATION, 0, [*np.linspace(30, 15, 50), *USUAL], TRACKS) == pytest.approx(0)


def test_a_small_library_has_only_the_plain_tunes():
    assert [handicap(CALIBRATION, plainness, USUAL[:48] + 3, 48) for plainness in (1, 10)] == [0, 7]
