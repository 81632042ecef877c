"""Invented pieces in idioms whose unrelated pieces sound alike. They need no data, and no library but NumPy.

Each function of `IDIOMS` takes a number of frames and the seconds of one, and gives a CQT's (frames, bins) magnitudes.
A part is rows of onset, offset and MIDI pitch. A degree counts the notes of a scale from its tonic.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from csi.notes import NOTE
from csi.synthesis.instruments.plain import BINS, HARMONICS, LOWEST_PITCH, WIDTH, plain_cqt
from csi.synthesis.voice.melodies import MAJOR, wandering

MINOR = np.array([0, 2, 3, 5, 7, 8, 11])
FOLLOWS = {0: [3, 4, 4, 5, 1, 0], 1: [4], 3: [4, 0, 1], 4: [0, 0, 0, 5], 5: [1, 3]}  # chords, by their roots' degrees
VOWELS = np.array([[730, 1090], [530, 1840], [300, 2250], [520, 850], [330, 870], [250, 1200]])  # formants in Hz
WALKS = np.array([[0, 4, 7, 9, 10, 9, 7, 4], [0, 4, 7, 9, 12, 9, 7, 4], [0, 0, 7, 7] * 2, [0] * 8])  # a bass, by beats
BLUE_NOTES = [0, 0, 0, 3, 3, 4, 5, 7, 7, 9, 10, 12]
FINE = 6  # moments of a voice in a frame


def _pitch(degree: np.ndarray | int, scale: np.ndarray = MAJOR) -> np.ndarray:
    return 12 * (degree // 7) + scale[degree % 7]


def _curve(count: int, width: float, random: Generator) -> np.ndarray:
    """Noise of unit spread that changes over about `width` places."""
    bell = np.hanning(round(5 * width) + 2)
    return np.convolve(random.standard_normal(count + len(bell) - 1), bell / np.linalg.norm(bell), "valid")


def _spectra(pitches: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """(pitches, bins) of power, from that of each harmonic."""
    places = pitches[:, None] - LOWEST_PITCH + 12 * np.log2(HARMONICS)
    return (levels[..., None] * np.exp(-((np.arange(BINS) - places[:, :, None]) ** 2) / (2 * WIDTH))).sum(1)


def _played(part: np.ndarray, frames: int, seconds: float, random: Generator) -> np.ndarray:
    """Power that averages 1 a frame, in a timbre of its own."""
    roll, fade = np.zeros((frames, 128)), random.uniform(0, 0.7) ** 2
    for first, last, pitch in part / [seconds, seconds, 1] + [0, 0.2, 0]:  # a note rings on a little
        at = np.arange(int(first), min(frames, int(np.ceil(last))))
        sounding = np.minimum(at + 1, last) - np.maximum(at, first)
        roll[at, int(pitch)] += sounding * np.exp(-fade * (at - int(first)) / max(1, len(at) / 10))
    levels = HARMONICS ** -random.uniform(0.7, 3.5) * 10 ** random.uniform(-0.7, 0.7, len(HARMONICS))
    power = roll @ _spectra(np.arange(128), levels)
    return power / power.sum(1).mean()


def _recorded(power: np.ndarray, random: Generator, echo: float = 0.8) -> np.ndarray:
    """With noise, a room and a microphone's colour, and with partials that beat against each other."""
    power = power + power.sum(1).mean() / BINS * 10 ** (random.uniform(-3, -1) + 0.3 * _curve(BINS, 6, random))
    lasting = random.uniform(0, echo) ** 2
    for frame in range(1, len(power)):
        power[frame] += lasting * power[frame - 1]
    decibels = 4 * _curve(BINS, 6, random) + random.uniform(0.7, 2.2) * random.standard_normal(power.shape)
    return np.sqrt(power * 10 ** (decibels / 10) * 2 ** (-np.arange(BINS) / 12))  # the CQT favours low bins


def _tune(seconds: float, random: Generator) -> np.ndarray:
    pace = random.uniform(0.7, 1.6)
    part = wandering(random) * [pace, pace, 1]
    while (end := part[-1, 1]) < seconds:
        part = np.concatenate([part, wandering(random) * [pace, pace, 1] + [end, end, 0]])
    return part[part[:, 1] < seconds]


