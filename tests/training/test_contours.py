import numpy as np
import torch
from tunes import sung, tune

from csi.channels.calibration import chances
from csi.channels.melody import search
from csi.channels.melody.contours import contour_of
from csi.channels.melody.hums import hum_of
from csi.channels.melody.indexed import melodies_from
from csi.channels.melody.melodies import as_melody
from csi.channels.melody.mistakes import hum
from csi.channels.melody.search import MelodyIndex
from csi.models.contour import NEWEST, Encoder, load_calibration, load_encoder
from csi.training import contours as training

TUNES = [as_melody(*tune(seed).T) for seed in range(120)]


def index_of(tunes):
    encoder = load_encoder(NEWEST)
    return MelodyIndex(enumerate(melodies_from(notes, [], encoder) for notes in tunes), encoder)


def found_first(encoder):
    """The share of hummed windows whose own melody's window has the nearest code."""
    passages = training.passages_of(TUNES[100:])
    hummed = encoder.codes(training.hummed_shapes(passages, np.random.default_rng(1)))
    distances = np.bitwise_count(hummed[:, None] ^ encoder.codes(passages.shapes)).sum(2)
    return (distances.argmin(1) == np.arange(len(hummed))).mean()


def test_the_encoder_learns_and_its_layers_work_without_pytorch(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "BATCH", 128)
    monkeypatch.setattr(training, "WIDTH", 128)
    monkeypatch.setattr(training.ContourTask, "dtype", torch.float32)
    shares = []
    for steps in 1, 200:
        (folder := tmp_path / str(steps)).mkdir()
        layers = training.train(TUNES[:90], TUNES[90:100], 1, steps, folder)
        shares.append(found_first(Encoder("", [layer.astype(np.float32) for layer in layers.values()])))
    assert shares[0] + 0.1 < shares[1] < found_first(load_encoder(NEWEST))


def test_hums_with_mistakes_find_their_tune_and_others_keep_to_the_stated_rate():
    random = np.random.default_rng(0)
    index = index_of(TUNES[:30])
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
    monkeypatch.setattr(search, "NEIGHBOURS", 5)
    rows = tune(0, 30)
    variant = as_melody(*(rows + np.outer(np.arange(30) % 5 == 0, [0, 0, 1])).T)
    long = as_melody(*np.vstack([rows, tune(1, 400) + np.array([20, 20, 0])]).T)
    index = index_of([variant, *[long] * 12])
    assert 0 in [found.id for found in index.search(hum_of(contour_of(sung(rows, 1, 7))))]
