"""What a studio does to a sound. Samples are mono float32 at `RATE`, and each effect draws its own settings."""

import numpy as np
from numpy.random import Generator
from scipy import fft, ndimage

RATE = 16_000
BLOCK = 80  # samples that share a gain
KNOTS = 62.5 * 2 ** (np.arange(15) / 2)  # Hz, half an octave apart


def gain(decibels: float) -> float:
    return float(10 ** (decibels / 20))


def levelled(samples: np.ndarray, decibels: float = 0) -> np.ndarray:
    """With a spread of 1 while it sounds, or so many decibels more. Silence stays silent."""
    power = np.square(samples).reshape(-1, BLOCK).mean(1)
    spread = np.sqrt(power[power >= 0.03 * power.mean()].mean())
    return samples * (gain(decibels) / float(spread)) if spread else samples


def equalised(samples: np.ndarray, decibels: float, random: Generator, tilt: float = 0) -> np.ndarray:
    """Each band is moved by about so many decibels, and all by `tilt` for each octave above the middle."""
    levels = random.normal(0, decibels, len(KNOTS)) + tilt * np.log2(KNOTS / 500)
    curve = np.interp(fft.rfftfreq(len(samples), 1 / RATE), KNOTS, 10 ** (levels / 20))
    return fft.irfft(fft.rfft(samples) * curve.astype(np.float32), len(samples))


def compressed(samples: np.ndarray, random: Generator) -> np.ndarray:
    """Loud moments are turned down, by a compressor that is quick or slow."""
    power = np.square(samples[: len(samples) // BLOCK * BLOCK]).reshape(-1, BLOCK).mean(1)
    loudness = ndimage.gaussian_filter1d(power, random.uniform(2, 20)) / (power.mean() + 1e-12)
    gains = (loudness + 10 ** random.uniform(-1.5, 0)) ** -random.uniform(0.1, 0.45)
    return samples * np.append(gains, gains[-1]).repeat(BLOCK)[: len(samples)].astype(np.float32)


def overdriven(samples: np.ndarray, drive: float) -> np.ndarray:
    """At a `drive` under 1 it clips only the peaks, and at 10 it is a rock guitar's amplifier."""
    spread = float(samples.std())
    return np.tanh(samples * (drive / spread)) * (spread / drive) if spread else samples


def delayed(samples: np.ndarray, seconds: np.ndarray | float) -> np.ndarray:
    """By a time for each sample. A delay that changes bends the pitch."""
    places = np.arange(len(samples))
    return np.interp(places - seconds * RATE, places, samples, 0, 0).astype(np.float32)


def doubled(samples: np.ndarray, random: Generator) -> np.ndarray:
    """A second take of the same part, a little late and out of tune."""
    phase = np.arange(len(samples), dtype=np.float32) * (2 * np.pi * (rate := random.uniform(0.3, 3)) / RATE)
    return delayed(samples, random.uniform(0.012, 0.04) + random.uniform(0.0005, 0.002) / rate * np.sin(phase))


def reverberation(samples: np.ndarray, random: Generator) -> np.ndarray:
    """Only the sound of the hall, which is as loud as its source."""
    time = np.arange(2 * RATE, dtype=np.float32) / RATE
    hall = random.standard_normal(len(time), np.float32) * np.exp(-6.9 * time / random.uniform(0.4, 2.8))
    hall = equalised(hall * (time > random.uniform(0.005, 0.06)), 2, random, random.uniform(-3, 0))
    size = fft.next_fast_len(len(samples) + len(hall), real=True)
    wet = fft.irfft(fft.rfft(samples, size) * fft.rfft(hall, size), size)[: len(samples)]
    return wet * float(samples.std() / (wet.std() + 1e-12))
