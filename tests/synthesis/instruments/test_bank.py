from concurrent.futures import ThreadPoolExecutor

import numpy as np
import parselmouth
import pytest

from csi.synthesis.instruments import arranging, bank


def cents_off(samples, pitch):
    """By Praat, which is told the pitch only to within 9 semitones."""
    hertz = 440 * 2 ** ((pitch - 69) / 12)
    sound = parselmouth.Sound(samples[: bank.RATE] / 32768, bank.RATE)
    found = sound.to_pitch(0.05, hertz / 1.7, hertz * 1.7).selected_array["frequency"]
    return 1200 * np.log2(np.median(found[found > 0]) / hertz)


@pytest.mark.parametrize("program", sorted({*arranging.LEADS, *arranging.BACKINGS, *arranging.BASSES, 21, 65, 78}))
def test_notes_are_in_tune(tmp_path, program):
    low = 36 if program in arranging.BASSES else 72 if program in bank.STAND_INS else 60
    errors = [cents_off(bank.sample(tmp_path, program, pitch), pitch) for pitch in range(low, low + 12)]
    assert np.abs(errors).max() < 25


def test_a_note_does_not_ring_on_into_the_next(tmp_path):
    """The flute has reverberation in the font. Played alone, a note has no neighbour to hear."""
    alone = bank._play(73, range(61, 62))[0].astype(float)
    assert np.std(bank.sample(tmp_path, 73, 61)[:1600] - alone[:1600]) < 0.01 * np.std(alone[:1600])


def test_an_octave_is_played_once_and_again_only_if_damaged(tmp_path, monkeypatch):
    played, play = [], bank._play
    monkeypatch.setattr(bank, "_play", lambda *what: played.append(what) or play(*what))
    with ThreadPoolExecutor(4) as pool:
        first, *_ = pool.map(lambda pitch: bank.sample(tmp_path, 0, pitch), range(60, 64))
    bank._octave.cache_clear()
    assert np.array_equal(bank.sample(tmp_path, 0, 60), first) and len(played) == 1

    (file,) = tmp_path.rglob("*.npy")
    file.write_bytes(file.read_bytes()[:1000])
    bank._octave.cache_clear()
    assert np.array_equal(bank.sample(tmp_path, 0, 60), first) and len(played) == 2
