import numpy as np
import pytest
import torch

from csi.channels.segments import vectors as segments
from csi.channels.segments.whitening import fit_whitening
from csi.channels.segments.whole import track_vectors
from csi.channels.vectors import embed_cqts
from csi.features import cqt
from csi.models.model import Model
from csi.settings import Run, Training


def notes(frames, seed=0):
    """A stored CQT of random chords, each four frames long."""
    random = np.random.default_rng(seed)
    return (0.01 + (random.random((frames // 4 + 1, 84)) > 0.9)).repeat(4, 0)[:frames].astype(np.float16)


@pytest.mark.parametrize("frames", [1, 86, 240, 241, 500, 530, 700, 961])
def test_passes_give_what_one_pass_would(monkeypatch, frames):
    torch.manual_seed(0)
    model, stored = Model(Run("ringnet", training=Training(width=1 / 16))), notes(frames)
    monkeypatch.setattr(segments, "music_in", lambda cqt: [(0, len(cqt))])
    count = len([start for start in range(0, frames, 24) if not start or start - 24 + 88 < frames])
    mirrored = np.pad(model.prepare(stored), ((48, 200), (0, 0)), "symmetric")[: 48 + 24 * (count - 1) + 88 + 48]
    with torch.no_grad():
        once = torch.nn.functional.normalize(model.with_segments(torch.tensor(mirrored.T)[None])[0, 3:-2])
    assert len(once) == count
    monkeypatch.setattr(segments, "PASS_FRAMES", 240)
    np.testing.assert_allclose(segments.segments_and_maps(model, stored)[0], once, atol=1e-4)


def test_other_encoders_embed_windows_up_to_the_end():
    model, stored = Model(Run("2dfm")), notes(400)
    size = segments.grid(model)
    vectors = segments.segments_and_maps(model, stored)[0]
    assert (size.frames, size.hop, len(vectors)) == (75, 19, 8)
    np.testing.assert_allclose(vectors[[2, -1]], track_vectors(model, [stored[76:226], stored[-150:]]), atol=1e-5)
    assert size.span(7, 7, 92.9)[1] == 92.9


@pytest.mark.parametrize("colour", [0, 0.5, 1])
def test_noise_and_a_hum_hold_no_music(colour):
    count, rate = 40 * 11025, 11025
    spectrum = (
        np.fft.rfft(np.random.default_rng(0).normal(size=count)) / (1 + np.fft.rfftfreq(count, 1 / rate)) ** colour
    )
    noise = np.fft.irfft(spectrum)
    for samples in noise, noise + noise.std() * np.sin(np.arange(count) / 4):
        stored = np.concatenate([cqt.stored(cqt.fast(samples, rate)), notes(300)])
        vectors = segments.segments_and_maps(Model(Run("2dfm")), stored)[0]
        assert not vectors[0].any()
        assert np.linalg.norm(vectors[-2]) == pytest.approx(1)


def test_best_pairs_gets_the_segments_as_the_network_gives_them():
    torch.manual_seed(0)
    model = Model(Run("ringnet", training=Training(width=1 / 16)))
    stored = np.concatenate([notes(300), np.zeros((300, 84), np.float16)])
    unit, raw = (embed_cqts(model, [stored], matching)[0].vectors for matching in ("segments", "best-pairs"))
    lengths = np.linalg.norm(raw, axis=1, keepdims=True)
    assert lengths[-1] == 0 and lengths[0] != pytest.approx(1)
    np.testing.assert_allclose(unit * lengths, raw, atol=1e-5)
    model.whitening = fit_whitening([unit] * 10)
    np.testing.assert_array_equal(embed_cqts(model, [stored], "best-pairs")[0].vectors, raw)
