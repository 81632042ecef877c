import numpy as np
import parselmouth
import pytest

from csi.notes import as_notes
from csi.synthesis.instruments.sampler import PEAK, RATE, synthesise


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("bank")


def level(audio, start, end):
    return audio[round(start * RATE) : round(end * RATE)].std()


def test_a_melody_is_in_tune_and_on_time(folder):
    draw = np.random.default_rng(0)
    onsets, pitches = np.cumsum(draw.uniform(0.5, 0.9, 20)), draw.integers(60, 72, 20)
    notes = as_notes((at, at + 0.3, pitch, 100, 0, 0, False) for at, pitch in zip(onsets, pitches, strict=True))
    audio = synthesise(notes, folder)
    heard = parselmouth.Sound(audio.astype(float), RATE).to_pitch(0.01, 200, 600)
    for onset, pitch in zip(onsets, pitches, strict=True):
        assert 69 + 12 * np.log2(heard.get_value_at_time(onset + 0.15) / 440) == pytest.approx(pitch, abs=0.2)
        around = np.abs(audio[round((onset - 0.09) * RATE) : round((onset + 0.3) * RATE)])
        assert np.argmax(around > around.max() / 10) / RATE - 0.09 == pytest.approx(0.005, abs=0.01)
    assert np.abs(audio).max() == pytest.approx(PEAK)
    assert len(audio) / RATE == pytest.approx(onsets[-1] + 0.4, abs=0.01)


def test_a_long_clarinet_note_holds_its_level_and_pitch_without_clicks(folder):
    audio = synthesise(as_notes([(0, 6, 62, 100, 0, 71, False)]), folder)
    levels = np.array([level(audio, at, at + 0.1) for at in np.arange(1, 5.9, 0.1)])
    assert levels.min() > 0.75 * levels.max()
    steps = np.abs(np.diff(audio))
    assert steps[int(1.3 * RATE) :].max() < 1.1 * steps[: int(1.3 * RATE)].max()
    heard = parselmouth.Sound(audio[RATE : 6 * RATE].astype(float), RATE).to_pitch().selected_array["frequency"]
    np.testing.assert_allclose(heard, 293.66, rtol=0.012)
    assert np.abs(audio[-16:]).max() < 1e-3


def test_a_long_piano_note_goes_on_fading(folder):
    audio = synthesise(as_notes([(0, 5, 60, 100, 0, 0, False)]), folder)
    levels = [level(audio, at, at + 1) for at in range(5)]
    assert levels == sorted(levels, reverse=True) and 0 < levels[4] < levels[1] / 2


def test_velocity_follows_general_midi_and_a_drum_rings_past_its_length(folder):
    audio = synthesise(as_notes([(0, 0.01, 49, 120, 0, 0, True), (2, 2.01, 49, 60, 0, 0, True)]), folder)
    assert level(audio, 0, 1) / level(audio, 2, 3) == pytest.approx(4, rel=1e-3)
    assert level(audio, 0.5, 0.6) > 0.01


def test_any_notes_give_finite_audio_that_their_order_and_the_banks_place_do_not_change(folder, tmp_path):
    draw = np.random.default_rng(1)
    notes = as_notes(
        (at, at + draw.choice([0, 0.2, 1.45, 3, 900]), draw.choice([0, 61, 127]), 90, 0, 48, draw.random() < 0.3)
        for at in draw.uniform(0, 5, 60)
    )
    audio = synthesise(notes, folder, seconds=7)
    assert len(audio) == 7 * RATE and np.isfinite(audio).all()
    assert audio.tobytes() == synthesise(notes, tmp_path, seconds=7).tobytes()
    np.testing.assert_allclose(synthesise(draw.permutation(notes), folder, seconds=7), audio, atol=1e-5)


def test_nothing_to_play_is_silence(folder):
    assert len(synthesise(as_notes([]), folder)) == 0
    assert not synthesise(as_notes([(0, 1, 0, 100, 0, 0, True)]), folder).any()
