"""One solo against others. Its melody is cut into pieces of a hum's length, and each is searched for as a hum is.

Importing this loads numba.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from csi.channels.melody.hums import FRAME, SHORTEST, Hum
from csi.channels.melody.melodies import lines_of
from csi.channels.melody.plain_tunes import plainness
from csi.channels.melody.search import Effort, MelodyIndex, Placing

PIECE = 8  # seconds
MOST = 32  # pieces, which are spread evenly over a longer solo
PAUSE = 3  # seconds without a note; no piece spans one
WEIGHT, ONSET = 0.7, 0.5  # of a note's frames and of its beginning: about what a sung note has
RUN = 4  # pieces in a row on which two solos are judged
MISSED = -8.0  # the least that a piece counts, since a singer may lose the tune for a while
EFFORT = Effort(500, 1_500, (300, 100))  # a solo has few windows, and one part


class Searched(NamedTuple):
    """One solo's pieces against another solo."""

    statistic: float
    placed: list[tuple[Hum, Placing]]  # in the first one's order


def _as_hum(notes: np.ndarray) -> Hum:
    start = float(notes["onset"][0])
    times = start + FRAME * (np.arange(round((notes["offset"][-1] - start) / FRAME)) + 0.5)
    note = np.searchsorted(notes["onset"], times) - 1
    is_heard, begins = times < notes["offset"][note], np.diff(note, prepend=-1) > 0
    return Hum(start, notes["pitch"][note].astype(float), WEIGHT * is_heard, ONSET * begins)


def _cut(whole: Hum) -> Iterator[Hum]:
    edges = np.linspace(0, len(whole.pitch), 1 + max(1, round(whole.seconds / PIECE))).astype(int).tolist()
    for first, stop in pairwise(edges):
        yield Hum(whole.start + first * FRAME, *(values[first:stop] for values in whole[1:]))


def pieces_of(melodies: np.ndarray) -> list[Hum]:
    """Those that hold a tune, in the order of their notes."""
    pieces = []
    for place in lines_of(melodies):
        line = melodies[place]
        for notes in np.split(line, np.flatnonzero(line["onset"][1:] - line["offset"][:-1] > PAUSE) + 1):
            pieces += [piece for piece in _cut(_as_hum(notes)) if piece.seconds >= SHORTEST and piece.has_tune]
    return [pieces[number] for number in np.linspace(0, len(pieces) - 1, min(MOST, len(pieces))).round().astype(int)]


def place(melodies: np.ndarray, index: MelodyIndex, encoder: str, without: Collection[int] = ()) -> dict[int, Searched]:
    """Each track with which any piece was aligned. A piece's statistics are lowered by its plainness."""
    pieces, placed = pieces_of(melodies), defaultdict(list)
    statistics: dict[int, np.ndarray] = defaultdict(lambda: np.full(len(pieces), MISSED))
    for number, piece in enumerate(pieces):
        plain = plainness(piece, encoder)
        for placing in index.search(piece, without):
            placed[placing.id].append((piece, placing._replace(statistic=placing.statistic - plain)))
            statistics[placing.id][number] = placing.statistic - plain
    return {each: Searched(statistic_of(statistics[each], index.seconds(each)), placed[each]) for each in placed}


def statistic_of(statistics: np.ndarray, seconds: float) -> float:
    """From those of the pieces with a track of so many seconds.

    Unrelated tunes share a phrase now and then, so a whole run of pieces counts, as far as both solos last. Its sum is
    scaled to the spread of one piece, and pays for the number of runs that it was the best of.
    """
    run = max(1, min(RUN, len(statistics), int(seconds // PIECE)))
    sums = np.convolve(statistics.clip(MISSED), np.ones(run), "valid")
    return float(sums.max() / np.sqrt(run) - np.log(len(sums)))
