"""Changes to a piece of standardised samples in training."""

from fractions import Fraction

import numpy as np
from scipy import fft, signal

from csi.metrics.transcription import hertz
from csi.synthesis import studio

ROOM_SECONDS = 0.4  # of a room's tail
KNOTS = np.array([0, 60, 150, 400, 1_000, 2_000, 4_000, 8_000])  # Hz


def speed_of(semitones: int) -> Fraction:
    """Within two cents."""
    return Fraction(2 ** (semitones / 12)).limit_denominator(100)


def played_faster(samples: np.ndarray, speed: Fraction) -> np.ndarray:
    """Pitch, formants and tempo all move, as on a tape."""
    return samples if speed == 1 else signal.resample_poly(samples, speed.denominator, speed.numerator)


def hiss(count: int, random: np.random.Generator) -> np.ndarray:
    """Noise of unit spread, from white to a rumble."""
    samples = signal.lfilter([1], [1, -(1 - 10 ** random.uniform(-2.5, 0))], random.standard_normal(count))
    return (samples / samples.std()).astype(np.float32)


def plain_tones(notes: np.ndarray, times: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """The notes with no words and no waver, at these seconds. A hum or a whistle may be nearly as plain."""
    onset, offset, pitch = notes[(np.searchsorted(notes[:, 0], times) - 1).clip(0)].T
    level = (np.minimum(times - onset, offset - times) / random.uniform(0.005, 0.04)).clip(0, 1)
    phase = (2 * np.pi * (np.cumsum(hertz(pitch) * (times[1] - times[0])) % 1)).astype(np.float32)
    harmonics, tilt = range(1, random.integers(2, 10)), random.uniform(0.5, 2)
    return level.astype(np.float32) * np.sum([np.sin(each * phase) / each**tilt for each in harmonics], 0)


def mastered(voices: np.ndarray, band: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Two equally loud stems in a new balance, mostly a record's. The mix may be compressed and clipped."""
    louder = min(random.normal(1, 4.5), 10) if random.random() < 0.88 else random.uniform(-30, -5)  # the band, in dB
    mix = (voices + studio.gain(louder) * band) / float(np.hypot(0.6, 0.7 * studio.gain(louder)))
    if random.random() < 0.5:
        mix = studio.compressed(mix, random)
    return studio.overdriven(mix, random.uniform(0.2, 0.7)) if random.random() < 0.3 else mix


def recorded_elsewhere(samples: np.ndarray, rate: int, random: np.random.Generator) -> np.ndarray:
    """In another room, with its own noise, through another microphone, at another level."""
    tail = int(ROOM_SECONDS * rate)
    size = fft.next_fast_len(len(samples) + tail, real=True)
    spectrum, bins = fft.rfft(samples, size), fft.rfftfreq(size, 1 / rate).astype(np.float32)

    def colour(decibels: float) -> np.ndarray:
        return np.interp(bins, KNOTS, 10 ** (random.normal(0, decibels, len(KNOTS)) / 20)).astype(np.float32)

    if random.random() < 0.4:
        decay = np.exp(-6.9 * np.arange(tail) / (rate * random.uniform(0.15, 0.7)))
        room = (random.standard_normal(tail) * decay).astype(np.float32)
        room *= 10 ** (random.uniform(-22, -3) / 20) / np.linalg.norm(room)
        room[0] = 1
        spectrum *= fft.rfft(room, size)
    if random.random() < 0.7:
        slope = colour(6) * (bins + 50) ** -random.uniform(0, 1)
        slope *= np.sqrt(size / 2 / np.mean(slope**2)) * 10 ** (random.uniform(-50, -15) / 20)
        spectrum += slope * random.standard_normal(2 * len(bins), np.float32).view(np.complex64)
    spectrum *= colour(4) * 10 ** (random.uniform(-10, 10) / 20)
    if random.random() < 0.3:  # small microphones lack the bass, and telephones the treble too
        spectrum *= bins**2 / (bins**2 + random.uniform(80, 350) ** 2)
    if random.random() < 0.2:
        spectrum /= 1 + (bins / random.uniform(3_000, 7_000)) ** 12
    return fft.irfft(spectrum, size)[: len(samples)]
