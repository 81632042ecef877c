import numpy as np
import pytest
from songs import RATE, song

from csi.channels.chroma import chroma_of, key_and_tempo
from csi.channels.smith_waterman import passages
from csi.features import cqt


def test_passages_follow_a_change_of_order_and_tempo():
    cosines = np.random.default_rng(0).uniform(0, 0.3, (20, 30))
    cosines[np.arange(2, 8), np.arange(18, 30, 2)] = 0.9
    cosines[np.arange(13, 17), np.arange(1, 5)] = 0.8
    assert [tuple(each) for each in passages(cosines, 0.7)] == [
        ([2, 3, 4, 5, 6, 7], [18, 20, 22, 24, 26, 28]),
        ([13, 14, 15, 16], [1, 2, 3, 4]),
    ]
    assert not list(passages(np.zeros((3, 3)), 0.7))


@pytest.mark.parametrize(("semitones", "speed"), [(0, 1), (5, 0.8), (-5, 1.25), (2, 1.07), (-3, 0.6)])
def test_key_and_tempo(semitones, speed):
    first, second = (chroma_of(cqt.stored(cqt.fast(each, RATE))) for each in (song(1), song(1, 45, semitones, speed)))
    shift, ratio = key_and_tempo(first, second, [((10, 30), (14 / speed, 34 / speed))])
    assert (shift, ratio) == (semitones, pytest.approx(speed, rel=0.015))
