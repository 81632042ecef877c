"""What a recording holds besides music and talk, and the room that it was made in. All is at 16 kHz, at any level."""

import numpy as np
from numpy.random import Generator
from scipy import fft, signal

from csi.synthesis.voice.formants import RATE


def _coloured(samples: np.ndarray, tilt: float, peak: float | None = None) -> np.ndarray:
    """Amplitude falls as frequency to the power of `tilt`, and to either side of any `peak` in Hz."""
    size = fft.next_fast_len(len(samples))
    hertz = fft.rfftfreq(size, 1 / RATE).astype(np.float32) + 20
    gains = hertz**-tilt * (0.03 + np.exp(-(np.log(hertz / peak) ** 2)) if peak else 1)
    shaped = fft.irfft(fft.rfft(samples.astype(np.float32), size) * gains, size)[: len(samples)]
    return shaped / (shaped.std() + 1e-20)


def _straying(count: int, seconds: float, random: Generator) -> np.ndarray:
    """Of about unit spread. It changes over so many seconds."""
    knots = random.standard_normal(int(count / RATE / seconds) + 2)
    return np.interp(np.arange(count) / RATE / seconds, np.arange(len(knots)), knots)


def _tone(hertz: np.ndarray, amplitudes: np.ndarray, random: Generator) -> np.ndarray:
    """With harmonics of these amplitudes."""
    cycle = fft.irfft(np.append(0, amplitudes * np.exp(7j * random.random(len(amplitudes)))), 4096)
    return cycle[(np.cumsum(hertz) * len(cycle) / RATE).astype(int) % len(cycle)] / cycle.std()


def hiss(seconds: float, random: Generator) -> np.ndarray:
    """From white noise to rumble. It may swell and fade, or crackle as a disc does."""
    count = round(seconds * RATE)
    samples = _coloured(random.standard_normal(count, np.float32), random.uniform(-0.1, 1.1))
    samples *= np.exp(random.choice([0, 0, 0.1, 0.6]) * _straying(count, random.uniform(0.3, 4), random))
    clicks = random.integers(count, size=round(seconds * random.choice([0, 0, 0, 1, 10])))
    samples[clicks] += 15 * random.standard_normal(len(clicks))
    return samples


def hum(seconds: float, random: Generator, hertz: float | None = None) -> np.ndarray:
    """Of the mains, unless another steady tone's `hertz` are given, over some hiss."""
    count, hertz = round(seconds * RATE), hertz or random.choice([50, 50, 60, 60, 100, 120])
    harmonics = np.arange(1, 1 + min(random.choice([1, 3, 8, 30]), 7_000 // hertz))
    amplitudes = random.uniform(0.1, 1, len(harmonics)) * harmonics ** -random.uniform(0.3, 1.5)
    tone = _tone(hertz * (1 + random.choice([0, 0.0005]) * _straying(count, 2, random)), amplitudes, random)
    return tone + 10 ** random.uniform(-4, 0.3) * hiss(seconds, random)


def applause(seconds: float, random: Generator) -> np.ndarray:
    """A handful of people or a hall, each clapping at their own pace. Some whistle or whoop."""
    count, people = round(seconds * RATE), round(np.exp(random.uniform(1.5, 5)))
    samples = np.zeros(count)
    for _ in range(4):  # kinds of hands
        claps, time = np.zeros(count, np.float32), np.arange(RATE // 25) / RATE
        for _ in range(people // 4):
            gaps = random.uniform(0.17, 0.4) * random.normal(1, 0.08, round(8 * seconds) + 1)
            moments = ((gaps.cumsum() - 0.3 * random.random()) * RATE).astype(int)
            moments = moments[(moments >= 0) & (moments < count)]
            claps[moments] += random.lognormal(0, 0.7) * random.lognormal(0, 0.3, len(moments))
        bursts = signal.oaconvolve(claps**2, np.exp(-time / random.uniform(0.001, 0.005)))[:count].clip(0) ** 0.5
        samples += _coloured(bursts * random.standard_normal(count), 0, np.exp(random.uniform(6.2, 7.8)))
    for start in random.integers(count, size=random.poisson(seconds * random.choice([0, 0, 0.15, 0.5]))):
        span = samples[start : start + round(random.uniform(0.3, 1.5) * RATE)]
        arch, whistles = np.sin(np.linspace(0.1, 3, len(span))), random.random() < 0.5
        hertz = (random.uniform(1_200, 2_500) if whistles else random.uniform(250, 700)) * (0.7 + 0.3 * arch)
        span += random.uniform(0.2, 1.5) * arch * _tone(hertz, random.random(1 if whistles else 4), random)
    return samples * np.exp(random.uniform(0, 0.5) * _straying(count, 4, random))


def drone(seconds: float, random: Generator) -> np.ndarray:
    """Music that holds one chord, whose notes beat, swell and fade."""
    count, root = round(seconds * RATE), np.exp(random.uniform(np.log(35), np.log(350)))
    samples, depth, pace = np.zeros(count), random.uniform(0.25, 1), random.uniform(1, 6)
    for semitones in random.choice([0, 0, 3, 4, 5, 7, 7, 10, 12, 12, 14, 16, 19, 24], random.integers(3, 7)):
        hertz = root * 2 ** (semitones / 12) * (1 + 0.003 * _straying(count, pace, random))
        amplitudes = random.random(5) * np.arange(1, 6) ** -random.uniform(0.5, 2.5)
        samples += _tone(hertz, amplitudes, random) * np.exp(depth * _straying(count, pace, random))
    return samples


def in_a_room(samples: np.ndarray, random: Generator) -> np.ndarray:
    """From a dry booth to a hall."""
    seconds, wetness = np.exp(random.uniform(np.log(0.15), np.log(2))), 10 ** random.uniform(-1.5, 0.2)
    time = np.arange(round(seconds * RATE)) / RATE
    response = random.standard_normal(len(time)) * 1000 ** (-time / seconds)
    response *= wetness / np.linalg.norm(response)
    response[0] = 1
    return signal.oaconvolve(samples.astype(np.float32), response.astype(np.float32))[: len(samples)]
