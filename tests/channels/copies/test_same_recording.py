"""The one test of a copy, as a query, the index and a decision's signature ask it."""

import numpy as np
import pytest
from songs import RATE, song, write

from csi.channels.copies import recording_index, same_recording
from csi.channels.copies.same_recording import CopyFinder, Playing, _agreements, agreement
from csi.corpus.tracks import Track
from csi.library.signatures import read_bits, signature_of


@pytest.mark.parametrize("semitones", [0, 1, 12])
def test_agreement_counts_the_bits_that_both_have_once_one_is_transposed(semitones):
    ours, theirs = np.random.default_rng(0).random((2, 30, 64)) < 0.5
    expected = 2 * (ours[:, semitones:] == theirs[:, : 64 - semitones]).mean(1) - 1
    ours[0], theirs[1], expected[:2] = False, False, 0
    packed = (np.packbits(each).view("<u8") for each in (ours, theirs))
    assert agreement(*packed, semitones) == pytest.approx(expected)


@pytest.mark.parametrize("semitones", [1, 12])
def test_the_same_playing_in_another_key_is_no_copy_however_well_it_agrees(tmp_path, monkeypatch, semitones):
    monkeypatch.setattr(same_recording, "SAME", 0.1)
    for module in same_recording, recording_index:
        monkeypatch.setattr(module, "GOES_ON", 0)
    sounds = song(0, 14), 0.5 * song(0, 14)[RATE:], song(0, 14, semitones)
    tracks = [Track("", "", write(tmp_path / f"{number}.wav", each)) for number, each in enumerate(sounds)]
    original, copy, cover = read_bits(tracks)
    assert 1 - np.bitwise_count(original ^ cover).mean() / 32 > 0.1
    for bits, offset, expected in (copy, 4, True), (cover, 0, False):
        assert signature_of(original).fits(bits) == expected
        assert recording_index.share_a_passage(bits, original, offset) == expected
        assert bool(CopyFinder([Playing(1, 0, bits)], 13).find(original, 14, [7])) == expected


@pytest.mark.parametrize("size", [10, 33, 40])
def test_probes_agree_with_each_place_as_their_frames_do(size):
    random = np.random.default_rng(size)
    probes, bits = random.integers(1, 2**64, (5, size), np.uint64), random.integers(1, 2**64, 70, np.uint64)
    probes[1, 3:6] = 0
    slowly = [[agreement(probe, bits[at : at + size]).mean() for at in range(71 - size)] for probe in probes]
    assert _agreements(probes, bits) == pytest.approx(np.array(slowly), abs=1e-6)
