import numpy as np
import pytest

from csi.synthesis.instruments.arranging import Tune, arrange, harmonise

BARS = [(60, 64, 67), (65, 69, 72), (62, 65, 69), (67, 71, 74), (69, 72, 76), (64, 67, 71), (74, 71, 67), (72, 67, 64)]


def tune(shift=0):
    """Broken chords: C F Dm G Am Em G C."""
    pitches = np.ravel(BARS).tolist()
    return Tune([(at, at + 1, pitch + shift) for at, pitch in enumerate(pitches)], list(range(0, 25, 3)), 3)


@pytest.mark.parametrize("shift", [0, 1, 6])
def test_broken_chords_are_harmonised_by_themselves_in_any_key(shift):
    found = [set(chord.classes) for chord in harmonise(tune(shift))]
    assert found == [{(pitch + shift) % 12 for pitch in bar} for bar in BARS]


@pytest.mark.parametrize("seed", range(20))
def test_a_version_fills_its_time_with_the_tune_over_its_chords(seed):
    notes = arrange(tune(), str(seed), 60)
    assert notes["onset"].min() == 0 and 59 < notes["offset"].max() <= 60
    melody = notes[notes["part"] == 0]
    first = melody["pitch"][:12].astype(int)
    assert np.diff(first).tolist() in [np.diff(np.ravel(half)).tolist() for half in (BARS[:4], BARS[4:])]
    for note in melody[melody["offset"] < 57]:
        middle = 0.53 * note["onset"] + 0.47 * note["offset"]  # the very middle may lie between two struck chords
        under = notes[(notes["onset"] < middle) & (notes["offset"] > middle) & (notes["part"] == 1)]
        chord = under["pitch"].astype(int)
        assert (note["pitch"] - chord.min()) % 12 in {0, 3, 4, 7}  # the melody lies in the triad on that root
        assert {step - (step % 12 == 4) for step in chord - chord.min()} <= {0, *tune().voicing}


def test_versions_differ_in_key_tempo_instruments_and_structure():
    versions = [arrange(tune(), str(seed), 60) for seed in range(20)]
    melodies = [notes[notes["part"] == 0] for notes in versions]
    assert len({melody["pitch"].min() % 12 for melody in melodies}) > 6
    assert len({len(melody) for melody in melodies}) > 6
    assert len({melody["program"][0] for melody in melodies}) > 4
    assert len({frozenset(notes["part"]) for notes in versions}) > 2
    assert {melody["onset"][0] > 0 for melody in melodies} == {True, False}
    assert arrange(tune(), "3", 60).tobytes() == versions[3].tobytes()