def bare_tune(frames: int, seconds: float, random: Generator) -> np.ndarray:
    """As a MIDI file of one part is heard."""
    onsets, offsets, pitches = _tune(frames * seconds, random).T
    notes = np.zeros(len(onsets), NOTE)
    notes["onset"], notes["offset"], notes["pitch"] = onsets, offsets, pitches + random.integers(55, 67)
    return plain_cqt(notes, frames, seconds)


def solo_voice(frames: int, seconds: float, random: Generator) -> np.ndarray:
    """An amateur, who slides into notes, drifts, and sings a vowel on each."""
    onsets, offsets, pitches = _tune(frames * seconds, random).T
    time = np.arange(frames * FINE) * seconds / FINE
    note = np.searchsorted(onsets, time, "right").clip(1) - 1
    since = time - onsets[note]
    sung = random.uniform(42, 62) + (pitches + random.normal(0, random.uniform(0.1, 0.5), len(pitches)))[note]
    sung += random.normal(-0.5, 1, len(pitches))[note] * np.exp(-since.clip(0) / random.uniform(0.03, 0.15))
    sung += 0.3 * _curve(len(time), 60, random) + random.uniform(0.05, 0.3) * _curve(len(time), 1, random)
    formants = random.choice(random.choice(VOWELS, random.integers(1, 6)), len(pitches))[note]
    ratios = 440 * 2 ** ((sung[:, None, None] - 69) / 12) * HARMONICS / formants[:, :, None]
    levels = HARMONICS ** -random.uniform(1, 3) / ((1 - ratios**2) ** 2 + (ratios / 4) ** 2).prod(1)
    loudness = 10 ** random.normal(0, 0.3, len(pitches))[note] * (since > 0) * (time < offsets[note] - 0.06)
    power = _spectra(sung, levels * (loudness / levels.sum(1))[:, None])
    return _recorded(power.reshape(frames, FINE, BINS).mean(1), random, echo=0.3)


def drone(frames: int, seconds: float, random: Generator) -> np.ndarray:
    """A few long notes that swell, and seldom move."""
    power, root, mode = np.zeros((frames, BINS)), random.integers(28, 48), random.integers(7)
    for degree in [0, *random.choice([0, 4, 7, 9, 11, 14, 15, 16, 18, 20], random.integers(1, 5))]:
        edges = np.append(0, np.cumsum(random.uniform(0.5, 1.5, frames) * np.exp(random.uniform(1, 4.5))))
        pitches = root + _pitch(mode + degree + random.choice([0, 0, 0, -1, 1, -2], frames))
        swell = random.uniform(-0.6, 0) + random.uniform(0, 0.5) * _curve(frames, random.uniform(3, 30), random)
        part = np.column_stack([edges[:-1], edges[1:], pitches])
        power += _played(part, frames, seconds, random) * 10 ** swell[:, None]
    return _recorded(power, random)


def _drums(frames: int, sixteenth: float, random: Generator) -> np.ndarray:
    """Power, with a `sixteenth` of so many frames."""
    steps, power = np.arange(int(frames / sixteenth)), np.zeros((frames, BINS))
    for centre, width in (random.uniform(5, 16), 4), (random.uniform(28, 60), 14), (BINS, 10):  # kick, snare, cymbal
        struck = (random.random(16) < random.uniform(0.1, 0.4))[steps % random.choice([8, 16])] | (steps % 8 == 0)
        hits = np.bincount((steps[struck] * sixteenth).astype(int), minlength=frames)
        sound = np.exp(0.7 * _curve(BINS, 1, random) - ((np.arange(BINS) - centre) / width) ** 2)
        power += np.outer(hits / hits.mean(), sound / sound.sum()) * 10 ** random.uniform(-1.3, 0.3)
    return power


