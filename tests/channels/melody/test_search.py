import numpy as np
from tunes import sung, tune

from csi.channels.calibration import chances
from csi.channels.melody import search
from csi.channels.melody.contours import contour_of
from csi.channels.melody.hums import hum_of
from csi.channels.melody.indexed import melodies_from
from csi.channels.melody.melodies import as_melody
from csi.channels.melody.mistakes import hum
from csi.channels.melody.search import MelodyIndex
from csi.models.contour import NEWEST, load_calibration, load_encoder

TUNES = [as_melody(*tune(seed).T) for seed in range(30)]


def index_of(tunes, effort=search.THOROUGH):
    encoder = load_encoder(NEWEST)
    return MelodyIndex(enumerate(melodies_from(notes, [], encoder) for notes in tunes), encoder, effort)


def test_hums_with_mistakes_find_their_tune_and_others_keep_to_the_stated_rate():
    random = np.random.default_rng(0)
    index = index_of(TUNES)
    first, others = [], []
    for number in range(20):
        found = index.search(hum_of(contour_of(hum(TUNES[number][20:], 7, 45 + number, random))))
        first.append(found[0].id == number)
        others += [each.statistic for each in found if each.id != number]
    assert sum(first) >= 17
    assert 0 < (chances(load_calibration(NEWEST), np.array(others)) < 0.05).sum() < 0.1 * 20 * 29


def test_a_short_tune_is_not_crowded_out_by_long_tracks_with_its_contour(monkeypatch):
    """The long ones hold the tune exactly and the short one does not, so the nearest windows are all theirs."""
    monkeypatch.setattr(search, "EXACT", 5)
    rows = tune(0, 30)
    variant = as_melody(*(rows + np.outer(np.arange(30) % 5 == 0, [0, 0, 1])).T)
    long = as_melody(*np.vstack([rows, tune(1, 400) + np.array([20, 20, 0])]).T)
    index = index_of([variant, *[long] * 12], search.Effort(neighbours=5))
    assert 0 in [found.id for found in index.search(hum_of(contour_of(sung(rows, 1, 7))))]
