"""Notes to mono audio at `RATE`, by adding up samples from the note bank.

A note longer than its sample repeats the sample's end, and goes on decaying as it did there. A drum rings out whatever
its length. Velocity sets the loudness alone.
"""

from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from csi.notes import Notes
from csi.settings import stable_hash
from csi.synthesis.instruments import bank
from csi.synthesis.instruments.bank import DRUMS, RATE

VERSION = 1  # raise when the same notes would sound different
PEAK = 0.9
STEP = RATE // 100  # lengths are rounded to this, so that notes of about one length share a waveform
SHORTEST, LONGEST = 3 * STEP, 16 * RATE  # samples; the limit silences a note that a file never ends
RELEASE = np.linspace(1, 0, RATE // 10, dtype=np.float32) ** 2
JOIN = RATE // 10  # samples over which a loop's end fades into its start
LOOPS = (RATE * 3 // 10, RATE * 7 // 10)  # the shortest and longest loop


def signature() -> str:
    """Names all, besides the notes, that decides the audio."""
    return stable_hash(VERSION, bank.signature())


def synthesise(notes: Notes, folder: Path, seconds: float | None = None) -> NDArray[np.float32]:
    """Audio from time zero to the end of the last note, or to `seconds` if sooner. `folder` holds the note bank."""
    if not len(notes):
        return np.zeros(0, np.float32)
    starts = np.rint(notes["onset"].astype(float) * RATE).astype(int)
    lengths = (np.rint((notes["offset"] - notes["onset"]) * RATE / STEP) * STEP).clip(SHORTEST, LONGEST).astype(int)
    lengths[notes["drum"]] = 0
    programs = np.where(notes["drum"], DRUMS, notes["program"])
    gains = (notes["velocity"].astype(np.float32) / 127) ** 2  # General MIDI's curve
    order = np.lexsort((lengths, notes["pitch"], programs))
    sounds = np.column_stack([programs, notes["pitch"], lengths])[order].tolist()

    audio = np.zeros(starts.max() + LONGEST + len(RELEASE), np.float32)
    previous, wave, end = None, audio[:0], 0
    for sound, start, gain in zip(sounds, starts[order].tolist(), gains[order].tolist(), strict=True):
        if sound != previous:
            previous, wave = sound, _waveform(folder, *sound)
        audio[start : start + len(wave)] += gain * wave
        end = max(end, start + len(wave))
    audio = audio[: end if seconds is None else min(end, round(seconds * RATE))]
    audio *= PEAK / max(audio.max(initial=0), -audio.min(initial=0), 1)  # one int16 step: silence stays silent
    return audio


def _waveform(folder: Path, program: int, pitch: int, length: int) -> NDArray[np.float32]:
    """A note held for `length` samples and then released."""
    sample = bank.sample(folder, program, pitch)
    if program == DRUMS:
        level = np.abs(sample.astype(np.float32))
        total = int(np.flatnonzero(level >= level.max() / 300)[-1]) + len(RELEASE)  # down 50 dB
        wave = sample[:total].astype(np.float32)
    elif (total := length + len(RELEASE)) <= len(sample):
        wave = sample[:total].astype(np.float32)
    else:
        period, decay = _loop(folder, program, pitch)
        wave = sample.astype(np.float32)
        wave[-JOIN:] += np.linspace(0, 1, JOIN) * (decay * wave[-JOIN - period : -period] - wave[-JOIN:])
        repeats = decay ** np.arange(1, (total - len(wave)) // period + 2, dtype=np.float32)
        wave = np.concatenate([wave, np.outer(repeats, wave[-period:]).ravel()])[:total]
    wave[-len(RELEASE) :] *= RELEASE
    return wave


@lru_cache(maxsize=16384)
def _loop(folder: Path, program: int, pitch: int) -> tuple[int, float]:
    """The lag at which a sample's end best repeats itself, and the change in level over that lag."""
    sample = bank.sample(folder, program, pitch).astype(float)
    end, before = sample[-JOIN:], sample[-JOIN - LOOPS[1] : -LOOPS[0]]
    spectrum = np.fft.rfft(before) * np.fft.rfft(end, len(before)).conj()
    products = np.fft.irfft(spectrum, len(before))[: len(before) - JOIN + 1]
    running = np.concatenate([[0], np.cumsum(before**2)])
    period = LOOPS[1] - int(np.argmax(products / np.sqrt(running[JOIN:] - running[:-JOIN] + 1)))
    # Levels are compared over whole loops, or tremolo would pass for decay.
    now, then = np.linalg.norm(sample[-period:]), np.linalg.norm(sample[-2 * period : -period])
    return period, min(1.0, float(now / (then + 1)))
