import numpy as np
import pytest
import torch

from csi.settings import Training
from csi.training import crops, spill
from csi.training.crops import Cropper, looped
from csi.training.sampling import Sampler
from csi.training.schedule import Plateau

WORKS = np.array([2, 0, 1, 0, 2, 2, 3, 1])
LENGTHS = np.array([5, 30, 12, 40, 9, 21, 33, 16])


def sampler(**training):
    return Sampler(WORKS, LENGTHS, [8, 12, 16], Training(batch_size=4, **training), seed=1)


def test_an_epoch_takes_the_lengths_in_turn_and_shows_each_every_track():
    draws = list(sampler().draws(0, 0, 1))
    assert [draw.frames for draw in draws] == [8, 12, 16] * 2
    for length in range(3):
        assert sorted(np.concatenate([draw.tracks for draw in draws[length::3]])) == list(range(8))


def test_a_partner_is_another_version_wherever_there_is_one():
    pairs = {
        tuple(pair) for e in range(40) for d in sampler().draws(e, 0, 2) for pair in d.tracks.reshape(2, 2).T.tolist()
    }
    assert pairs == {(a, b) for a in range(8) for b in range(8) if a != b and WORKS[a] == WORKS[b]} | {(6, 6)}


@pytest.mark.parametrize("room", [0, 2**20])
@pytest.mark.parametrize("augment", [False, True])
def test_resident_and_streamed_crops_equal_plain_slicing(room, augment, monkeypatch):
    monkeypatch.setattr(crops, "CPU_RESIDENT_BYTES", room)
    tracks = [np.random.default_rng(n).random((n, 86)).astype(np.float16) for n in LENGTHS]
    cropper = Cropper(tracks.__getitem__, LENGTHS, torch.device("cpu"))
    found = list(cropper.crops(sampler(augment=augment).draws(3, 0, 1)))
    assert len(found) == 6
    assert (cropper.bank is not None) == bool(room)
    for draw, cqt, rest in found:
        for row, track in enumerate(draw.tracks):
            padded = np.pad(tracks[track], ((0, 30), (0, 0))).astype(float)
            times = draw.start[row] + np.arange(draw.frames) * (draw.rate[row] if augment else 1)
            expected = np.array([np.interp(times, np.arange(len(padded)), column) for column in padded.T[:84]])
            for low, high in draw.bands[row] if augment else ():
                expected[low:high] = 0
            np.testing.assert_allclose(cqt[row], expected, atol=1e-5)
            np.testing.assert_array_equal(rest[row], padded[times.astype(int), 84:])


@pytest.mark.parametrize("disk", [10**12, 20_000, 0])
@pytest.mark.parametrize("augment", [False, True])
def test_spilled_crops_are_the_resident_ones_bit_for_bit_however_full_the_disk(monkeypatch, caplog, disk, augment):
    tracks, reads = [np.random.default_rng(n).random((n, 86)).astype(np.float16) for n in LENGTHS], []
    draws = [draw for epoch in range(30) for draw in sampler(augment=augment).draws(epoch, 0, 2)]
    expected = list(Cropper(tracks.__getitem__, LENGTHS, torch.device("cpu")).crops(draws))
    monkeypatch.setattr(crops, "CPU_RESIDENT_BYTES", 0)
    monkeypatch.setattr(spill, "free_bytes", lambda _: disk - 2_000 * len(reads))
    cropper = Cropper(lambda track: reads.append(track) or tracks[track], LENGTHS, torch.device("cpu"))
    for (_, *found), (_, *wanted) in zip(cropper.crops(draws), expected, strict=True):
        assert all(map(torch.equal, found, wanted))
    roomy = disk > 10**6
    assert (len(reads) == 1 + len(tracks)) == roomy  # the first tells how many columns there are
    assert caplog.text.count("no room") == (0 if roomy else 1)


@pytest.mark.parametrize("augment", [False, "tempo"])
def test_a_looped_crop_repeats_its_sound_and_nothing_else(augment):
    tracks = [np.random.default_rng(n).uniform(0.1, 1, (n, 84)).astype(np.float16) for n in LENGTHS]
    cropper = Cropper(tracks.__getitem__, LENGTHS, torch.device("cpu"))
    for draw, cqt, _ in cropper.crops(sampler(augment=augment).draws(0, 0, 1)):
        left = LENGTHS[draw.tracks] - draw.start
        for row, found in enumerate(looped(cqt, left, draw, 14)):
            times = np.arange(draw.frames) * (draw.rate[row] if augment else 1)
            sound = cqt[row].numpy()[:, times <= left[row] - 1]
            np.testing.assert_array_equal(found, np.tile(sound, 20)[:, : max(14, draw.frames)])


def test_tempo_and_masks_can_be_chosen_alone():
    draws = {augment: next(sampler(augment=augment).draws(0, 0, 1)) for augment in (False, "tempo", "masks", True)}
    used = [(draw.rate is not None, draw.bands is not None) for draw in draws.values()]
    assert used == [(False, False), (True, False), (False, True), (True, True)]


def test_the_plateau_schedule_is_torchs():
    optimiser = torch.optim.SGD([torch.zeros(1)], 2e-5)
    theirs = torch.optim.lr_scheduler.ReduceLROnPlateau(optimiser, factor=0.8, patience=2, min_lr=5e-6, threshold=0)
    ours = Plateau(2e-5)
    for loss in np.random.default_rng(0).random(40):
        theirs.step(loss)
        ours.observe(loss)
        assert ours.rate == pytest.approx(optimiser.param_groups[0]["lr"])
    assert ours.rate == 5e-6