def loop(frames: int, seconds: float, random: Generator) -> np.ndarray:
    """Drums, a bass and short figures, repeated over one to four chords."""
    sixteenth, root, mode = 15 / random.uniform(80, 150), random.integers(28, 40), random.choice([0, 5, 5, 1])
    steps, power = np.arange(int(frames * seconds / sixteenth)), np.zeros((frames, BINS))
    cycle = np.append(0, random.choice([0, 3, 4, -2, -1, 2], random.choice([0, 0, 0, 1, 3])))
    chords = cycle[steps // random.choice([16, 32]) % len(cycle)]
    for octave in [0, *random.integers(1, 4, random.integers(0, 4))]:
        place, length = steps % random.choice([4, 8, 16, 32]), random.choice([1, 2, 4, 8])
        pitches = root + 12 * octave + _pitch(mode + chords + random.choice([0, 0, 0, 2, 4, 4, 6, 7, 3, 1], 32)[place])
        struck = ((random.random(32) < 0.75)[place] & (steps % length == 0)) | (place == 0)
        part = np.column_stack([steps * sixteenth, (steps + length) * sixteenth, pitches])[struck]
        power += _played(part, frames, seconds, random) * 10 ** random.uniform(-1, 0)
    return _recorded(power + _drums(frames, sixteenth / seconds, random), random)


def blues(frames: int, seconds: float, random: Generator) -> np.ndarray:
    """Twelve bars from any point: a walking bass, a shuffle or sevenths, and a tune on the blues scale."""
    quaver, key = 30 / np.exp(random.uniform(np.log(70), np.log(200))), random.integers(33, 45)
    steps = np.arange(int(frames * seconds / quaver))
    bars = np.array(
        [0, random.choice([0, 0, 5]), 0, 0, 5, 5, 0, 0, 7, random.choice([5, 5, 7]), 0, random.choice([0, 7])]
    )
    roots, beats = key + bars[(steps // 8 + random.integers(12)) % 12], steps // 2

    def played(pitches: np.ndarray, length: int, struck: np.ndarray | bool = True) -> np.ndarray:
        part = np.column_stack([steps * quaver, (steps + length) * quaver, pitches])[struck & (steps % length == 0)]
        return _played(part, frames, seconds, random) * 10 ** random.uniform(-0.7, 0)

    power = played(roots + random.choice(WALKS)[beats % 8], 2)
    chord = [0, 7 + 2 * (beats % 2), 16] if random.random() < 0.5 else [0, 4, 7, 10]
    power += sum(played(roots + 12 + each, 2) for each in chord) / 2
    tune = random.choice(BLUE_NOTES, 32)[steps // random.choice([1, 2]) % 32]
    power += played(key + 24 + tune, 1, steps % 32 < random.integers(16, 30))
    return _recorded(power + _drums(frames, quaver / 2 / seconds, random), random)


def chamber_piece(frames: int, seconds: float, random: Generator) -> np.ndarray:
    """Scales and broken chords over a textbook's cadences, without drums."""
    quaver, count = np.exp(random.uniform(np.log(0.12), np.log(0.6))), random.choice([3, 4, 4, 6, 8])
    key, scale, (held, broken) = random.integers(12), random.choice([MAJOR, MINOR]), random.integers(2, size=2)
    chord, degree, now, rows = 0, 18, 0.0, []  # a row begins with its part: the bass, the middle or the top
    while now < frames * seconds:
        edges = now + np.arange(count + 1) * quaver * random.uniform(0.9, 1.15)
        triad = np.sort((chord + np.array([0, 2, 4])) % 7)
        bar = [(0, 0, count, chord + random.choice([0, 0, 2]))]
        if broken:
            bar += [(1, place, place + 1, 7 + triad[[0, 2, 1, 2][place % 4]]) for place in range(count)]
        else:
            bar += [(1, 0, count, 7 + each) for each in triad]
        tones = np.append(triad + 14, triad + 21)
        degree, stride = tones[np.abs(tones - degree).argmin()], random.choice([-2, -1, -1, 1, 1, 2])
        for place in range(0, count, length := random.choice([1, 2, count]) if held else 1):
            bar.append((2, place, min(count, place + length), degree))
            degree = min(27, max(12, degree + stride))
        rows += [(part, edges[first], edges[last], 36 + key + _pitch(each, scale)) for part, first, last, each in bar]
        chord, now = random.choice(FOLLOWS[chord]), edges[-1]
        if chord == 4 and random.random() < 0.25:  # the dominant of a nearby key
            key = (key + random.choice([2, 5, 7, 9])) % 12
    table, gains = np.array(rows), 10 ** random.uniform([-1.5, -1.5, -0.3], 0)
    parts = [gain * _played(table[table[:, 0] == part, 1:], frames, seconds, random) for part, gain in enumerate(gains)]
    return _recorded(sum(parts) * 10 ** (0.4 * _curve(frames, 6, random))[:, None], random)


IDIOMS: list[Callable[[int, float, Generator], np.ndarray]] = [solo_voice, bare_tune, drone, loop, chamber_piece, blues]
