"""A signature knows its recording again, and no other."""

import numpy as np
import pytest
from songs import RATE, song, write

from csi.corpus.tracks import Track
from csi.library import signatures


@pytest.mark.parametrize("semitones", [1, 12])
def test_the_same_playing_in_another_key_is_no_copy_however_well_it_agrees(tmp_path, monkeypatch, semitones):
    monkeypatch.setattr(signatures, "SAME", 0.1)
    sounds = song(0, 14), 0.5 * song(0, 14)[RATE:], song(0, 14, semitones)
    tracks = [Track("", "", write(tmp_path / f"{number}.wav", each)) for number, each in enumerate(sounds)]
    original, copy, cover = signatures.read_bits(tracks)
    signature = signatures.signature_of(original)
    assert 1 - np.bitwise_count(original ^ cover).mean() / 32 > 0.1
    assert signature.fits(copy) and not signature.fits(cover)
