"""Lines for one voice, as rows of onset, offset and MIDI pitch that do not overlap."""

import numpy as np

from csi.notes import Notes

SECONDS = 12.0  # of a clip
SHORTEST, LONGEST_REST = 0.12, 1.5  # seconds
MAJOR = np.array([0, 2, 4, 5, 7, 9, 11])


def singable_parts(notes: Notes) -> list[Notes]:
    """Those with one note at a time, above the bass, mostly by step, and not too fast."""
    parts = []
    for number in np.unique(notes["part"][~notes["drum"]]):
        part = notes[notes["part"] == number]
        if len(part) <= 40 or np.median(part["pitch"]) <= 54:
            continue
        gaps, steps = np.diff(part["onset"]), np.abs(np.diff(part["pitch"].astype(int)))
        if np.mean(gaps < 0.05) < 0.05 and 0.18 < np.median(gaps) < 1 and 0.5 < steps.mean() < 3.5:
            parts.append(part)
    return parts


def as_line(part: Notes) -> np.ndarray:
    return np.column_stack([part["onset"], part["offset"], part["pitch"]]).astype(float)


def melody(notes: Notes, random: np.random.Generator) -> np.ndarray | None:
    """Some of a part that could be sung."""
    if not (parts := singable_parts(notes)):
        return None
    line = as_line(parts[random.integers(len(parts))])
    return line[random.integers(len(line) - 30) :]


def wandering(random: np.random.Generator) -> np.ndarray:
    """A walk up and down the major scale."""
    degrees = np.cumsum(random.choice([-3, -2, -1, -1, 0, 1, 1, 2, 3], 60))
    degrees = np.abs(degrees % 16 - 8)
    lengths = random.choice([0.25, 0.25, 0.5, 0.5, 0.5, 1.0], 60)
    ends = np.cumsum(lengths + 0.5 * (random.random(60) < 0.12))
    return np.column_stack([ends - lengths, ends, 12 * (degrees // 7) + MAJOR[degrees % 7]])


def _held(length: float, slot: float, slurs: float, diction: float, random: np.random.Generator) -> float:
    """A note with `slot` seconds until the next either runs into it, as a slur, or leaves room for a consonant."""
    consonant = min(diction * random.uniform(0.6, 1.4), 0.4 * slot)
    legato = slot - consonant if random.random() > slurs else slot
    return legato if slot - length < 0.25 else length


def in_time(line: np.ndarray, end: float, random: np.random.Generator) -> np.ndarray:
    """A line as it is sung with a band, until `end` at the latest: near the beat, and nearly in tune."""
    slurs, diction = random.uniform(0, 0.4), random.uniform(0.05, 0.16)
    onsets = line[:, 0] + random.uniform(0, random.uniform(0, 0.07), len(line))
    rows, following = [], end
    for onset, written, pitch in zip(onsets[::-1], np.diff(line[::-1, :2])[:, 0], line[::-1, 2], strict=True):
        if (slot := following - onset) >= SHORTEST:
            length = min(max(written, 1.5 * SHORTEST), slot, 4.0)
            rows.append((onset, onset + _held(length, slot, slurs, diction, random), pitch))
            following = onset
    notes = np.array(rows[::-1])
    notes[:, 2] += random.normal(0, random.uniform(0.02, 0.3), len(notes))
    return notes


def performed(line: np.ndarray, middle: float, random: np.random.Generator) -> np.ndarray:
    """The start of a line as one singer takes it: around the pitch `middle`, at their own pace, not quite in tune."""
    pace, slurs, diction = np.exp(random.uniform(-0.05, 0.7)), random.uniform(0, 0.3), random.uniform(0.06, 0.16)
    slots = np.append(np.diff(line[:, 0]), np.inf) * pace * random.uniform(0.92, 1.08, len(line))
    now, rows = random.uniform(0.2, 1.5), []
    for (onset, offset, pitch), slot in zip(line, slots, strict=True):
        length = min(max((offset - onset) * pace, 1.5 * SHORTEST), slot, 3.0)
        slot = min(slot, length + LONGEST_REST)
        if slot >= SHORTEST and now < SECONDS:
            rows.append((now, now + _held(length, slot, slurs, diction, random), pitch))
            now += slot
    notes = np.array(rows)
    steps = notes[:, 2] - np.median(notes[:, 2])
    steps -= 12 * np.trunc(steps / 12)
    notes[:, 2] = middle + steps + random.normal(0, random.uniform(0.05, 0.35), len(notes))
    return notes
