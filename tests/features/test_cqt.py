import math
import subprocess
import sys

import librosa
import numpy as np
import pytest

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
    assert error(cqt.with_nnaudio(samples), plain(samples, 22_050)) < 0.03
    assert cqt.with_nnaudio(samples[:5200]).shape == (1, 84)


def test_nnaudio_gives_the_definition_in_every_bin(monkeypatch):
    """Brown's sum over a Hann window, for each bin and hop. Stored shards of this recipe hold these values."""
    monkeypatch.setattr(cqt, "GPU_CHUNK", 30)
    samples = np.random.default_rng(0).normal(0, 0.1, 99 * 512).astype(np.float32)
    padded, expected = np.pad(samples.astype(float), 10_000), np.empty((100, 84))
    for note, hertz in enumerate(librosa.cqt_frequencies(84, fmin=librosa.note_to_hz("C1"))):
        length = math.ceil(cqt.QUALITY * 22_050 / hertz)
        window = np.hanning(length + 1)[:-1]
        kernel = window / window.sum() * length**0.5 * np.exp(2j * np.pi * hertz * np.arange(length) / 22_050)
        starts = 10_000 + 512 * np.arange(100) - math.ceil(length / 2)
        expected[:, note] = [abs(padded[start : start + length] @ kernel) for start in starts]
    np.testing.assert_allclose(cqt.with_nnaudio(samples), expected.reshape(10, 10, 84).mean(1), rtol=1e-5)


@pytest.mark.parametrize(
    ("blocked", "call"),
    [("av librosa soxr h5py", "with_nnaudio(samples)"), ("av librosa torch nnAudio", "fast(samples, 22050)")],
)
def test_each_path_needs_only_its_own_library(blocked, call):
    script = f"""
import sys, numpy
sys.modules.update(dict.fromkeys({blocked.split()}))
from csi.features import cqt
samples = numpy.sin(2 * numpy.pi * 440 * numpy.arange(22050) / 22050)
assert cqt.{call}[2].argmax() == 45  # A4
"""
    subprocess.run([sys.executable, "-X", "warm", "-c", script], check=True)
