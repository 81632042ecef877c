import librosa
import numpy as np
import pytest

from csi import audio
from csi.features import timbre


def test_mel_power_is_librosas(tune):
    samples = tune(1.6, 16_000)
    expected = librosa.feature.melspectrogram(y=samples, sr=16_000, n_fft=400, hop_length=160, n_mels=40).T[:160]
    np.testing.assert_allclose(timbre._mel_power(samples[None])[0], expected, rtol=1e-3, atol=1e-7)


def test_one_window_is_resemblyzers_own_embedding(tune):
    samples = tune(1.6, 16_000)
    samples *= timbre.LEVEL / np.sqrt(np.mean(samples**2))
    np.testing.assert_allclose(timbre.fast(samples), timbre._encoder().embed_utterance(samples), atol=1e-4)


@pytest.mark.parametrize("method", [timbre.fast, timbre.reference])
@pytest.mark.parametrize("seconds", [0.25, 4])
def test_loudness_does_not_matter(tune, method, seconds):
    samples = tune(seconds, 16_000)
    loud, quiet = method(samples), method(samples / 200)
    assert (loud.shape, loud.dtype) == ((256,), np.float32)
    assert loud @ quiet == pytest.approx(1, abs=1e-4)


def test_windows_avoid_silence(tune):
    samples = np.pad(tune(5, 16_000), 60 * 16_000)
    assert timbre._windows(samples).reshape(-1, 1600).any(axis=1).all()


def test_fast_is_close_to_the_full_computation(real_data):
    paths = sorted((real_data / "covers80-half").rglob("*.mp3"))[::30]
    clips = [audio.decode(path, 20, 80)[0] for path in paths]
    cosines = np.array([timbre.fast(clip) for clip in clips]) @ np.array([timbre.reference(clip) for clip in clips]).T
    assert cosines.diagonal().mean() >= 0.985
    assert cosines.argmax(axis=1).tolist() == [0, 1, 2]
