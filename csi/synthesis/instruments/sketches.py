"""A MIDI arrangement cut down to what a CQT of 0.232 s frames can show, in about two kilobytes.

Time is in steps of about 0.125 s on the file's own beat, so that repeats stay exact and compress. Drums, velocities and
parts that double another are dropped. Each part gets a role, guessed from its notes.
"""

import io
import lzma
import math
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from csi.notes import Notes

STEP_SECONDS = 0.125
LONGEST, SHORTEST = 2400, 256  # steps
PARTS = 12
LAST_PROGRAM = 111  # the rest are percussion and noises
BACKING, CHORDS, BASS, SECOND_VOICE, MELODY = range(5)  # CHORDS is the fullest backing part

BEAT, PASSAGE, PASSAGE_HOP = 4, 64, 16  # steps in a beat; beats
SAME_PASSAGE = 0.45  # mean cosine of centred pitch-class profiles
COMPARED = 6  # arrangements of one work


@dataclass(frozen=True)
class Sketch:
    step: float  # seconds
    notes: np.ndarray  # (notes, 4): part, onset, pitch, length; sorted in that order
    parts: np.ndarray  # (parts, 4): program, role, median pitch, and ten times the notes that sound together


class Part(NamedTuple):
    notes: np.ndarray  # (notes, 3): onset, pitch, length
    program: int
    tunefulness: float


def _sounding(part: np.ndarray) -> np.ndarray:
    """How many of a part's (onset, pitch, length) notes sound at each step."""
    size = LONGEST + 256
    return np.cumsum(np.bincount(part[:, 0], minlength=size) - np.bincount(part[:, 0] + part[:, 2], minlength=size))


