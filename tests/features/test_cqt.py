import subprocess
import sys

import librosa
import numpy as np
import pytest
import torch
from nnAudio.features import CQT1992v2

from csi import audio
from csi.features import cqt


def plain(samples, rate):
    magnitude = np.abs(librosa.cqt(librosa.resample(samples, orig_sr=rate, target_sr=22_050))).T
    return np.array([magnitude[i : i + 10].mean(axis=0) for i in range(0, len(magnitude) - 9, 10)])


def error(found, expected):
    assert found.shape == expected.shape
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


@pytest.mark.parametrize("rate", [8000, 11_025, 16_000, 22_050, 37_800, 44_100, 48_000])
def test_fast_is_within_one_percent_of_librosa(tune, rate, monkeypatch):
    monkeypatch.setattr(cqt, "CHUNK", 100)
    samples = tune(6.1, rate, seed=rate)
    assert error(cqt.fast(samples, rate), plain(samples, rate)) < 0.01


def test_every_bin_agrees_on_noise():
    samples = np.random.default_rng(0).normal(0, 0.1, 20 * 22_050).astype(np.float32)
    found, expected = cqt.fast(samples, 22_050), plain(samples, 22_050)
    assert max(error(found[:, note], expected[:, note]) for note in range(84)) < 0.01


def test_fast_on_a_real_recording(real_data):
    samples, rate = audio.decode(min((real_data / "covers80-half").rglob("*.mp3")), 30, 70)
    assert error(cqt.fast(samples, rate), plain(samples, rate)) < 0.01


def test_library_paths(tune, monkeypatch):
    monkeypatch.setattr(cqt, "GPU_CHUNK", 100)
    samples = tune(5, 22_050)
    assert error(cqt.with_librosa(samples), plain(samples, 22_050)) < 1e-6
    assert error(cqt.convolved(samples), plain(samples, 22_050)) < 0.03
    assert cqt.convolved(samples[:5200]).shape == (1, 84)


def test_the_convolution_is_nnaudios_in_every_bin(monkeypatch):
    monkeypatch.setattr(cqt, "GPU_CHUNK", 30)
    samples = np.random.default_rng(0).normal(0, 0.1, 99 * 512).astype(np.float32)
    scale = cqt.QUALITY * (2 ** (1 / 12) - 1)  # gives nnAudio the window lengths of librosa
    transform = CQT1992v2(fmin=librosa.note_to_hz("C1"), filter_scale=scale, pad_mode="constant", verbose=False)
    expected = transform(torch.from_numpy(samples))[0].T.reshape(10, 10, 84).mean(dim=1).numpy()
    np.testing.assert_allclose(cqt.convolved(samples), expected, rtol=1e-5)


@pytest.mark.parametrize(
    ("blocked", "call"),
    [("av librosa soxr h5py nnAudio", "convolved(samples)"), ("av librosa torch", "fast(samples, 22050)")],
)
def test_each_path_needs_only_its_own_library(blocked, call):
    script = f"""
import sys, numpy
sys.modules.update(dict.fromkeys({blocked.split()}))
from csi.features import cqt
samples = numpy.sin(2 * numpy.pi * 440 * numpy.arange(22050) / 22050)
assert cqt.{call}[2].argmax() == 45  # A4
"""
    subprocess.run([sys.executable, "-c", script], check=True)
