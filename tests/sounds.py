"""What is no music, made in other ways than the sounds that csi learnt it from."""

import numpy as np
from scipy import ndimage, signal
from songs import RATE


def talk(seed, seconds=30):
    """Syllables of a buzz through two moving formants. Its pitch glides and never rests."""
    random, frames = np.random.default_rng([7, seed]), 100 * seconds

    def curve(width):
        smooth = ndimage.gaussian_filter1d(random.standard_normal(frames), width)
        return np.interp(np.arange(seconds * RATE) * 100 / RATE, np.arange(frames), smooth / smooth.std())

    hertz = random.uniform(100, 200) * 2 ** ((2.5 * curve(6) + 2 * curve(40)) / 12)
    phase, formants = 2 * np.pi * hertz.cumsum() / RATE, (550 + 130 * curve(4), 1500 + 350 * curve(4))
    voiced = sum(
        np.sin(k * phase) / k * sum(1 / (1 + ((k * hertz - each) / 150) ** 2) for each in (*formants, 200))
        for k in range(1, 14)
    )
    loudness = (curve(3) + 0.6).clip(0, 1.5) * (curve(30) + 1).clip(0, 1)
    return 0.15 * voiced * loudness + random.normal(0, 0.001, len(phase))


def applause(seed, seconds=30):
    random = np.random.default_rng([8, seed])
    claps = random.normal(size=seconds * RATE) * (random.random(seconds * RATE) < 80 / RATE)
    clap = signal.lfilter(
        *signal.butter(1, [500, 2500], "band", fs=RATE), random.normal(size=80) * 0.94 ** np.arange(80)
    )
    return 0.1 * signal.oaconvolve(claps, clap)[: len(claps)]


def hiss(seed, seconds=30):
    return np.random.default_rng([9, seed]).normal(0, 0.001, seconds * RATE)


def hum(seed, seconds=30):
    return 0.02 * np.tanh(3 * np.sin(2 * np.pi * (50, 60)[seed % 2] * np.arange(seconds * RATE) / RATE)) + hiss(
        seed, seconds
    )


def silence(seed, seconds=30):
    return np.zeros(seconds * RATE)


PADDINGS = silence, hiss, hum, applause, talk
