"""A passage of an arrangement as a record: a lead singer, what backs that voice, and a band."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from csi.notes import Notes, varied
from csi.synthesis import studio
from csi.synthesis.instruments.band import band, fitted, soloist
from csi.synthesis.voice import formants, vocoder
from csi.synthesis.voice.melodies import as_line, in_time, singable_parts
from csi.synthesis.voice.speech import Speech

VERSION = 1  # raise it when the sound changes
SECONDS = 16
FEWEST = 6  # notes that are sung
LEVEL = -3  # decibels of the lead and of the band, so that together they have a spread of about 1
HARMONIES = (
    (3, 4),
    (-3, -4),
    (-5, -7),
    (-8, -9),
    (-12,),
    (12,),
)  # semitones from the lead; the key decides between two


class Accompaniment(NamedTuple):
    notes: Notes
    solo: np.ndarray  # the part of the tune that an instrument plays, as rows of onset, offset and pitch
    sharp: float  # semitones by which the whole record is out of tune


def _doubles(part: Notes, tune: Notes) -> bool:
    struck = [{*zip(np.rint(each["onset"] * 10).tolist(), each["pitch"] % 12, strict=True)} for each in (part, tune)]
    return len(struck[0] & struck[1]) > 0.5 * len(struck[1])


def _backing(notes: Notes, tune: Notes, random: Generator) -> Notes:
    """The whole band or a few of it. An instrument seldom doubles the singer."""
    numbers = np.setdiff1d(notes["part"], tune["part"])
    kept = [each for each in numbers if random.random() < 0.15 or not _doubles(notes[notes["part"] == each], tune)]
    if random.random() < 0.25:
        kept = [*random.permutation(kept)[: random.integers(3)]]
    return notes[np.isin(notes["part"], kept)]


def passage(notes: Notes, middle: float, random: Generator) -> tuple[np.ndarray, Accompaniment] | None:
    """What is sung, around the pitch `middle`, and the rest. None if the arrangement has nothing to sing."""
    if not (parts := singable_parts(notes)):
        return None
    tune = parts[random.integers(len(parts))]
    rise, tempo = round(middle - np.median(tune["pitch"])), np.exp(-random.uniform(-0.15, random.choice([0.2, 0.7])))
    key, sharp = (rise + 6) % 12 - 6, random.uniform(-0.5, 0.5) * (random.random() < 0.5)
    played = varied(notes, key, tempo)
    start = tune["onset"][random.integers(len(tune) - 20)] / tempo - random.uniform(0.3, 3)
    played = played[(played["offset"] > start) & (played["onset"] < start + SECONDS)]
    for time in "onset", "offset":
        played[time] = (played[time] - start).clip(0, SECONDS)
    tune = played[(played["part"] == tune["part"][0]) & (played["onset"] > 0.3) & (played["onset"] < SECONDS - 1)]
    if len(tune) < FEWEST:
        return None
    line = in_time(as_line(tune), SECONDS - 0.5, random)
    line[:, 2] += rise - key + sharp
    line[:, 2] -= 12 * np.trunc((line[:, 2] - middle) / 15)
    begins, length = random.uniform(-3, SECONDS - 3), random.uniform(3, 9) * (random.random() < 0.55)
    is_solo = (line[:, 0] > begins) & (line[:, 0] < begins + length)
    solo = line[is_solo] + [0, 0, 12 * (middle < random.uniform(50, 75))]
    return (
        (line[~is_solo], Accompaniment(_backing(played, tune, random), solo, sharp))
        if sum(~is_solo) >= FEWEST
        else None
    )


def _sung(line: np.ndarray, voices: Sequence[Speech], singer: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """A few singers have no words, so that not all voices come from the same three."""
    random = np.random.default_rng([8, singer])
    if voices and random.random() < 0.88:
        samples, line = vocoder.sing_words(line, voices, singer, seed, mannered=True)
    else:
        samples = formants.sing(line, singer, seed, airy=random.random() < 0.3)
    samples = fitted(samples, SECONDS * studio.RATE)
    if random.random() < 0.6:
        samples = studio.compressed(studio.equalised(samples, 2, random, random.uniform(0, 4)), random)
    return studio.levelled(samples), line


def _harmony(line: np.ndarray, around: Accompaniment, random: Generator) -> np.ndarray:
    """A second line beside some of the first, on the notes that the band plays most."""
    usage = np.bincount(around.notes["pitch"][~around.notes["drum"]] % 12, minlength=12)
    choices = line[:, 2, None] + HARMONIES[random.integers(len(HARMONIES))]
    best = usage[np.rint(choices - around.sharp).astype(int) % 12].argmax(1)
    second = np.column_stack([line[:, :2], choices[np.arange(len(line)), best].clip(38, 84)])
    return second[random.integers(len(line) - 3) * (random.random() < 0.5) :]


def record(
    line: np.ndarray, around: Accompaniment, voices: Sequence[Speech], bank: Path, singer: int, seed: int
) -> tuple[list[np.ndarray], np.ndarray]:
    """The stems of the lead, its backing and the band, and the notes as they were sung. `bank` holds the note bank.

    The backing is all that stops when the singer does: other voices, echoes and the hall.
    """
    random = np.random.default_rng([7, seed])
    lead, notes = _sung(line, voices, singer, seed)
    backing = np.zeros_like(lead)
    if random.random() < 0.3:
        backing += studio.doubled(lead, random) * studio.gain(random.uniform(-12, -1))
    if random.random() < 0.3:
        other = _sung(_harmony(line, around, random), voices, singer + 1, seed)[0]
        backing += other * studio.gain(random.uniform(-15, -4))
    if random.random() < 0.25:
        backing += studio.delayed(lead, random.uniform(0.07, 0.45)) * studio.gain(random.uniform(-22, -9))
    if random.random() < 0.8:
        backing += studio.reverberation(lead + backing, random) * studio.gain(random.uniform(-22, -4))

    played = studio.levelled(band(around.notes, len(lead), bank, around.sharp, random))
    if len(around.solo):
        solo = soloist(around.solo, len(lead), bank, random, alone=not played.any())
        played += studio.levelled(solo, random.uniform(-5, 5))
    played += studio.reverberation(played, random) * studio.gain(random.uniform(-22, -2))
    return [stem * studio.gain(LEVEL) for stem in (lead, backing, studio.levelled(played))], notes
