import numpy as np
import parselmouth
import pytest

from csi.notes import as_notes
from csi.synthesis.voice.formants import RATE, sing
from csi.synthesis.voice.melodies import melody, performed, wandering


@pytest.mark.parametrize(("seed", "middle"), [(0, 46), (1, 58), (2, 72)])
def test_praat_hears_the_notes_in_tune_and_the_lead_in_is_quiet(seed, middle):
    random = np.random.default_rng(seed)
    notes = performed(wandering(random), middle, random)
    samples = sing(notes, seed, seed)
    pitch = parselmouth.Sound(samples, RATE).to_pitch(0.01, 440 * 2 ** ((notes[:, 2].min() - 3 - 69) / 12), 1100)
    times, hertz = pitch.xs(), pitch.selected_array["frequency"]
    heard = [69 + 12 * np.log2(np.median(hertz[(times > a) & (times < b) & (hertz > 0)]) / 440) for a, b, _ in notes]
    errors = np.quantile(np.abs(heard - notes[:, 2]), [0.5, 0.9])
    assert (errors < [0.1, 0.25]).all()  # Praat itself wavers under a deep vibrato
    assert (notes[1:, 0] >= notes[:-1, 1] - 1e-9).all() and np.array_equal(samples, sing(notes, seed, seed))
    assert samples[: RATE // 100].std() < 0.05 * samples.std()


def test_the_melody_is_the_part_that_could_be_sung():
    steps = [(beat / 2, beat / 2 + 0.4, beat % 4) for beat in range(60)]
    tune, bass = ([(a, b, root + up, 90, part, 0, False) for a, b, up in steps] for root, part in ((66, 0), (36, 1)))
    chords = [(a, b, 76 + up + third, 90, 2, 0, False) for a, b, up in steps for third in (0, 3)]
    assert set(melody(as_notes(tune + bass + chords), np.random.default_rng(0))[:, 2]) == {66, 67, 68, 69}
    assert melody(as_notes(bass + chords), np.random.default_rng(0)) is None
