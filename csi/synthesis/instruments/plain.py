"""Notes played plainly, in one timbre and with no SoundFont: straight to a CQT for a model, or as audio for a page.

This is how a user's MIDI file is heard. The CQT has the balance of parts that `starter` mostly trained on.
"""

import numpy as np

from csi.notes import Notes
from csi.synthesis.instruments.sketches import LAST_PROGRAM, LONGEST, STEP_SECONDS, tunefulness

BINS, LOWEST_PITCH = 84, 24
HARMONICS = np.arange(1, 17)
TILT = 1.8  # a harmonic's power is its number to the power of minus this
WIDTH = 0.36  # variance, in semitones squared, of a steady tone's peak
FADE = 0.15  # the fall in log power over a frame
BASS = 48  # a part whose median pitch is lower is a bass
VOICE = 62  # the tune is moved by octaves to lie around this pitch
ATTACK = 0.015  # seconds in which a note's audio begins and ends
MOST_PLAYED = 5_000  # notes of one clip
NOISE = 0.01  # of the music's power
CROWD = 0.6  # each part of the accompaniment has the number of parts to the power of minus this


def _spectra() -> np.ndarray:
    """(128 pitches, bins) of power."""
    places = np.arange(128)[:, None] - LOWEST_PITCH + 12 * np.log2(HARMONICS)
    peaks = np.exp(-((np.arange(BINS) - places[:, :, None]) ** 2) / (2 * WIDTH))
    return np.einsum("h,phb->pb", HARMONICS**-TILT, peaks)


def _tunefulness(part: Notes) -> float:
    steps = np.rint((part["onset"] - part["onset"][0]) / STEP_SECONDS).astype(int)
    return tunefulness(np.column_stack([steps, part["pitch"]])[np.lexsort((part["pitch"], steps))], LONGEST)


def _roll(part: Notes, frames: int, seconds: float) -> np.ndarray:
    """(frames, 128 pitches) of power, scaled so that a typical sounding frame holds 1."""
    begin = part["onset"].astype(float) / seconds
    length = (part["offset"] - part["onset"]) / seconds + 0.2  # it rings on a little
    counts = np.ceil(begin % 1 + length).astype(int)
    note = np.repeat(np.arange(len(part)), counts)
    frame = begin.astype(int)[note] + np.arange(len(note)) - (counts.cumsum() - counts)[note]
    since, until = ((edge - begin[note]).clip(0, length[note]) for edge in (frame, frame + 1))
    power = np.exp(-FADE * since) - np.exp(-FADE * until)
    roll = np.bincount(frame * 128 + part["pitch"][note], power, frames * 128)[: frames * 128].reshape(frames, 128)
    totals = roll.sum(1)
    return roll / max(1e-9, (totals**2).sum() / max(1e-9, totals.sum()))


def plain_cqt(notes: Notes, frames: int, seconds: float) -> np.ndarray:
    """From pitched notes to (frames, bins) of magnitude, in frames of so many `seconds`."""
    if (musical := notes["program"] <= LAST_PROGRAM).any():
        notes = notes[musical]
    parts = [notes[notes["part"] == number] for number in np.unique(notes["part"])]
    tune, roll = max(parts, key=_tunefulness), np.zeros((frames, 128))
    for part in parts:
        middle, own = np.median(part["pitch"]), _roll(part, frames, seconds)
        if part is tune:
            roll += np.roll(own, 12 * round((VOICE - middle) / 12), 1)
        else:
            roll += own if middle < BASS else own / len(parts) ** CROWD
    power = roll @ _spectra()
    power += NOISE * power.mean() * power.any(1, keepdims=True)
    return np.sqrt(power * 2 ** (-np.arange(BINS) / 12)).astype(np.float32)  # the CQT favours low bins


def plain_audio(notes: np.ndarray, start: float, end: float, rate: int) -> np.ndarray:
    """The samples between two times, of any notes with an `onset`, an `offset` and a `pitch`."""
    samples = np.zeros(round((end - start) * rate), np.float32)
    heard = notes[(notes["offset"] > start) & (notes["onset"] < end)][:MOST_PLAYED]
    for onset, offset, pitch in heard[["onset", "offset", "pitch"]].tolist():
        span = samples[max(0, round((onset - start) * rate)) : round((offset - start) * rate)]
        time, hertz = np.arange(len(span), dtype=np.float32) / rate, 440 * 2 ** ((pitch - 69) / 12)
        wave = sum(np.sin(2 * np.pi * hertz * each * time) / each for each in range(1, 5) if hertz * each < rate / 2)
        span += wave * np.exp(-FADE * 8 * time) * np.minimum(1, np.minimum(time, time[::-1]) / ATTACK)
    return samples
