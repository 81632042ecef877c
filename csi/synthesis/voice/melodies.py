"""Lines for one voice, as rows of onset, offset and MIDI pitch that do not overlap."""

import numpy as np

from csi.notes import Notes

SECONDS = 12.0  # of a clip
SHORTEST, LONGEST_REST = 0.12, 1.5  # seconds
MAJOR = np.array([0, 2, 4, 5, 7, 9, 11])


def melody(notes: Notes, random: np.random.Generator) -> np.ndarray | None:
    """Some of a part that could be sung: one note at a time, above the bass, mostly by step, and not too fast."""
    lines = []
    for number in np.unique(notes["part"][~notes["drum"]]):
        part = notes[notes["part"] == number]
        if len(part) <= 40 or np.median(part["pitch"]) <= 54:
            continue
        gaps, steps = np.diff(part["onset"]), np.abs(np.diff(part["pitch"].astype(int)))
        if np.mean(gaps < 0.05) < 0.05 and 0.18 < np.median(gaps) < 1 and 0.5 < steps.mean() < 3.5:
            lines.append(np.column_stack([part["onset"], part["offset"], part["pitch"]]).astype(float))
    if not lines:
        return None
    line = lines[random.integers(len(lines))]
    return line[random.integers(len(line) - 30) :]


def wandering(random: np.random.Generator) -> np.ndarray:
    """A walk up and down the major scale."""
    degrees = np.cumsum(random.choice([-3, -2, -1, -1, 0, 1, 1, 2, 3], 60))
    degrees = np.abs(degrees % 16 - 8)
    lengths = random.choice([0.25, 0.25, 0.5, 0.5, 0.5, 1.0], 60)
    ends = np.cumsum(lengths + 0.5 * (random.random(60) < 0.12))
    return np.column_stack([ends - lengths, ends, 12 * (degrees // 7) + MAJOR[degrees % 7]])


def performed(line: np.ndarray, middle: float, random: np.random.Generator) -> np.ndarray:
    """The start of a line as one singer takes it: around the pitch `middle`, at their own pace, not quite in tune.

    A note either runs into the next, as a slur, or leaves room for a consonant.
    """
    pace, slurs, diction = np.exp(random.uniform(-0.05, 0.7)), random.uniform(0, 0.3), random.uniform(0.06, 0.16)
    slots = np.append(np.diff(line[:, 0]), np.inf) * pace * random.uniform(0.92, 1.08, len(line))
    now, rows = random.uniform(0.2, 1.5), []
    for (onset, offset, pitch), slot in zip(line, slots, strict=True):
        length = min(max((offset - onset) * pace, 1.5 * SHORTEST), slot, 3.0)
        slot = min(slot, length + LONGEST_REST)
        if slot >= SHORTEST and now < SECONDS:
            consonant = min(diction * random.uniform(0.6, 1.4), 0.4 * slot)
            legato = slot - consonant if random.random() > slurs else slot
            rows.append((now, now + (legato if slot - length < 0.25 else length), pitch))
            now += slot
    notes = np.array(rows)
    steps = notes[:, 2] - np.median(notes[:, 2])
    steps -= 12 * np.trunc(steps / 12)
    notes[:, 2] = middle + steps + random.normal(0, random.uniform(0.05, 0.35), len(notes))
    return notes
