import numpy as np
import pytest

from csi.features import cqt
from csi.features.chroma import chroma_frames, in_every_octave, is_chroma


def tones(pitches, harmonics=1, rate=11025):
    time = np.arange(5 * rate) / rate
    hertz = [440 * 2 ** ((pitch - 69) / 12) for pitch in pitches]
    samples = sum(np.sin(2 * np.pi * each * n * time) / n for each in hertz for n in range(1, harmonics + 1))
    return cqt.stored(cqt.fast(samples, rate))


def test_a_sine_counts_for_the_notes_of_which_it_could_be_a_harmonic():
    expected = np.zeros(12)  # of an A: harmonics 1, 2, 4 and 8 of A, 3 and 6 of D, 5 of F, and 7 of B
    expected[[9, 2, 5, 11]] = 1 + 0.6 + 0.6**3 + 0.6**7, 0.6**2 + 0.6**5, 0.6**4, 0.6**6
    assert chroma_frames(tones([69]))[5] == pytest.approx(255 * expected / expected.max(), abs=2)


@pytest.mark.parametrize("root", [48, 53, 58])
def test_a_chord_of_rich_tones_gives_its_notes(root):
    stored = tones([root, root + 4, root + 7], harmonics=6)
    assert not is_chroma(stored)
    assert set(chroma_frames(stored)[5].argsort()[-3:]) == {root % 12, (root + 4) % 12, (root + 7) % 12}


def test_stored_chroma_is_only_averaged_and_scaled_and_silence_is_left_out():
    chroma = np.random.default_rng(0).random((9, 12)).astype(np.float16)
    chroma[2:4] = 0
    means = np.array([chroma[first : first + 2].mean(0, float) for first in (0, 4, 6)])
    assert chroma_frames(in_every_octave(chroma)) == pytest.approx(255 * means / means.max(1)[:, None], abs=0.5)
