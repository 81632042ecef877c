"""A singer's accompaniment as audio: a band that is scored and mixed afresh, and a soloist who bends notes."""

from pathlib import Path

import numpy as np
import soxr
from numpy.random import Generator

from csi.notes import Notes, as_notes
from csi.synthesis import studio
from csi.synthesis.instruments.casting import BASSES
from csi.synthesis.instruments.sampler import RATE, synthesise
from csi.synthesis.voice.formants import FRAME_RATE, HOP, pitch_curve, pulse_train, sampled, smoothed

# General MIDI programs
PLUCKED = (0, 1, 4, 5, *range(24, 31), *range(24, 31))  # pianos, and guitars twice as often
HELD = (16, 18, 19, 22, 40, 41, 42, 48, 49, 50, 56, 57, 60, 61, *range(64, 69), 71, 73, 80, 81, 84, 88, 89, 90)
CHOIRS = (52, 53, 54, 85, 91)  # these are recordings of singers, whom a transcriber must not learn to pass over


def fitted(samples: np.ndarray, count: int) -> np.ndarray:
    return np.pad(samples[:count], (0, max(0, count - len(samples))))


def _rescored(notes: Notes, random: Generator) -> Notes:
    """On other instruments, by players who are not quite together."""
    played, freedom = notes.copy(), random.uniform(0.2, 1)
    for part in np.unique(notes["part"]):
        own = notes["part"] == part
        program = notes["program"][own][0]
        if program in CHOIRS or random.random() < freedom:
            program = random.choice(BASSES if program in BASSES else PLUCKED if random.random() < 0.65 else HELD)
        played["program"][own] = program
    late = random.uniform(0, random.uniform(0.005, 0.04), len(notes)) * ~notes["drum"]
    played["onset"] += late
    played["offset"] += late + random.choice([0, 0.1, 0.4])
    return played


def _treated(samples: np.ndarray, random: Generator, driven: float) -> np.ndarray:
    """Through an amplifier, with the chance `driven`, and then a chorus and an equaliser."""
    tilt = random.normal(0.5, 1.5)
    if random.random() < driven:
        samples = studio.overdriven(studio.equalised(samples, 3, random, 2), 10 ** random.uniform(0, 1.4))
        tilt -= 1
    if random.random() < 0.35:
        samples = samples + random.uniform(0.4, 1) * studio.doubled(samples, random)
    return studio.equalised(samples, random.uniform(1, 6), random, tilt)


def _section(notes: Notes, count: int, bank: Path, sharp: float) -> np.ndarray:
    """Played so many semitones `sharp`, and in time."""
    speed, slower = 2 ** (sharp / 12), notes.copy()
    slower["onset"] *= speed
    slower["offset"] *= speed
    return fitted(soxr.resample(synthesise(slower, bank, speed * count / RATE), RATE * speed, RATE), count)


def _cymbals(drums: Notes, count: int, random: Generator) -> np.ndarray:
    """Noise that rings on after each stroke, as a real kit's does."""
    strokes = np.bincount((drums["onset"] * FRAME_RATE).astype(int), minlength=count // HOP)[: count // HOP]
    ringing = np.convolve(strokes, np.exp(-np.arange(200) / random.uniform(4, 50)))[: len(strokes)]
    return studio.equalised(random.standard_normal(count, np.float32) * np.float32(sampled(ringing)), 4, random)


def band(notes: Notes, count: int, bank: Path, sharp: float, random: Generator) -> np.ndarray:
    """So many samples, of drums, bass and two sections of the other parts."""
    notes = _rescored(notes, random)
    is_bass, second = np.isin(notes["program"], BASSES), (random.random(64) < 0.5)[notes["part"] % 64]
    sections = np.where(notes["drum"], 0, np.where(is_bass, 1, 2 + second))
    mix = np.zeros(count, np.float32)
    for number in np.unique(sections):
        own = notes[sections == number]
        sound = _treated(_section(own, count, bank, sharp + random.normal(0, 0.05)), random, 0.3)
        mix += studio.levelled(sound, random.normal(-2 if number < 2 else 0, 4))
        if number == 0 and random.random() < 0.6:
            mix += studio.levelled(_cymbals(own, count, random), random.uniform(-24, -5))
    if len(notes) and random.random() < 0.4:  # a dense record has no gaps between its partials
        wash = studio.equalised(random.standard_normal(count, np.float32), 3, random, random.uniform(-5, -2))
        mix = studio.levelled(mix) + studio.levelled(wash, random.uniform(-20, -4))
    return mix


def _invented(line: np.ndarray, pitch: np.ndarray, random: Generator) -> np.ndarray:
    """An instrument with a body of its own, whose resonances never move as a mouth's do."""
    level, decay = np.zeros(len(pitch)), random.choice([0.2, 1, 3])
    for first, stop in np.rint(line[:, :2] * FRAME_RATE).astype(int):
        level[first:stop] = np.exp(-decay * np.arange(len(level[first:stop])) / FRAME_RATE + random.normal(0, 0.2))
    tone = pulse_train(pitch) * sampled(smoothed(level, random.uniform(0.002, 0.02)))
    return studio.equalised(tone.astype(np.float32), 5, random, random.uniform(-7, -1))


def soloist(line: np.ndarray, count: int, bank: Path, random: Generator, alone: bool) -> np.ndarray:
    """Rows of onset, offset and pitch, played with slides and vibrato.

    An instrument that is heard `alone` is plucked or struck, since a held tone could as well be hummed.
    """
    frames, keys = count // HOP, np.rint(line[:, 2])
    key = keys[(np.searchsorted(line[:, 0], np.arange(frames) / FRAME_RATE) - 1).clip(0)]
    bend = random.choice([0, 0.3, 0.6, 1]) * (pitch_curve(line, frames, random, random) - key).clip(-2, 2)
    if not alone and random.random() < 0.25:
        return _treated(_invented(line, key + bend, random), random, 0.3)
    program = random.choice(PLUCKED if alone or random.random() < 0.55 else HELD)
    notes = as_notes((row[0], row[1], pitch, 100, 0, program, False) for row, pitch in zip(line, keys, strict=True))
    behind = np.cumsum(1 - 2 ** (sampled(bend) / 12)) / RATE
    return _treated(studio.delayed(fitted(synthesise(notes, bank), count), behind), random, 0.45)
