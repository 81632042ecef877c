import numpy as np
import parselmouth
import pytest
from songs import RATE, noise, song

from csi import audio
from csi.features import f0
from csi.features.layout import FRAME_SECONDS


@pytest.mark.parametrize("method", [f0.fast, f0.reference])
@pytest.mark.parametrize("seconds", [4.65, 4.85])
def test_values_lie_on_the_grid(method, seconds):
    """An octave every 2.5 s, so that half a step is an error of 11 cents; silent from 1 s to 2 s."""
    time = np.arange(int(seconds * 22_050)) / 22_050
    samples = np.sin(2 * np.pi * np.cumsum(110 * 2 ** (time / 2.5)) / 22_050) * (abs(time - 1.5) > 0.5)
    found = method(samples.astype(np.float32), 22_050, 20)
    assert (found.shape, found.dtype) == ((100,), np.float16)
    grid = (np.arange(100) + 0.5) * 1024 / 22_050
    voiced = abs(grid - 1.5) > 0.55
    assert np.abs(1200 * np.log2(found[voiced] / (110 * 2 ** (grid[voiced] / 2.5)))).max() < 5
    assert not found[abs(grid - 1.5) < 0.45].any()


def as_praat_hears_it(samples, frames):
    sound = parselmouth.Sound(samples[: round(frames * FRAME_SECONDS * RATE)], RATE)
    return sound.to_pitch_ac(time_step=f0.STEP).selected_array["frequency"]


@pytest.mark.parametrize("frames", [1, 7, 160])
@pytest.mark.parametrize("seed", range(3))
def test_fast_is_praats_pitch_to_the_stored_precision(seed, frames):
    samples = (song(seed, 40) * np.linspace(1, 0, 40 * RATE) ** 2 + noise(seed, 40) / 20 + 0.01).astype(np.float32)
    expected = as_praat_hears_it(samples, frames)
    assert np.isclose(f0.fast(samples, RATE, frames), expected, rtol=1e-3).mean() > 0.995
    assert frames < 160 or 0.1 < (expected > 0).mean() < 0.95


def test_the_same_on_recordings(real_data):
    for path in sorted((real_data / "covers80-half").rglob("*.mp3"))[::30]:
        samples = np.concatenate(list(audio.resampled(path, RATE, 30, 91)))
        assert np.isclose(f0.fast(samples, RATE, 250), as_praat_hears_it(samples, 250), rtol=1e-3).mean() > 0.995


def test_silence_has_no_pitch():
    assert f0.fast(np.zeros(RATE, np.float32), RATE, 4).tolist() == [0] * 20
