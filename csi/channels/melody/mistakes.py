"""Melodies as people hum them. The encoder learns from these contours, and the verdicts are calibrated on them.

Each singer of a batch has a skill of their own. Their intervals are too small, their key and tempo wander, they miss
and drop notes, they cut long notes short, and they slide from one pitch to the next.
"""

import numpy as np

from csi.channels.melody.contours import RATE, STEP
from csi.channels.melody.melodies import slots_of

WHISTLED = 78  # a tune around a higher pitch is whistled, with no harmonics


def _column(values: np.ndarray) -> np.ndarray:
    return values[:, None].astype(np.float32)


def hummed_notes(pitches: np.ndarray, slots: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """From (singers, notes) of written pitches and of seconds to the next note, to the same as they are hummed."""

    def skill(best: float, worst: float) -> np.ndarray:
        return _column(best + (worst - best) * random.random(len(pitches)) ** 2)

    def noise() -> np.ndarray:
        return random.standard_normal(pitches.shape, np.float32)

    def sometimes(share: np.ndarray | float) -> np.ndarray:
        return random.random(pitches.shape, np.float32) < share

    steps = np.diff(pitches, axis=1, prepend=pitches[:, :1])
    pitches = (pitches - pitches.mean(1, keepdims=True)) * skill(1.03, 0.65)
    pitches += skill(0.15, 0.7) * noise() + (skill(0.03, 0.3) * noise() * (1 + np.abs(steps) / 5)).cumsum(1)
    pitches += sometimes(skill(0, 0.12)) * 2 * noise()
    dropped = sometimes(skill(0, 0.25)) & (slots < 0.3)
    pitches = np.where(dropped, np.roll(pitches, 1, 1), pitches)

    usual = np.median(slots, axis=1, keepdims=True)
    hurried = np.where(slots > 2 * usual, skill(0, 0.7) * random.random(slots.shape, np.float32), 0)
    slots = slots * (1 - hurried * (1 - 2 * usual / slots).clip(0))
    slots = slots * np.exp(skill(0.05, 0.25) * noise() + (skill(0.005, 0.05) * noise()).cumsum(1))
    breaths = sometimes(0.04) * 0.5 * random.random(slots.shape, np.float32)
    return pitches, slots + breaths


def hummed_pitch(
    pitches: np.ndarray, slots: np.ndarray, moments: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """The voice's pitch at (singers, points) `moments`, in seconds from the first of these notes."""
    singers = np.arange(len(pitches))[:, None]
    onsets = slots.cumsum(1) - slots
    apart = singers * (onsets.max() + moments.max() + 1)  # so that one search serves all singers
    note = np.searchsorted((onsets + apart).ravel(), moments.clip(0) + apart, "right") - 1
    earlier = np.concatenate([pitches[:, :1], pitches[:, :-1]], 1)
    scoop = _column(random.uniform(0, 2, len(pitches))) * random.random(pitches.shape, np.float32)
    slide = _column(random.uniform(0.02, 0.13, len(pitches))) * np.exp(0.4 * random.standard_normal(pitches.shape))
    since = (moments - onsets.take(note)).clip(0)
    pitch = pitches.take(note) + (earlier - pitches - scoop).take(note) * np.exp(-since / slide.take(note))
    pitch -= (random.random(pitches.shape) ** 6 * 2).take(note) * (since / slots.take(note)).clip(0, 1) ** 4
    return pitch + _column(random.uniform(0.05, 0.3, len(pitches))) * random.standard_normal(pitch.shape, np.float32)


def _loudness(slots: np.ndarray, held: np.ndarray, moments: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """In dB. One singer hums legato, with hardly a dip between notes, and another parts them with consonants."""
    onsets = slots.cumsum() - slots
    note = np.searchsorted(onsets, moments, "right") - 1
    dips = np.exp(random.uniform(0.7, 3.6) + 0.7 * random.standard_normal(len(slots))) * (
        random.random(len(slots)) > 0.1
    )
    gaps = np.minimum(random.uniform(0.04, 0.12) * random.uniform(0.6, 1.4, len(slots)), 0.4 * slots)
    rests = (slots * (1 - held)) > 0.25
    dips[rests], gaps[rests] = 60, (slots * (1 - held))[rests]
    level = 2.5 * random.standard_normal(len(slots))[note] - dips[note] * (moments > (onsets + slots - gaps)[note])
    for moment in random.uniform(0, moments[-1], random.integers(4)):  # a syllable that the tune has no note for
        level[(moments > moment) & (moments < moment + 0.07)] -= random.choice(dips)
    wobble = np.interp(moments, knots := np.arange(0, moments[-1] + 0.1, 0.1), random.standard_normal(len(knots)))
    return np.convolve(level.clip(-60) + wobble, np.full(4, 1 / 4), "same")


def hum(line: np.ndarray, seconds: float, middle: float, random: np.random.Generator) -> np.ndarray:
    """Samples at `RATE` of a line's beginning, at the singer's own pace and around the pitch `middle`."""
    written = slots_of(line)
    held = np.minimum(1, (line["offset"] - line["onset"]) / written)
    pitches, slots = hummed_notes(line["pitch"][None].astype(np.float32), written[None], random)
    slots *= np.exp(0.25 * random.standard_normal())
    moments = np.arange(0, min(seconds, slots.sum()), STEP)
    coarse = moments[::3]  # a voice wavers more slowly than this
    pitch = np.interp(moments, coarse, hummed_pitch(pitches, slots, coarse[None], random)[0])
    level = _loudness(slots[0], held, moments, random)

    times = np.arange(round(moments[-1] * RATE)) / RATE
    hertz = 440 * 2 ** ((np.interp(times, moments, pitch - np.median(pitch) + middle) - 69) / 12)
    phase = (2 * np.pi * hertz.cumsum() / RATE % (2 * np.pi)).astype(np.float32)
    harmonics = range(1, 2 if middle > WHISTLED else 7)
    voice = sum(random.uniform(0.3, 1) / number * np.sin(number * phase) for number in harmonics)
    noise = 10 ** random.uniform(-2.5, -1.5) * random.standard_normal(len(times))
    return (0.1 * (voice * 10 ** (np.interp(times, moments, level) / 20) + noise)).astype(np.float32)
