"""A steady background is not the tune: not in a hum, a solo or a transcription."""

import numpy as np
import pytest
from tunes import RATE, buzz, midi, sung, tune, wav

import csi
from csi.channels.melody.contours import contour_in, contour_of
from csi.channels.melody.solos import solo_melody
from csi.metrics.transcription import note_scores
from csi.synthesis.voice.formants import sing

BACKGROUNDS = {
    "50 Hz": {"hertz": 50, "decibels": 6},
    "60 Hz, rich": {"hertz": 60, "decibels": 15, "harmonics": 40},
    "a fridge": {"hertz": 100, "decibels": 20, "harmonics": 3},
    "a fan in the tune's own range": {"hertz": 233, "decibels": 10, "harmonics": 4, "wander": 0.005},
}


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("backgrounds")
    (made := csi.Library(folder / "library")).index([midi(folder / f"{seed}.mid", tune(seed)) for seed in range(2)])
    return made


@pytest.mark.parametrize("background", BACKGROUNDS.values(), ids=BACKGROUNDS)
def test_a_hum_is_found_and_placed_over_a_background(library, tmp_path, background):
    hum = buzz(np.pad(sung(tune(1), 4, 7, -5), 6 * RATE), **background)
    [row] = library.query(wav(tmp_path / "hum.wav", hum), 1, hum=True)
    assert row["path"].endswith("1.mid") and row["match"]
    assert (row["query_start"], row["query_end"], row["start"]) == pytest.approx((6, 13, 4), abs=0.3)


def test_a_solo_keeps_its_notes_and_a_minute_of_buzz_alone_adds_none(tmp_path):
    rows = tune(4, 24)
    samples = buzz(np.pad(sung(rows), (80 * RATE, 2 * RATE)), 120, 10, 4)
    found = solo_melody(contour_in(wav(tmp_path / "solo.wav", samples)))
    assert found["pitch"] == pytest.approx(rows[:, 2], abs=0.15)
    assert found["onset"] == pytest.approx(rows[:, 0] + 80, abs=0.08)


def test_a_transcription_has_the_same_notes_over_a_background(tmp_path):
    samples = np.pad(sing(tune(2, 16) * [1.5, 1.5, 1] + [0.5, 0.5, -3], 0, 0), 2 * RATE)
    clean = csi.transcribe(wav(tmp_path / "clean.wav", samples))
    noisy = csi.transcribe(wav(tmp_path / "noisy.wav", buzz(samples, 120, 8, 6)))
    assert len(clean) > 10 and note_scores(clean, noisy)["COnP"] > 90


def test_a_tune_or_a_long_note_with_no_background_is_left_as_it_is():
    from csi.audio.background import without_background

    time = np.arange(5 * RATE) / RATE
    note, chant = (
        sung(np.array([[0, 5, 57]])),
        np.array([[at / 2, at / 2 + 0.5, 60 + 2 * (at == 7)] for at in range(70)]),
    )
    voices = [sing(np.array([[0.5, 5.5, 45.0 + 4 * seed]]), seed, seed)[RATE // 2 : 5 * RATE] for seed in range(6)]
    tunes = [sung(tune(seed), seconds=3 + seed) for seed in range(6)]
    for samples in note, note * np.exp(-time / 2), note * (1 + 2 * (time > 3)), sung(chant), *voices, *tunes, 0 * note:
        assert next(iter(without_background([samples].copy, RATE))) is samples


@pytest.mark.parametrize("blocks", [1, 7, 400])
def test_the_voice_stays_in_place_however_the_samples_arrive(blocks):
    from csi.audio.background import without_background

    voice = sung(tune(5), seconds=6, lead=1)[:-123]
    found = np.concatenate([*without_background(lambda: np.array_split(buzz(voice, 50, 6, 3), blocks), RATE)])
    assert len(found) == len(voice) and (found - voice)[RATE // 4 : -RATE // 4].std() < 0.02 * voice.std()


def test_an_editors_silence_around_a_buzzing_take_does_not_hide_the_buzz():
    take = sung(tune(3), seconds=6, lead=2)
    clean, noisy = (contour_of(np.pad(each, 3 * RATE)).pitch for each in (take, buzz(take, 120, 10)))
    assert np.isclose(clean, noisy, atol=0.3, equal_nan=True).mean() > 0.95
