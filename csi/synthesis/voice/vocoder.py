"""A vocoder that sings spoken syllables to a melody, as an untrained singer would: a vowel lasts its note or slur.

A note begins with its vowel. It lasts as long as the voice sounds, so through an "n" or an "l" but not through an "s".
Pitch, formants and breathiness are all drawn afresh, so any of the spoken voices sings in any register.
"""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from csi.audio.interpolation import rows_at
from csi.metrics.transcription import hertz
from csi.synthesis.voice.formants import (
    FRAME_RATE,
    HERTZ,
    HOP,
    RATE,
    filtered,
    pitch_curve,
    pulse_train,
    sampled,
    smoothed,
    wobble,
)
from csi.synthesis.voice.mannerisms import mannerisms
from csi.synthesis.voice.speech import Speech

VERSION = 1  # raise it when the sound changes
REST = 0.24  # seconds between notes; a shorter gap is there for consonants
ATTACK = 6  # frames of a vowel that keep their spoken pace
FADED = 0.1  # of a note's amplitude, at which it is over
HANDOVER = 7  # frames before the next note. Labellers end a note at its consonant or at the next vowel; this is between
OCTAVES = np.log2(np.maximum(HERTZ, 300) / 300)
WAVERING = np.exp(-((OCTAVES - np.arange(5)[:, None]) ** 2))  # bands whose levels change while a vowel is held


def _lyric(speech: Speech, count: int, singer: Generator, random: Generator) -> np.ndarray:
    """Syllables in the order in which they were spoken, so that most run into each other. Some singers sing "la la"."""
    if singer.random() < 0.25:
        refrains = speech.syllables[speech.refrain]
        return refrains[(random.integers(len(refrains)) + np.arange(count) % random.integers(2, 9)) % len(refrains)]
    words = speech.syllables[~speech.refrain]
    return words[(random.integers(len(words)) + np.arange(count)) % len(words)]