def tunefulness(part: np.ndarray, steps: int) -> float:
    """Sung melodies are one line in the voice's range, move by step, run through the song, breathe, and vary."""
    onsets, first = np.unique(part[::-1, 0], return_index=True)
    line = part[::-1, 1][first]  # the top note of each onset
    if len(line) < 30:
        return 0
    moves = np.abs(np.diff(line))
    single = (len(line) / len(part)) ** 2
    height = math.exp(-((max(0, abs(np.median(line) - 70) - 10) / 5) ** 2))
    stepwise = ((moves > 0) & (moves <= 2)).mean() + 0.4 * ((moves == 0) | (moves == 3) | (moves == 4)).mean()
    present = len(np.unique(onsets // 16)) / (steps / 16)
    pace = math.exp(-(math.log(len(line) / steps / present / 0.3) ** 2))
    variety = len(np.unique(line[:-2] * 128**2 + line[1:-1] * 128 + line[2:])) ** 0.5
    return float(single * height * stepwise * min(present, 0.7) * pace * variety)


def _distinct(parts: list[Part]) -> list[Part]:
    """The most tuneful part and then the busiest, without those that double an earlier one in any octave."""
    best = max(part.tunefulness for part in parts)
    kept: list[tuple[Part, set[int]]] = []
    for part in sorted(parts, key=lambda part: (part.tunefulness < best, -np.count_nonzero(_sounding(part.notes)))):
        struck = set((part.notes[:, 0] * 12 + part.notes[:, 1] % 12).tolist())  # each onset with its pitch class
        if len(kept) < PARTS and all(len(struck & other) < 0.8 * len(struck | other) for _, other in kept):
            kept.append((part, struck))
    return [part for part, _ in kept]


def _with_roles(parts: list[Part]) -> np.ndarray:
    """The `parts` of a sketch. The most tuneful comes first."""
    best, table = parts[0].tunefulness, []
    for part in parts:
        sounding, median = _sounding(part.notes), int(np.median(part.notes[:, 1]))
        if part is parts[0] and best > 0.3:
            role = MELODY
        elif median < 48:
            role = BASS
        else:
            role = SECOND_VOICE if part.tunefulness > best / 2 else BACKING
        table.append([part.program, role, median, min(255, round(10 * sounding[sounding > 0].mean()))])
    if backing := [number for number, row in enumerate(table) if row[1] == BACKING]:
        fullest = max(backing, key=lambda number: _sounding(parts[number].notes).clip(0, 3).sum())
        table[fullest][1] = CHORDS
    return np.array(table)


def sketch(in_quarters: Notes, quarter: float) -> Sketch | None:
    """From notes timed in quarters of `quarter` seconds. None if too little is left."""
    steps_a_quarter = 2.0 ** round(math.log2(quarter / STEP_SECONDS))
    notes = in_quarters[~in_quarters["drum"] & (in_quarters["program"] <= LAST_PROGRAM)]
    onset = np.rint(notes["onset"].astype(float) * steps_a_quarter).astype(int)
    onset -= onset.min(initial=2**40) // 16 * 16
    length = np.rint((notes["offset"] - notes["onset"]) * steps_a_quarter).clip(1, 64).astype(int)
    steps = min(LONGEST, int(onset.max(initial=0)))
    if steps < SHORTEST:
        return None
    found = []
    for number in np.unique(notes["part"]):
        own = (notes["part"] == number) & (onset <= LONGEST)
        _, first = np.unique(onset[own] * 128 + notes["pitch"][own], return_index=True)
        if len(first) >= 12:
            part = np.column_stack([onset[own], notes["pitch"][own], length[own]])[first]
            found.append(Part(part, int(notes["program"][own][0]), tunefulness(part, steps)))
    if not found:
        return None
    kept = _distinct(found)
    rows = np.concatenate([np.insert(part.notes, 0, number, axis=1) for number, part in enumerate(kept)])
    return Sketch(quarter / steps_a_quarter, rows, _with_roles(kept))


def _profiles(one: Sketch) -> np.ndarray:
    """(beats, 12), less the song's mean so that a shared key alone matches nothing."""
    _, onset, pitch, length = one.notes.T
    changes = np.zeros((((onset + length).max() // BEAT + 1) * BEAT, 12))
    np.add.at(changes, (onset, pitch % 12), 1)
    np.add.at(changes, (onset + length, pitch % 12), -1)
    profile = np.sqrt(changes.cumsum(0).reshape(-1, BEAT, 12).sum(1))
    profile /= np.linalg.norm(profile, axis=1, keepdims=True) + 1e-9
    profile = (profile - profile.mean(0)) * profile.any(1, keepdims=True)
    return (profile / (np.linalg.norm(profile, axis=1, keepdims=True) + 1e-9)).astype(np.float32)


def shared_passages(sketches: list[Sketch]) -> np.ndarray:
    """(links, 4): two arrangements, and the step in each that is the middle of one passage, in any key.

    Different songs that merely share a title get no links.
    """
    windows = [np.lib.stride_tricks.sliding_window_view(_profiles(each), PASSAGE, 0) for each in sketches[:COMPARED]]
    links = []
    for a, b in combinations(range(len(windows)), 2):
        own, other = windows[a][::PASSAGE_HOP], windows[b].reshape(len(windows[b]), -1)
        every_key = np.stack([np.roll(own, shift, 1) for shift in range(12)], 1).reshape(12 * len(own), -1)
        fit = (every_key @ other.T).reshape(len(own), 12, -1).max(1) / PASSAGE
        for at in np.flatnonzero(fit.max(1) > SAME_PASSAGE):
            links.append((a, b, BEAT * (at * PASSAGE_HOP + PASSAGE // 2), BEAT * (fit[at].argmax() + PASSAGE // 2)))
    return np.array(links, np.uint16).reshape(-1, 4)


_FILTERS = [{"id": lzma.FILTER_LZMA2, "preset": 6, "dict_size": 1 << 18, "lc": 4, "pb": 0}]


def pack(sketches: list[Sketch], links: np.ndarray) -> np.ndarray:
    """One work as bytes: the links, then each arrangement's sizes, parts, and notes with onsets as differences."""
    words = [np.array([len(sketches), len(links)], "<u2").tobytes(), links.astype("<u2").T.tobytes()]
    for each in sketches:
        part, onset, pitch, length = each.notes.T
        gaps = np.diff(onset, prepend=0).astype("<i2")
        words.append(np.array([round(each.step * 1e4), len(each.parts)], "<u2").tobytes())
        words += [each.parts.astype("u1").tobytes(), np.bincount(part).astype("<u4").tobytes()]
        low, high = gaps.view("u1").reshape(-1, 2).T
        words += [high.tobytes(), np.column_stack([low, pitch, length + 127]).astype("u1").tobytes()]
    return np.frombuffer(lzma.compress(b"".join(words), lzma.FORMAT_RAW, filters=_FILTERS), np.uint8)


def unpack(packed: np.ndarray) -> tuple[list[Sketch], np.ndarray]:
    stream = io.BytesIO(lzma.decompress(packed.tobytes(), lzma.FORMAT_RAW, filters=_FILTERS))

    def take(kind: str, count: int) -> np.ndarray:
        return np.frombuffer(stream.read(np.dtype(kind).itemsize * count), kind).astype(np.int32)

    count, link_count = take("<u2", 2)
    links, sketches = take("<u2", 4 * link_count).reshape(4, -1).T, []
    for _ in range(count):
        step, part_count = take("<u2", 2)
        parts, sizes = take("u1", 4 * part_count).reshape(-1, 4), take("<u4", part_count)
        high, (low, pitch, length) = take("i1", sizes.sum()), take("u1", 3 * sizes.sum()).reshape(-1, 3).T
        part, onset = np.repeat(np.arange(part_count), sizes), np.cumsum(high * 256 + low)
        notes = np.column_stack([part, onset, pitch, length - 127])
        sketches.append(Sketch(step / 1e4, notes.astype(np.int16), parts))
    return sketches, links
