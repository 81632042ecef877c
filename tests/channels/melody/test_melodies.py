import numpy as np
import pytest
from tunes import sung, tune

from csi.channels.melody.contours import contour_of
from csi.channels.melody.hums import LONGEST, hum_of
from csi.channels.melody.melodies import as_melody, lines_of, melodies_of
from csi.channels.melody.solos import solo_melody
from csi.channels.melody.windows import melody_windows
from csi.notes import as_notes


def notes(rows, part=0, drum=False):
    return [(onset, offset, pitch, 90, part, 0, drum) for onset, offset, pitch in rows]


def test_a_line_is_the_top_of_its_part_and_drums_have_none():
    slow = tune(0, 12) * [4, 4, 1]
    chords = [(onset + 0.01, offset, pitch - 4) for onset, offset, pitch in slow]
    left_hand = [(onset + 0.5, onset + 0.75, 40) for onset, _, _ in slow]  # under held notes
    legato = tune(1, 12) + np.array([0, 0.1, 0])
    drone = [(second, second + 1, 50) for second in range(20)]
    found = melodies_of(
        as_notes(notes([*slow, *chords, *left_hand]) + notes(tune(2), 1, True) + notes(drone, 2) + notes(legato, 3))
    )
    piano, other = (found[place] for place in lines_of(found))
    assert (set(piano["part"]), set(other["part"])) == ({0}, {3})
    assert piano["pitch"].tolist() == slow[:, 2].tolist()
    assert other["pitch"].tolist() == legato[:, 2].tolist()
    assert (other["offset"][:-1] <= other["onset"][1:]).all()


def test_a_repeat_in_another_key_adds_few_windows():
    verse = tune(3, 120)
    thrice = np.vstack([verse + np.array([1, 1, 0]) * verse[-1, 1] * each + [0, 0, each] for each in range(3)])
    once, repeated = (len(melody_windows(as_melody(*rows.T)).starts) for rows in (verse, thrice))
    assert 40 < once < repeated < 1.5 * once


@pytest.mark.parametrize(("semitones", "harmonics"), [(-21, 6), (0, 6), (10, 6), (27, 1)], ids=str)
def test_a_solo_of_any_register_gives_its_notes(semitones, harmonics):
    rows = tune(4, 24)
    found = solo_melody(contour_of(sung(rows, semitones=semitones, harmonics=harmonics, lead=1)))
    assert found["pitch"] == pytest.approx(rows[:, 2] + semitones, abs=0.15)
    assert found["onset"] == pytest.approx(rows[:, 0] + 1, abs=0.08)


def test_a_hum_is_the_fullest_stretch_of_a_long_recording():
    cough, song = sung(tune(0), seconds=0.3), sung(tune(1), seconds=20, lead=15)
    hum = hum_of(contour_of(np.append(cough, song)))
    assert hum.start > 15 and hum.seconds == pytest.approx(LONGEST, abs=0.2)


@pytest.mark.parametrize(
    "samples",
    [
        np.zeros(10),
        np.zeros(48_000),
        np.random.default_rng(0).normal(0, 0.1, 48_000),
        sung(np.array([[0, 4, 60]])),
        sung(tune(0), seconds=1),
    ],
    ids=["a click", "silence", "noise", "one note", "a second"],
)
def test_these_hold_no_tune(samples):
    contour = contour_of(samples.astype(np.float32))
    assert hum_of(contour) is None and not len(solo_melody(contour))


def test_a_click_does_not_silence_a_quiet_voice():
    quiet = sung(tune(0), seconds=5, lead=1) / 100
    clicked = np.append(np.ones(5, np.float32), quiet[5:])
    assert np.isfinite(contour_of(clicked).pitch).sum() > 0.95 * np.isfinite(contour_of(quiet).pitch).sum() > 350


@pytest.mark.parametrize("hertz", [70, 440, 1_600, 3_400])
def test_a_tone_that_fills_its_file_is_followed_whatever_its_length(hertz):
    for length in range(8_000, 8_160, 13):
        pitch = contour_of(np.sin(2 * np.pi * hertz * np.arange(length) / 16_000, dtype=np.float32)).pitch
        assert pitch[4:-4] == pytest.approx(69 + 12 * np.log2(hertz / 440), abs=0.2)
