import numpy as np
import pytest
from tunes import SCALE, tune

from csi.channels.melody.melodies import as_melody
from csi.channels.melody.pieces import MOST, pieces_of, statistic_of
from csi.channels.melody.plain_tunes import plainness
from csi.models.contour import NEWEST


def test_pieces_keep_their_times_and_span_no_pause():
    rows = np.vstack([tune(0, 20), tune(1, 36) + np.array([30, 30, 0])])
    pieces = pieces_of(as_melody(*rows.T))
    assert [piece.start for piece in pieces] == pytest.approx([0, 30, (30 + rows[-1, 1]) / 2], abs=0.05)
    assert pieces[1].pitch[0] == rows[20, 2]
    assert len(pieces_of(as_melody(*tune(0, 2_000).T))) == MOST


def test_one_shared_phrase_counts_only_if_a_solo_has_no_more():
    phrase = np.array([-20, 14, -20, -20.0])
    assert statistic_of(phrase, seconds=60) == (14 - 3 * 8) / 2
    assert statistic_of(phrase, seconds=9) == pytest.approx(14 - np.log(4))
    assert statistic_of(np.full(4, 7.0), seconds=60) == 14


def test_a_scale_is_plainer_than_leaps_in_the_same_rhythm():
    degrees, edges = np.abs(np.arange(16) - 8), np.arange(17) / 2
    scale, leaps = 55 + 12 * (degrees // 7) + SCALE[degrees % 7], np.random.default_rng(0).integers(55, 68, 16)
    plain, odd = (plainness(pieces_of(as_melody(edges[:-1], edges[1:], each))[0], NEWEST) for each in (scale, leaps))
    assert plain > odd + 10
