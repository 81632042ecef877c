"""What a trained or a pop singer adds to a plain line: wide and slow vibrato, long scoops, drift and falls."""

import numpy as np
from numpy.random import Generator

from csi.synthesis.voice.formants import FRAME_RATE, smoothed, wobble


def mannerisms(notes: np.ndarray, frames: int, singer: Generator) -> tuple[np.ndarray, np.ndarray]:
    """For each frame, the semitones to add to its pitch and the decibels to add to its level.

    A note keeps the pitch that its vibrato swings around, and that its scoop reaches.
    """
    time, count = np.arange(frames) / FRAME_RATE, len(notes)
    number = (np.searchsorted(notes[:, 0] - 0.03, time) - 1).clip(0)
    lengths = notes[:, 1] - notes[:, 0]
    since, left = (time - notes[number, 0]).clip(0), (notes[number, 1] - time).clip(0)
    begins_phrase = np.append(True, notes[1:, 0] - notes[:-1, 1] > 0.2)
    width, scooping, drifting, falling = singer.uniform(0.2, 1, 4) * (singer.random(4) < [0.35, 0.4, 0.35, 0.3])

    beat = np.cumsum(singer.uniform(3.8, 6.5) + 0.3 * wobble(frames, 0.3, singer)) / FRAME_RATE
    swelling = 1.3 * width * singer.uniform(0.3, 1, count)[number] * (since / singer.uniform(0.1, 0.5) - 0.2).clip(0, 1)
    swing = smoothed(swelling, 0.02) * np.sin(2 * np.pi * beat)

    depths = singer.uniform(0.7, 4, count) * (singer.random(count) < scooping * np.where(begins_phrase, 0.9, 0.4))
    seconds = np.minimum(singer.uniform(0.08, 0.35, count), 0.45 * lengths)
    scoop = depths[number] * (1 - since / seconds[number]).clip(0) ** 1.5
    drift = 0.7 * drifting * singer.standard_normal(count)[number] * ((since / lengths[number]).clip(0, 1) - 0.5)
    drops = singer.uniform(1, 5, count) * (singer.random(count) < falling) * np.roll(begins_phrase, -1)
    fall = drops[number] * (1 - left / np.minimum(0.2, 0.3 * lengths)[number]).clip(0) ** 2
    return swing + smoothed(drift - scoop - fall, 0.012), singer.uniform(-2, 3) * swing
