import numpy as np
import pytest
import torch

from csi.features import cqt
from csi.features.layout import FRAME_SECONDS
from csi.synthesis.instruments import covers
from csi.synthesis.instruments.sketches import CHORDS, Sketch
from csi.synthesis.instruments.timbres import _combs, timbres

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def sounds():
    return timbres(torch.eye(84).expand(113, -1, -1), torch.zeros(113, 84), CPU)


def test_a_comb_is_the_cqt_of_its_harmonics(sounds):
    time, levels = np.arange(3 * 22050) / 22050, torch.tensor([1, 0.5, 0.8, 0.3] + [0] * 28)
    tone = sum(level**0.5 * np.sin(2 * np.pi * 220 * order * time) for order, level in enumerate(levels.tolist(), 1))
    real = cqt.with_librosa(tone.astype(np.float32))[6]
    comb = (_combs(levels.expand(1, 84, -1), torch.zeros(1), torch.zeros(1))[0, 33] * sounds.slope).sqrt()
    assert torch.cosine_similarity(comb, torch.tensor(real), 0) > 0.98


def fifths(interval):
    """Two notes `interval` apart, held from step 0 to 1,024, and then silence."""
    notes = [(0, onset, pitch, 8) for pitch in (60, 60 + interval) for onset in range(0, 1024, 8)]
    return Sketch(0.125, np.array(notes), np.array([[0, CHORDS, 62, 20]]))


def test_crops_are_seeded_and_keep_their_songs_intervals_in_any_key(sounds):
    songs = covers.songs_on(CPU, [fifths(3), fifths(6)])

    def play(seed):
        return covers.render(songs, sounds, torch.arange(64) % 2, torch.full((64,), 500.0), 32, FRAME_SECONDS, seed)

    crops = play(1)
    assert crops.shape == (64, 84, 32)
    assert torch.equal(crops, play(1))
    assert not torch.equal(crops, play(2))
    assert (crops.amax((1, 2)) == 1).all()
    classes = crops.square().mean(2).unflatten(1, (7, 12)).sum(1).sqrt()
    third, tritone = ((classes * classes.roll(interval, 1)).amax(1) for interval in (3, 6))
    assert ((tritone > third) == torch.arange(64) % 2).float().mean() > 0.85
    assert len(set(classes.argmax(1).tolist())) > 9


def test_notes_sound_when_they_should(sounds):
    pace, dice = torch.full((64, 1), 0.5), covers.Dice(64, 0, CPU)
    song, middle = torch.zeros(64, dtype=torch.long), torch.full((64, 1), 1024.0)
    level = covers._band(covers.songs_on(CPU, [fifths(7)] * 2), sounds, song, middle, pace, 64, dice).sum(2)
    assert (level[:, :24] > 0).float().mean() > 0.7
    assert not level[:, 48:].any()
