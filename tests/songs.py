"""Little songs of sine tones, with a bass, chords and a melody that depend on `work`."""

import numpy as np
import soundfile

RATE = 8000
SCALE = np.array([0, 2, 4, 5, 7, 9, 11])


def song(work, seconds=45, semitones=0, speed=1.0, aimless=False):
    """A song has its own few chords, rhythm and range. `aimless` ones wander over all triads, and so sound alike."""
    random = np.random.default_rng(work)
    time = np.arange(round(seconds * RATE / speed)) / RATE
    beats = time * speed * random.uniform(1.7, 2.5)
    if aimless:
        roots, melody = (
            random.integers(0, 7, 999)[(beats / 2).astype(int)],
            random.integers(14, 24, 999)[beats.astype(int)],
        )
    else:
        loop = random.choice(7, random.integers(2, 5), replace=False)
        roots = loop[(beats / random.choice([3, 4, 6, 8])).astype(int) % len(loop)]
        onsets = np.cumsum(random.choice(random.choice([0.5, 1, 1.5, 2, 3], 2), 999))
        melody = random.choice(14 + random.choice(9, 4, replace=False), 999)[np.searchsorted(onsets, beats)]
    samples = np.zeros(len(time))
    for degrees in roots, roots + 7, (roots + 2) % 7 + 7, (roots + 4) % 7 + 7, melody:
        pitches = 48 + semitones + 12 * (degrees // 7) + SCALE[degrees % 7]
        phase = 2 * np.pi * np.cumsum(440 * 2 ** ((pitches - 69) / 12)) / RATE
        samples += (np.sin(phase) + 0.3 * np.sin(2 * phase)) * (2 if degrees is melody else 1)
    return 0.1 * samples * np.exp(-(beats % 1))


def recording(work, seconds=60, semitones=0, speed=1.0, take=0):
    """With the noise of its own room, as any two takes differ."""
    samples = song(work, seconds, semitones, speed, aimless=work == 3)
    return samples + np.random.default_rng([work, take]).normal(0, 0.01, len(samples))


def write(path, samples):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, RATE)
    return path


def noise(seed, seconds=30):
    return np.random.default_rng(seed).normal(0, 0.1, seconds * RATE)