class Diction:
    """Which spoken frame each sung frame is, and how loud."""

    def __init__(self, notes: np.ndarray, frames: int, speech: Speech, singer: Generator, random: Generator) -> None:
        self.speech, self.random = speech, random
        self.spoken, self.loudness = np.zeros((2, frames))
        self.peak = np.zeros(frames)  # decibels of the spoken vowel that a frame belongs to
        self.vowel = np.zeros(frames, bool)
        self.vowel_ends = np.rint(notes[:, 1] * FRAME_RATE).astype(int)  # of each note
        pace, self.fading = np.exp(singer.uniform(-0.5, 0.3)), singer.uniform(0, 1)
        detached = singer.choice([0, 0.05, 0.2, 0.8], p=[0.4, 0.3, 0.2, 0.1])

        onsets = np.rint(notes[:, 0] * FRAME_RATE).astype(int)
        gaps = np.append(notes[1:, 0] - notes[:-1, 1], np.inf)
        slurs = (gaps < 0.01) & (np.abs(np.diff(notes[:, 2], append=0)) > 0.8)
        lasts = np.flatnonzero(~slurs)  # each syllable's last note
        lyric, first = _lyric(speech, len(lasts) + 1, singer, random), 0
        start = max(0, onsets[0] - (lyric[0, 1] - lyric[0, 0]))
        for last, syllable, following in zip(lasts, lyric, lyric[1:], strict=False):
            ending, opening = pace * (syllable[3] - syllable[2]), pace * (following[1] - following[0])
            if speech.voiced[syllable[2] : syllable[3]].all():  # an "n" or an "l" at the end may be held too
                ending *= 1 + random.exponential(0.6)
            next_onset = onsets[last + 1] if last + 1 < len(notes) else frames
            if gaps[last] < REST:
                pause = random.uniform(4, 30) if random.random() < detached else 0
                squeeze = min(1, random.uniform(0.35, 0.55) * (next_onset - onsets[last]) / (ending + pause + opening))
                self.vowel_ends[last] = next_onset - round(squeeze * (ending + pause + opening))
            else:
                squeeze = min(1, 0.8 * (next_onset - self.vowel_ends[last]) / (ending + opening))
            next_start = next_onset - max(1, round(squeeze * opening))
            end = min(next_start, self.vowel_ends[last] + round(squeeze * ending))
            self.say(syllable, start, onsets[first], self.vowel_ends[last], end)
            self.release(end, next_start if last + 1 < len(notes) else frames)
            start, first = next_start, int(last) + 1
        for onset in onsets[1:][slurs[:-1]]:  # some singers give each note of a slur a push
            self.loudness[onset - 14 : onset + 6] *= 1 - min(0.7, random.exponential(0.12)) * np.hanning(20)

    def say(self, syllable: np.ndarray, start: int, onset: int, vowel_end: int, end: int) -> None:
        """A diphthong's glide mostly comes late, as it does in song."""
        begins, vowel, ending, stop = syllable
        attack = min(ATTACK, (vowel_end - onset) // 3, (ending - vowel) // 3)
        glide = 0.45 * (ending - vowel)
        sung_glide = min(glide * self.random.uniform(0.7, 4), 0.6 * (vowel_end - onset))
        sung = [start, onset, onset + attack, vowel_end - sung_glide, vowel_end, end]
        self.spoken[start:] = np.interp(
            np.arange(start, len(self.spoken)), sung, [begins, vowel, vowel + attack, ending - glide, ending, stop]
        )
        self.peak[start:], self.vowel[onset:vowel_end] = total(self.speech.decibels[vowel:ending]).max(), True
        share = ((np.arange(start, end) - onset) / (vowel_end - onset)).clip(0, 1)
        swell = self.random.normal(-1, 4) * share - self.fading * self.random.uniform(0, 12) * share**5
        self.loudness[start:end] = 10 ** ((self.random.normal(0, 3) + swell) / 20)

    def release(self, end: int, stop: int) -> None:
        dying = np.exp(-((np.arange(stop - end) / self.random.uniform(3, 16)) ** 1.5))
        self.loudness[end:stop] = self.loudness[end - 1] * dying


def total(decibels: np.ndarray) -> np.ndarray:
    """Each frame's level."""
    return 10 * np.log10(np.mean(10 ** (decibels.astype(np.float32) / 10), 1))


def _timbre(
    decibels: np.ndarray, pitch: np.ndarray, voiced: np.ndarray, formants: float, singer: Generator
) -> np.ndarray:
    """Power from another vocal tract. A soft or high voice has weak overtones, and a hummed one almost none."""
    middle = np.median(pitch)
    size = np.interp(middle, [45, 72], [0.97, 1.22]) * singer.uniform(0.87, 1.13) / formants
    decibels = rows_at(decibels.T, np.arange(len(HERTZ)) / size).T
    hummed = singer.random() < 0.08
    tilt = singer.normal(-0.5, 2.5) - singer.uniform(0, np.interp(middle, [50, 70], [2, 5])) - 9 * hummed
    decibels = decibels + np.outer(np.where(voiced | hummed, tilt, tilt / 3), OCTAVES).astype(np.float32)
    waver = [wobble(len(pitch), singer.uniform(0.03, 0.12), singer) for _ in WAVERING]
    decibels += (singer.uniform(0, 3.5) * np.transpose(waver) @ WAVERING).astype(np.float32)
    fundamental = hertz(pitch[voiced, None]).astype(np.float32)
    tuned = decibels[voiced].max(1, keepdims=True) + singer.uniform(-14, 4) - 60 * (HERTZ / fundamental - 1) ** 2
    decibels[voiced] = np.maximum(decibels[voiced], tuned)  # the mouth opens until it carries the fundamental
    return 10 ** (decibels / 10)


def _stray_sounds(resting: np.ndarray, random: Generator) -> np.ndarray:
    """Breaths in the rests, and clicks and knocks anywhere."""
    frames = len(resting)
    level, centre = np.zeros(frames), np.full(frames, 2_000.0)
    for end in np.flatnonzero(resting[:-1] & ~resting[1:]):
        length = int(random.integers(25, 80))
        if random.random() < 0.5 and end > length and resting[end - length : end].all():
            level[end - length : end] = np.hanning(length) * 10 ** (-random.uniform(12, 36) / 20)
            centre[end - length : end] = random.uniform(900, 3_000)
    for at in random.integers(frames - 20, size=random.poisson(2)):
        level[at : at + 20] = 10 ** (-random.uniform(8, 35) / 20) * np.exp(-np.arange(20) / random.uniform(0.5, 6))
        centre[at : at + 20] = random.choice([70, 150, 600, 3_000])
    bands = np.exp(-(np.log((HERTZ + 50) / centre[:, None].astype(np.float32)) ** 2) / 0.5)
    return filtered(random.standard_normal(frames * HOP, np.float32), bands) * sampled(level)


def _as_recorded(samples: np.ndarray, singer: Generator) -> np.ndarray:
    """Near walls, whose echoes make harmonics rise and fall with the pitch, by a phone that may level or clip."""
    for _ in range(singer.choice([0, 3, 6])):
        samples = samples + singer.uniform(-0.45, 0.45) * np.roll(samples, singer.integers(20, 300))
    samples = samples / np.abs(samples).max()
    samples += 10 ** (-singer.uniform(50, 80) / 20) * singer.standard_normal(len(samples))
    if singer.random() < 0.15:
        phase = 2 * np.pi * singer.choice([50, 60, 100, 120]) * np.arange(len(samples)) / RATE
        samples += 10 ** (-singer.uniform(36, 60) / 20) * np.tanh(singer.uniform(1, 4) * np.sin(phase))
    if singer.random() < 0.25:
        power = smoothed(np.mean(samples.reshape(-1, HOP) ** 2, 1), singer.uniform(0.03, 0.3))
        samples *= sampled((power + 1e-4) ** -singer.uniform(0.05, 0.25))
    if singer.random() < 0.1:
        samples = np.tanh(singer.uniform(1, 4) * samples / np.abs(samples).max())
    return (0.5 * samples / np.abs(samples).max()).astype(np.float32)


def _offsets(notes: np.ndarray, vowel_ends: np.ndarray, voice: np.ndarray) -> np.ndarray:
    """In seconds, from the amplitude of each frame's harmonics."""
    onsets, offsets = np.rint(notes[:, 0] * FRAME_RATE).astype(int), []
    for onset, end, following in zip(onsets, vowel_ends, [*onsets[1:], len(voice)], strict=True):
        sounds = np.append(voice[end : max(end, following - HANDOVER)] > FADED * np.median(voice[onset:end]), False)
        offsets.append(end + sounds.argmin())
    return np.array(offsets) / FRAME_RATE


def sing_words(
    notes: np.ndarray, voices: Sequence[Speech], singer_seed: int, seed: int, mannered: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Samples at 16 kHz, and the notes as they were sung. The seeds are as for `formants.sing`.

    A `mannered` singer may have `mannerisms`, and may be very breathy.
    """
    singer, random = np.random.default_rng([5, singer_seed]), np.random.default_rng([6, seed])
    frames = round((notes[-1, 1] + random.uniform(0.5, 1.5)) * FRAME_RATE)
    speech = voices[int(singer.integers(len(voices)))]
    notes = notes.copy()
    notes[:, :2] = np.rint(notes[:, :2] * FRAME_RATE) / FRAME_RATE
    diction = Diction(notes, frames, speech, singer, random)
    notes[:, 1] = diction.vowel_ends / FRAME_RATE

    decibels = smoothed(rows_at(speech.decibels, diction.spoken), 0.003)
    voiced = diction.vowel | speech.voiced[np.rint(diction.spoken).astype(int)]
    # A sung vowel is steadier than a spoken one, and a voiced consonant may be slurred.
    in_vowels, in_voiced, in_voiceless = singer.uniform(0.3, 0.9), singer.uniform(0.4, 1.2), singer.uniform(0.8, 1.3)
    dip = (total(decibels) - diction.peak).clip(max=6)
    dip *= np.where(diction.vowel, in_vowels, np.where(voiced, in_voiced, in_voiceless))
    shimmer = singer.uniform(0.3, 3) * wobble(frames, singer.uniform(0.025, 0.08), random)
    shimmer += 0.4 * wobble(frames, 0.005, random)
    amplitude = smoothed(diction.loudness * 10 ** ((dip + shimmer) / 20), singer.uniform(0.003, 0.012))

    pitch = pitch_curve(notes, frames, singer, random, looseness=np.exp(singer.uniform(-0.4, 0.6)))
    pitch -= smoothed(~diction.vowel * singer.exponential(0.4), 0.01)  # a closed mouth lowers the pitch
    breathiness = 0.0  # decibels
    if mannered:
        bend, tremolo = mannerisms(notes, frames, singer)
        pitch, amplitude, breathiness = pitch + bend, amplitude * 10 ** (tremolo / 20), singer.choice([0, 0, 0, 9])
    power = _timbre(decibels, pitch, voiced, float(speech.formants), singer)
    breath = 10 ** ((breathiness - singer.uniform(12, 36)) / 10) * (1 + (HERTZ / singer.uniform(500, 1_500)) ** 2)
    harmonic = np.outer(smoothed(voiced.astype(np.float32), 0.004), 1 / (1 + breath)).astype(np.float32)
    share = (power * harmonic).sum(1) / power.sum(1)

    pulses = pulse_train(pitch)
    if singer.random() < 0.25:  # a rough voice, in which every second pulse is weaker now and then
        roughness = (wobble(frames, 0.06, random) - 1.2).clip(0, 0.6)
        pulses *= 1 + sampled(roughness) * np.sin(np.pi * np.cumsum(sampled(hertz(pitch) / RATE)))
    tone = filtered(pulses.astype(np.float32), np.sqrt(power * (harmonic + 1e-6)))
    tone /= sampled(np.sqrt(smoothed(np.mean(tone.reshape(frames, HOP) ** 2, 1), 0.015))) ** 0.8
    noise = filtered(random.standard_normal(len(tone), np.float32), np.sqrt(power * (1 - harmonic).clip(1e-6)))
    samples = tone * sampled(amplitude * np.sqrt(share)) + noise * sampled(amplitude * np.sqrt((1 - share).clip(0)))
    samples += _stray_sounds(diction.loudness < 0.01, random)
    notes[:, 1] = _offsets(notes, diction.vowel_ends, amplitude * np.sqrt(share))
    return _as_recorded(samples, singer), notes
