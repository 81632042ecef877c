import numpy as np
import pytest
from songs import RATE, song

import csi
from csi.channels.frames.vectors import SIZE, in_every_key, packed, spectrum, unpacked
from csi.channels.segments import vectors as segments
from csi.channels.vectors import embed_cqts
from csi.features import cqt


@pytest.fixture(scope="module")
def model():
    return csi.load_model().cpu()


def stored(samples):
    return cqt.stored(cqt.fast(samples, RATE))


@pytest.mark.parametrize("seed", range(3))
def test_products_in_every_key_are_those_of_the_turned_rows(seed):
    random = np.random.default_rng(seed)
    first, second = (random.normal(size=(random.integers(1, 9), 12, SIZE)).astype(np.float32) for _ in range(2))
    plain = [np.einsum("ipc,jpc->ij", np.roll(first, key, 1), second) for key in range(12)]
    np.testing.assert_allclose(in_every_key(spectrum(first), spectrum(second)), plain, atol=1e-3)


def test_packing_keeps_each_frames_length_and_nearly_its_direction():
    frames = np.random.default_rng(0).normal(size=(5, 12, SIZE)).astype(np.float32) * np.arange(5)[:, None, None]
    again = unpacked(packed(frames))
    lengths = np.linalg.norm(frames, axis=(1, 2))
    np.testing.assert_allclose(np.linalg.norm(again, axis=(1, 2)), lengths, rtol=1e-5)
    assert (np.einsum("ijk,ijk->i", again, frames)[1:] > 0.99 * lengths[1:] ** 2).all()


def test_frames_come_with_the_same_segments_and_are_empty_in_silence(model):
    heard = stored(np.concatenate([song(1, 30), np.zeros(60 * RATE), song(2, 30)]))
    [aligned], [plain] = (embed_cqts(model, [heard], matching) for matching in ("aligned", "segments"))
    np.testing.assert_array_equal(aligned.vectors, plain.vectors)
    weights = aligned.frames["weight"]
    assert len(weights) == -(-len(heard) // 8)
    assert weights[:15].all()
    assert not weights[27:38].any()


def test_maps_do_not_depend_on_where_a_long_track_is_cut_into_passes(model, monkeypatch):
    heard = stored(song(3, 100, aimless=True))
    _, once = segments.segments_and_maps(model, heard, with_maps=True)
    monkeypatch.setattr(segments, "PASS_FRAMES", 144)
    np.testing.assert_allclose(segments.segments_and_maps(model, heard, with_maps=True)[1], once, atol=1e-3)
