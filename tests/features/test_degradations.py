import numpy as np
import pytest
from scipy import signal

from csi.features.degradations import KINDS, Degradation, degradations

RATE = 22_050
TIME = np.arange(8 * RATE) / RATE


def tone(hertz, seconds=8):
    return np.sin(2 * np.pi * hertz * TIME[: round(seconds * RATE)]).astype(np.float32)


def pitch_of(samples):
    return np.abs(np.fft.rfft(samples * np.hanning(len(samples)))).argmax() * RATE / len(samples)


def power_at(samples, low, high):
    hertz, power = signal.welch(samples, RATE, nperseg=4096)
    return power[(hertz >= low) & (hertz < high)].sum()


@pytest.mark.parametrize(("level", "decibels"), [(1, 10), (2, 0), (3, -10)])
def test_noise_is_pink_and_at_its_ratio(level, decibels):
    noise = Degradation("noise", level)(tone(440), RATE) - tone(440)
    assert 10 * np.log10(tone(440).var() / noise.var()) == pytest.approx(decibels, abs=0.01)
    assert power_at(noise, 200, 400) == pytest.approx(power_at(noise, 2_000, 4_000), rel=0.15)


@pytest.mark.parametrize(("level", "factor"), [(1, 1.1), (2, 1.25), (3, 1.6)])
def test_tempo_keeps_the_pitch_and_goes_both_ways(level, factor):
    tones = [tone(440, seconds) for seconds in np.arange(5, 8, 0.5)]
    played = [Degradation("tempo", level)(each, RATE) for each in tones]
    assert [pitch_of(each) for each in played] == pytest.approx([440] * 6, abs=1)
    powers = np.log([len(new) / len(old) for new, old in zip(played, tones, strict=True)]) / np.log(factor)
    assert np.abs(powers) == pytest.approx(1, abs=0.08) and set(np.sign(powers)) == {-1, 1}


@pytest.mark.parametrize(("level", "semitones"), [(1, 0.5), (2, 2), (3, 6)])
def test_key_keeps_the_length(level, semitones):
    played = Degradation("key", level)(tone(440), RATE)
    assert abs(12 * np.log2(pitch_of(played) / 440)) == pytest.approx(semitones, abs=0.03)
    assert len(played) == pytest.approx(len(TIME), rel=0.01)


def test_a_telephone_keeps_its_band_in_eight_bits():
    chord = tone(100) + tone(1_000) + tone(8_000)
    heard = Degradation("phone", 2)(chord, RATE)
    kept = [power_at(heard, each - 20, each + 20) / power_at(chord, each - 20, each + 20) for each in (100, 1e3, 8e3)]
    assert kept == pytest.approx([0, 1, 0], abs=0.02) and len(np.unique(heard)) <= 255


@pytest.mark.parametrize("rate", [8_000, 48_000])
@pytest.mark.parametrize("degradation", degradations(KINDS).values(), ids=lambda each: each.name)
def test_any_short_sound_is_degraded_alike_each_time(degradation, rate):
    samples = np.random.default_rng(0).normal(0, 0.1, rate // 4).astype(np.float32)
    once, again = degradation(samples, rate), degradation(samples.copy(), rate)
    assert once.dtype == np.float32 and len(once) and np.isfinite(once).all() and np.array_equal(once, again)
