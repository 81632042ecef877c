from itertools import product

import numpy as np
import pytest
import torch
from songs import RATE, recording
from sounds import PADDINGS, applause, hiss, talk

from csi.channels.music import sounds
from csi.channels.music.sounds import MUSIC, music_in, stored_stretches
from csi.channels.vectors import embed_cqts
from csi.corpus.inputs import named_tracks
from csi.features import cqt
from csi.features.chroma import chroma_of
from csi.features.compute import compute
from csi.features.fingerprints import bits_of
from csi.features.layout import FRAME_SECONDS
from csi.settings import Recipe
from csi.training.sounds.__main__ import network


def stored(*parts):
    return cqt.stored(cqt.fast(np.concatenate(parts), RATE))


def both_ways(heard):
    """In seconds: from the audio, and from what a library keeps."""
    found = music_in(heard), stored_stretches(chroma_of(heard), bits_of(heard), MUSIC)
    return [np.ravel(each) * FRAME_SECONDS for each in found]


@pytest.mark.parametrize("padding", PADDINGS)
def test_music_is_found_where_it_is(padding):
    assert [len(each) for each in both_ways(stored(padding(0)))] == [0, 0]
    for found in both_ways(stored(padding(1, 14), recording(1, 25), padding(2, 20), recording(2, 20))):
        assert found == pytest.approx([14, 39, 59, 79], abs=2.5)


def test_a_rest_a_short_lead_and_noise_or_words_over_it_leave_a_song_whole():
    song = recording(1, 20)
    for heard in (
        stored(hiss(0, 1), song, hiss(1, 5), song, hiss(2, 1)),
        stored(song + 2 * applause(0, 20)),
        stored(song + 2 * talk(0, 20)),
    ):
        assert music_in(heard) == [(0, len(heard))]


@pytest.mark.parametrize("frames", [1, 3, 4, 5, 12])
def test_a_scrap_of_music_is_music(frames):
    assert music_in(stored(recording(1, 5))[:frames]) == [(0, frames)]


def test_the_likeliest_frames_are_the_best_of_all_choices():
    choices, random = np.array([*product([False, True], repeat=10)]), np.random.default_rng(0)
    prices = sounds.CHANGE * (np.diff(choices).sum(1) + (~choices[:, [0, -1]]).sum(1) / 2)
    for log_odds in random.normal(0, sounds.CHANGE, (50, 10)):
        np.testing.assert_array_equal(sounds.likeliest(log_odds), choices[np.argmax(choices @ log_odds - prices)])


def test_the_network_gives_what_pytorch_does():
    cues = sounds.cues_of(stored(talk(0, 10), recording(1, 10))).astype(np.float32)
    layers = network(cues.shape[1])
    arrays = {name[4:]: torch.tensor(each) for name, each in sounds._arrays().items() if name.startswith("cqt.")}
    torch.nn.Sequential(*layers[::2]).load_state_dict(arrays)
    np.testing.assert_allclose(sounds.logits("cqt", cues), layers(torch.tensor(cues.T)).detach().T, atol=1e-3)


def test_padding_leaves_no_trace_in_the_embedding(starter):
    song = recording(3, 30)
    alone, padded = embed_cqts(starter, [stored(song), stored(applause(0, 28), song, talk(0, 30))], "aligned")
    music = np.flatnonzero(padded.vectors.any(1))
    assert music.tolist() == [5, 6, 7]  # 28 s are five hops
    own, other = alone.vectors, padded.vectors[music]
    assert ((own * other).sum(1) > 0.9 * np.linalg.norm(own, axis=1) * np.linalg.norm(other, axis=1)).all()
    assert np.flatnonzero(padded.frames["weight"])[[0, -1]] == pytest.approx([15, 30], abs=1)


@pytest.mark.slow
@pytest.mark.parametrize(("folder", "every"), [("others", 8), ("hums/queries", 8), ("singreal", 3)])
def test_real_music_is_music(real_data, folder, every):
    cqts = [compute(track, ["cqt"], Recipe())["cqt"]["cqt"] for track in named_tracks([real_data / folder])[::every]]
    assert np.mean([np.diff(music_in(each) or [(0, 0)]).sum() / len(each) for each in cqts]) > 0.9
