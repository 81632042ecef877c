import numpy as np
import pytest
import soundfile


@pytest.fixture(scope="session")
def tune():
    """Seeded random notes with harmonics, a bass line and a little noise."""

    def make(seconds, rate, seed=0):
        random = np.random.default_rng(seed)
        time = np.arange(round(seconds * rate)) / rate
        samples = random.normal(0, 0.003, len(time))
        for low, high in (26, 50), (55, 80):
            notes = random.integers(low, high, int(seconds * 3) + 1)[(time * 3).astype(int)]
            phase = 2 * np.pi * np.cumsum(440 * 2 ** ((notes - 69) / 12)) / rate
            samples += 0.15 * sum(np.sin(k * phase) / k for k in range(1, 5))
        return samples.astype(np.float32)

    return make


@pytest.fixture
def recording(tmp_path, tune):
    def make(name="a.wav", seconds=2, rate=16_000, seed=0):
        soundfile.write(tmp_path / name, tune(seconds, rate, seed), rate)
        return tmp_path / name

    return make
