"""A voice-like synthesiser: a pulse train and breath, through formants that move from consonant to vowel.

A note is its vowel, as labellers of singing hear it: its consonant comes before the onset, and it dies away after
the offset.
Curves run at 200 frames a second. Rooms and microphones are left to training, which draws them afresh for each piece.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import fft, ndimage

from csi.metrics.transcription import hertz

VERSION = 1  # raise it when the sound changes
RATE, HOP, WINDOW = 16_000, 80, 320
FRAME_RATE = RATE / HOP
HERTZ = fft.rfftfreq(WINDOW, 1 / RATE).astype(np.float32)

# The first three formants of an adult man, in Hz.
VOWELS = np.array(
    [[730, 1150, 2500], [530, 1850, 2500], [280, 2250, 3000], [500, 850, 2500], [310, 800, 2300], [520, 1400, 2450]]
)


@dataclass(frozen=True)
class Consonant:
    share: float  # of the notes
    seconds: tuple[float, float]
    voicing: tuple[float, float] | None = None  # dB below the vowel; none is voiceless
    formants: tuple[float, float, float] = (300, 1500, 2500)
    muffled: float = 0  # 1 takes away the treble, as a closed mouth does
    noise: tuple[float, float] | None = None  # dB below the vowel
    centre: tuple[float, float] = (3_000, 6_500)  # of the noise, in Hz
    burst: bool = False  # the noise comes only at the release


CATCH = Consonant(0.06, (0.02, 0.05), (12, 35), (500, 1400, 2500), 0.2)  # in the throat
CONSONANTS = (
    Consonant(0.15, (0.07, 0.18), noise=(4, 28), centre=(3_200, 7_000)),  # s, sh
    Consonant(0.10, (0.05, 0.14), noise=(18, 40), centre=(1_000, 5_000)),  # f, h
    Consonant(0.15, (0.05, 0.14), noise=(6, 26), centre=(1_200, 5_000), burst=True),  # t, k, p
    Consonant(0.09, (0.04, 0.09), (12, 28), (220, 1600, 2600), 1, (10, 28), (1_000, 4_000), True),  # d, g, b
    Consonant(0.15, (0.05, 0.14), (1, 12), (260, 1200, 2400), 0.9),  # m, n
    Consonant(0.15, (0.04, 0.11), (1, 10), (340, 1400, 2600), 0.45),  # l, r
    Consonant(0.04, (0.05, 0.12), (2, 10), (290, 700, 2300), 0.3),  # w
    Consonant(0.03, (0.05, 0.12), (8, 18), (280, 1700, 2600), 0.6, (12, 28)),  # z, v
    CATCH,
)


def smoothed(curve: np.ndarray, seconds: float) -> np.ndarray:
    return ndimage.gaussian_filter1d(curve, seconds * FRAME_RATE, axis=0, mode="nearest")


def wobble(frames: int, seconds: float, random: Generator) -> np.ndarray:
    """Noise of unit spread that changes over about so many seconds."""
    curve = smoothed(random.standard_normal(frames), seconds)
    return curve / curve.std()


def pitch_curve(
    notes: np.ndarray, frames: int, singer: Generator, random: Generator, looseness: float | None = None
) -> np.ndarray:
    """Glides between notes, with scoops, falls, vibrato and drift. Each note's median is its pitch.

    `looseness` makes the glides and scoops so many times slower, and lets each note sag or rise and waver.
    A slur's glide is then centred on its onset.
    """
    glide, scoop, depth = singer.uniform(0.01, 0.04), singer.uniform(0.2, 1.5), singer.choice([0.03, 0.1, 0.3, 0.7])
    time = np.arange(frames) / FRAME_RATE
    turns = notes[:, 0] - random.uniform(-0.02, 0.07, len(notes))
    if looseness:
        slurs = np.append(False, notes[1:, 0] - notes[:-1, 1] < 0.01)
        turns = np.where(slurs, notes[:, 0] + 0.2 * (turns - notes[:, 0]), turns)
    number = np.maximum(np.searchsorted(turns, time) - 1, 0)
    since, left = np.maximum(time - notes[number, 0], 0), np.maximum(notes[number, 1] + 0.03 - time, 0)

    count = len(notes)
    scoops, settling = scoop * random.normal(-0.6, 1, count), random.uniform(0.02, 0.09, count)
    if looseness:
        scoops[slurs] *= 0.4
        glide, settling = glide * looseness, np.minimum(settling * looseness, 0.3 * (notes[:, 1] - notes[:, 0]))
    falls = scoop * random.exponential(0.7, count)
    curve = notes[number, 2] + scoops[number] * np.exp(-since / settling[number])
    curve -= falls[number] * np.exp(-left / 0.03)
    beat = np.cumsum(singer.uniform(4.5, 7) + 0.4 * wobble(frames, 0.3, random)) / FRAME_RATE
    vibrato = depth * np.clip(since / singer.uniform(0.1, 0.5) - 0.3, 0, 1) * np.sin(2 * np.pi * beat)
    drift = singer.uniform(0.04, 0.2) * wobble(frames, 0.08, random)
    jitter = singer.uniform(0.01, 0.1) * wobble(frames, 0.006, random)
    curve = smoothed(curve, glide) + vibrato + (drift + jitter)
    if looseness:
        slopes = singer.uniform(0.1, 0.8) * random.standard_normal(count)  # semitones from a note's onset to its offset
        along = (since / (notes[:, 1] - notes[:, 0])[number]).clip(0, 1) - 0.5
        curve += smoothed(slopes[number] * along, glide) + singer.uniform(0, 0.2) * wobble(frames, 0.035, random)
    medians = [np.median(curve[round(a * FRAME_RATE) : round(b * FRAME_RATE)]) for a, b, _ in notes]
    return curve + smoothed((notes[:, 2] - medians)[number], glide)


class Mouth:
    """What the voice does in each frame."""

    def __init__(self, notes: np.ndarray, frames: int, singer: Generator, random: Generator) -> None:
        self.random = random
        self.voicing, self.noise, self.muffled = np.zeros((3, frames))
        self.formants, self.centre = np.tile(VOWELS[-1], (frames, 1)).astype(float), np.full(frames, 2_000.0)
        shares = np.array([each.share for each in CONSONANTS]) * singer.gamma(2, size=len(CONSONANTS))
        fading, vowel, loud = singer.uniform(0, 1), VOWELS[0], 1.0
        ended, last = -frames, 0.0  # the note before: its end, and its pitch
        for onset, offset, pitch in notes:
            first, end = round(onset * FRAME_RATE), round(offset * FRAME_RATE)
            consonant, slurred = CONSONANTS[random.choice(len(CONSONANTS), p=shares / shares.sum())], first - ended < 2
            if not slurred:
                vowel = VOWELS[random.integers(len(VOWELS))] * random.normal(1, 0.07, 3)
                loud = 10 ** random.normal(0, 0.17)
            if first - ended > 0.3 * FRAME_RATE and random.random() < 0.5:
                self.breathe(max(0, ended), first)
            self.hold(first, end, vowel, loud, fading, attack=not slurred)
            if not slurred:
                earliest = ended + round((first - ended) * random.uniform(0.2, 0.5))
                self.articulate(consonant, max(0, earliest), first, loud)
            elif abs(pitch - last) < 0.8:  # or nothing would mark the new note
                self.articulate(CATCH, ended - 6, first, loud)
            ended, last = end, pitch

    def breathe(self, start: int, stop: int) -> None:
        frames = min(stop - start - 20, 80)
        self.noise[stop - frames - 12 : stop - 12] = np.hanning(frames) * 10 ** (-self.random.uniform(18, 40) / 20)
        self.centre[start:stop] = self.random.uniform(1_000, 3_000)

    def hold(self, first: int, end: int, vowel: np.ndarray, loud: float, fading: float, attack: bool) -> None:
        random, share = self.random, np.linspace(0, 1, end - first)
        shape = 10 ** ((random.normal(-2, 4) * share - fading * random.uniform(0, 16) * share**5) / 20)
        if attack:
            shape *= 1 - random.uniform(0, 0.8) * np.exp(-np.arange(end - first) / random.uniform(2, 14))
        self.voicing[first:end] = loud * shape
        release = self.voicing[end : end + 40]
        release[:] = loud * shape[-1] * np.exp(-((np.arange(len(release)) / random.uniform(3, 16)) ** 1.5))
        self.formants[first:] = vowel
        if random.random() < 0.25:  # a diphthong, or a final n
            turn = first + int((end - first) * random.uniform(0.5, 0.85))
            self.formants[turn:] = (vowel + VOWELS[random.integers(len(VOWELS))]) / 2
            self.muffled[turn:end] = 0.7 if random.random() < 0.4 else 0

    def articulate(self, consonant: Consonant, earliest: int, first: int, loud: float) -> None:
        random = self.random
        span = slice(max(earliest, first - round(random.uniform(*consonant.seconds) * FRAME_RATE)), first)
        self.voicing[span] = loud * 10 ** (-random.uniform(*consonant.voicing) / 20) if consonant.voicing else 0
        self.formants[span], self.muffled[span] = consonant.formants * random.normal(1, 0.1, 3), consonant.muffled
        if consonant.noise:
            span = slice(max(span.start, first - int(random.integers(2, 9))), first) if consonant.burst else span
            self.noise[span] = loud * 10 ** (-random.uniform(*consonant.noise) / 20)
            self.centre[span] = random.uniform(*consonant.centre)


def filtered(source: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """Through a filter for each frame, (frames, 161), each of which keeps the power of white noise."""
    window = np.hanning(WINDOW + 1)[:-1].astype(np.float32)
    cut = np.lib.stride_tricks.sliding_window_view(np.pad(source, WINDOW // 2), WINDOW)[::HOP][: len(gains)]
    shaped = fft.irfft(fft.rfft(cut * window) * gains / np.sqrt(np.mean(gains**2, 1, keepdims=True))) * window
    quarters = shaped.reshape(len(gains), -1, HOP)
    joined = np.sum([np.pad(quarters[:, at].ravel(), (at * HOP, WINDOW - at * HOP)) for at in range(4)], 0)
    return joined[WINDOW // 2 :][: len(source)] / 1.5  # four squared Hann windows add up to this


def vocal_tract(mouth: Mouth, middle: float, singer: Generator) -> np.ndarray:
    size = np.interp(middle, [45, 75], [0.95, 1.25]) * singer.uniform(0.92, 1.08)
    moving = smoothed(mouth.formants, singer.uniform(0.006, 0.016)).T[:, :, None].astype(np.float32)
    gains = (1 + (HERTZ / singer.uniform(100, 500)) ** 2) ** -singer.uniform(0.3, 0.75)
    for formant, band in zip([*moving, 3_500, 4_500, 5_600], (90, 120, 170, 260, 340, 500), strict=True):
        ratio = HERTZ / (formant * np.float32(size))
        damping = ratio * np.float32(band * singer.uniform(0.8, 2)) / formant
        gains = gains / np.sqrt((1 - ratio**2) ** 2 + damping**2)
    gains *= 1 + (HERTZ / 4_500) ** 8  # for the formants above the sixth
    return gains / (1 + smoothed(mouth.muffled, 0.005)[:, None].astype(np.float32) ** 2 * (HERTZ / 450) ** 2)


def sampled(curve: np.ndarray) -> np.ndarray:
    """From a value a frame to one a sample."""
    return np.interp(np.arange(len(curve) * HOP) / HOP, np.arange(len(curve)), curve)


def pulse_train(pitch: np.ndarray) -> np.ndarray:
    """Equal harmonics up to the highest frequency, with unit power."""
    cycles = sampled(hertz(pitch) / RATE)
    half_phase = np.pi * (np.cumsum(cycles) % 1) + 1e-9
    harmonics = np.floor(0.49 / cycles)
    return (np.sin((2 * harmonics + 1) * half_phase) / np.sin(half_phase) - 1) / np.sqrt(2 * harmonics)


def sing(notes: np.ndarray, singer_seed: int, seed: int, airy: bool = False) -> np.ndarray:
    """Rows of onset, offset and pitch, sung at 16 kHz. The singer's seed picks the voice, and the other the words.

    An `airy` singer is breathy, slides slowly, trembles, and hardly closes the mouth for a consonant.
    """
    singer, random = np.random.default_rng([2, singer_seed]), np.random.default_rng([3, seed])
    frames = round((notes[-1, 1] + random.uniform(0.3, 1.5)) * FRAME_RATE)
    mouth = Mouth(notes, frames, singer, random)
    pitch = pitch_curve(notes, frames, singer, random, 1.3 if airy else None)
    if airy:
        tremor = np.sin(2 * np.pi * singer.uniform(5, 6.5) * np.arange(frames) / FRAME_RATE)
        pitch += 0.5 * tremor
        mouth.voicing, mouth.noise = np.sqrt(mouth.voicing) * 10 ** (0.2 * tremor), 0.3 * mouth.noise
    pulses = pulse_train(pitch)
    hiss = random.standard_normal(len(pulses))
    source = pulses + 10 ** (-singer.uniform(10, 35) / 20) * (5 if airy else 1) * hiss
    voiced = filtered(source.astype(np.float32), vocal_tract(mouth, float(np.median(notes[:, 2])), singer))
    voiced /= sampled(np.sqrt(smoothed(np.mean(voiced.reshape(frames, HOP) ** 2, 1), 0.015))) ** 0.7
    voiced /= voiced.std()
    shimmer = 10 ** ((singer.uniform(0.3, 2) * wobble(frames, 0.05, random) + 0.3 * wobble(frames, 0.005, random)) / 20)
    bands = np.exp(-(np.log((HERTZ + 50) / mouth.centre[:, None].astype(np.float32)) ** 2) / singer.uniform(0.15, 0.7))
    noise = filtered(hiss.astype(np.float32), bands) * sampled(smoothed(mouth.noise, 0.006))
    whole = voiced * sampled(smoothed(mouth.voicing, singer.uniform(0.004, 0.012)) * shimmer) + noise
    whole += 10 ** (-singer.uniform(40, 70) / 20) * random.standard_normal(len(whole))
    return (0.5 * whole / np.abs(whole).max()).astype(np.float32)
