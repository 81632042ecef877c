"""From rough guesses of where a hum lies in some melodies to its alignments with them.

A guess pins one note to a frame of the hum, at some pace. Each is aligned; the best are then aligned again, with the
pace, key, size of intervals and drift of key that their paths show.
"""

from typing import NamedTuple

import numpy as np

from csi.channels.melody.hums import FRAME, Hum
from csi.channels.melody.likelihoods import BIN, Table, length_scores, table_of
from csi.channels.melody.paths import BAND, best_paths

NOTES_A_SECOND = 6  # of the hum, at most
# The usual value and the spread of: the key, the size of sung intervals against written ones, and the key's drift.
USUAL, SPREAD = np.array([0, 0.9, 0]), np.array([10, 0.12, 0.8])
TEMPO_SPREAD = 0.4  # of the log of a hum's tempo over the melody's


class Lines(NamedTuple):
    """The notes of many melodies, line after line."""

    steps: np.ndarray  # of `indexed.STEP`
    bounds: np.ndarray  # (lines + 1,) the first note of each

    @classmethod
    def of(cls, steps: np.ndarray) -> "Lines":
        return cls(steps, np.append(0, np.flatnonzero(steps["last"]) + 1))

    def take(self, field: str, notes: np.ndarray) -> np.ndarray:
        """Of all but each row's last note, which only marks an end."""
        return self.steps[field][notes[:, :-1].clip(max=len(self.steps) - 1)].astype(np.float32)

    def seconds(self, notes: np.ndarray) -> np.ndarray:
        """From each row's first note. A row repeats a note where it would leave its line."""
        return np.pad(self.take("slot", notes) * (np.diff(notes) > 0), ((0, 0), (1, 0))).cumsum(1)


class Guesses(NamedTuple):
    note: np.ndarray
    frame: np.ndarray  # at which that note begins
    pace: np.ndarray  # frames for a second of the melody


class Alignments(NamedTuple):
    scores: np.ndarray
    notes: np.ndarray  # (alignments, notes + 1)
    starts: np.ndarray  # each of those notes' first frame, or -1; the last that has one only marks the end


def _singer(hum: Hum, written: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """(alignments, 3): the values of `USUAL` that explain each note's sung pitch best, by weighted least squares."""
    first, last = starts[:, :-1], np.where(starts[:, :-1] < 0, -1, np.maximum(starts[:, 1:], starts[:, :-1]))
    weight, moment = (np.append(0, values.cumsum()) for values in (hum.weight, hum.weight * hum.pitch))
    heard = weight[last] - weight[first]
    sung = (moment[last] - moment[first]) / (heard + 1e-9) - hum.pitch.mean()
    terms = np.stack([np.ones_like(sung), written, (first + last) / 2 / len(hum.pitch) - 0.5], 2)
    fitted, trust = np.tile(USUAL, (len(sung), 1)), heard / (0.3 * heard + 0.8)
    for _ in range(2):  # so that a wrong note counts little
        weights = trust / (1 + ((sung - np.einsum("ant,at->an", terms, fitted)) / 1.5) ** 2)
        weighted = (terms * weights[:, :, None]).transpose(0, 2, 1)
        sums = weighted @ sung[:, :, None] + (USUAL / SPREAD**2)[:, None]
        fitted = np.linalg.solve(weighted @ terms + np.diag(SPREAD**-2), sums)[:, :, 0]
    return fitted


def _along(lines: Lines, found: Alignments, earlier: Guesses) -> Guesses:
    """The middle note of each path, and the pace between its second note and its last."""
    rows, on_path = np.arange(len(found.notes)), found.starts >= 0
    first = on_path.argmax(1) + 1
    last = first + on_path.sum(1) - 3
    middle, is_long = (first + last) // 2, last > first + 1
    first, last = np.where(is_long, first, 0), np.where(is_long, last, 0)
    frames, seconds = (each[rows, last] - each[rows, first] for each in (found.starts, lines.seconds(found.notes)))
    pace = np.maximum(frames, 1) / np.maximum(seconds, FRAME)
    own = found.notes[rows, middle], found.starts[rows, middle], pace
    return Guesses(*(np.where(is_long, new, old) for new, old in zip(own, earlier, strict=True)))


def _align(hum: Hum, table: Table, lines: Lines, guesses: Guesses, earlier: Alignments | None) -> Alignments:
    frames, around = len(hum.pitch), round(NOTES_A_SECOND * hum.seconds)
    line = np.searchsorted(lines.bounds, guesses.note, "right")[:, None]
    notes = (guesses.note[:, None] + np.arange(-around, around + 1)).clip(lines.bounds[line - 1], lines.bounds[line])
    seconds = lines.seconds(notes)
    seconds = seconds - seconds[:, around, None]
    edges = guesses.frame.astype(np.float32)[:, None] + seconds * guesses.pace.astype(np.float32)[:, None]
    usable = (np.diff(notes) > 0) & (edges[:, 1:] > -BAND / 3) & (edges[:, :-1] < frames + BAND / 3)
    spans = usable.argmax(1)[:, None] + usable.sum(1)[:, None] * np.arange(2)

    pitch, heard = lines.take("pitch", notes), np.diff(edges.clip(0, frames)) + np.float32(1e-6)
    middle = np.average(pitch, 1, heard, keepdims=True)
    singer = USUAL[None]
    if earlier:
        singer = _singer(hum, lines.take("pitch", earlier.notes) - middle, earlier.starts)
    key, size, drift = singer.T[:, :, None].astype(np.float32)
    expected = key + size * (pitch - middle) + drift * ((edges[:, 1:] + edges[:, :-1]) / (2 * frames) - 0.5)
    rows = np.rint((expected + np.float32(hum.pitch.mean() - table.lowest)) / BIN).clip(0, len(table.scores) - 1)
    scores, starts = best_paths(table.scores, length_scores(), rows.astype(np.int16), edges, spans)
    return Alignments(
        scores - (((singer - USUAL) / SPREAD) ** 2).sum(1) / 2 + tempo_scores(guesses.pace), notes, starts
    )


def tempo_scores(pace: np.ndarray) -> np.ndarray:
    return -2.5 * np.log1p((np.log(pace * FRAME) / TEMPO_SPREAD) ** 2 / 4)


def align(hum: Hum, lines: Lines, guesses: Guesses, favour: np.ndarray, again: tuple[int, ...]) -> Alignments:
    """One for each guess. Its `favour` is added to its score, only to choose which are aligned `again`."""
    table = table_of(hum)
    best = _align(hum, table, lines, guesses, None)
    for count in again:
        rows = np.argsort(-best.scores - favour)[:count]
        earlier = Alignments(*(each[rows] for each in best))
        anew = _align(hum, table, lines, _along(lines, earlier, Guesses(*(each[rows] for each in guesses))), earlier)
        better = anew.scores > earlier.scores
        for old, new in zip(best, anew, strict=True):
            old[rows[better]] = new[better]
    return best
