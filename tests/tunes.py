"""Made-up tunes, as MIDI files and as plain tones. The tones share no code with the hums that csi trains on."""

import numpy as np
import pretty_midi
import soundfile

RATE = 16_000
SCALE = np.array([0, 2, 4, 5, 7, 9, 11])


def tune(seed, count=60):
    """Rows of onset, offset and pitch."""
    random = np.random.default_rng(seed)
    degrees = np.abs(np.cumsum(random.choice([-3, -2, -1, -1, 0, 1, 1, 2, 4], count)) % 18 - 9)
    ends = np.cumsum(lengths := random.choice([0.25, 0.25, 0.5, 0.5, 0.75], count))
    return np.column_stack([ends - lengths, ends, 60 + 12 * (degrees // 7) + SCALE[degrees % 7]])


def midi(path, *parts, drums=None):
    """A part is its rows, or (rows, program, name)."""
    file = pretty_midi.PrettyMIDI(resolution=480)
    for part in [*parts, *([] if drums is None else [(drums, None, "")])]:
        rows, program, name = part if isinstance(part, tuple) else (part, 0, "")
        file.instruments.append(pretty_midi.Instrument(program or 0, program is None, name))
        file.instruments[-1].notes = [pretty_midi.Note(90, int(pitch), start, end) for start, end, pitch in rows]
    path.parent.mkdir(parents=True, exist_ok=True)
    file.write(str(path))
    return path


def sung(rows, start=0, seconds=None, semitones=0, speed=1, harmonics=6, off_key=0.0, lead=0.0):
    """Of the stretch from `start`, `speed` times as fast, after `lead` seconds of silence."""
    time = start + speed * np.arange(round((seconds or rows[-1, 1] / speed) * RATE)) / RATE
    note = np.searchsorted(rows[:, 0], time, "right") - 1
    pitch = (rows[:, 2] + semitones + np.random.default_rng(0).normal(0, off_key, len(rows)))[note]
    phase = 2 * np.pi * np.cumsum(440 * 2 ** ((pitch - 69) / 12)) / RATE
    level = np.clip(np.minimum(time - rows[note, 0], rows[note, 1] - 0.04 - time) / 0.02, 0, 1)
    samples = 0.2 * level * sum(np.sin(each * phase) / each for each in range(1, harmonics + 1))
    samples = np.pad(samples, (round(lead * RATE), 0))
    return (samples + np.random.default_rng(1).normal(0, 1e-3, len(samples))).astype(np.float32)


def buzz(samples, hertz, decibels, harmonics=10, wander=0.0):
    """The samples over a steady tone that is so many `decibels` softer. Its frequency strays by the share `wander`."""
    time = np.arange(len(samples)) / RATE
    phase = 2 * np.pi * hertz * np.cumsum(1 + wander * np.sin(1.7 * time)) / RATE
    tone = sum(np.cos(each * phase + each**2) / each**0.7 for each in range(1, harmonics + 1))
    level = samples[samples.nonzero()].std() / tone.std() / 10 ** (decibels / 20)
    return (samples + level * tone).astype(np.float32)


def wav(path, samples):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, RATE)
    return path
