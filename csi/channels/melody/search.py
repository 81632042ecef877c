"""A hum against many tracks' melodies: FAISS finds windows like the hum's, and an alignment ranks their tracks."""

from collections.abc import Collection, Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from csi.channels.candidates import AT_ONCE, Codes, neighbours
from csi.channels.melody.alignment import Guesses, Lines, align, tempo_scores
from csi.channels.melody.hums import FRAME, Hum, hum_windows
from csi.channels.melody.indexed import ARRAYS, Melodies
from csi.models.contour import Encoder

EXACT = 50  # of the windows that are found for each of the hum's, so many are surely the nearest
SAMPLE = 1 << 16  # windows that show how far those lie
SHORT = 0.2  # of the mean track's windows
FEW = 10  # windows that are added to a track's count, since even a short tune can be matched in many ways


class Effort(NamedTuple):
    """How hard an index is searched."""

    neighbours: int = 1_500  # windows for each of the hum's
    guesses: int = 10_000  # that are aligned
    again: tuple[int, int] = 600, 200  # of those, that are aligned a second and a third time


THOROUGH = Effort()


class Placing(NamedTuple):
    """A hum's alignment with one track."""

    id: int
    statistic: float  # nats by which the track explains the hum better than any tune would
    first: int  # of the track's notes
    starts: np.ndarray  # the frame at which that note and each next one begins, and then the last one's end


class MelodyIndex:
    """The melodies of some tracks, in memory. Their order should be random, since the first ones serve as a sample."""

    def __init__(self, tracks: Iterable[tuple[int, Melodies]], encoder: Encoder, effort: Effort = THOROUGH) -> None:
        self._effort = effort
        self.encoder, buffers, sizes = encoder, [bytearray(), bytearray(), bytearray()], {}
        for number, track in tracks:
            sizes[number] = len(track.steps), len(track.windows)
            for buffer, array in zip(buffers, (track.steps, track.windows, track.codes), strict=True):
                buffer += array.tobytes()  # joining arrays would need twice the memory
        steps, self._windows, self._codes = map(np.frombuffer, buffers, ARRAYS[1:])
        self.ids, self._lines = np.array(list(sizes), int), Lines.of(steps)
        self._places = {number: place for place, number in enumerate(sizes)}
        self._first_note, self._first_window = np.array([(0, 0), *sizes.values()]).cumsum(0).T
        # A hum may lie anywhere in a track, so each place of a long one is less likely.
        counts = np.diff(self._first_window)
        self._priors = -np.log(counts + FEW)
        self._short = np.flatnonzero(np.repeat(counts * len(counts) < SHORT * counts.sum(), counts))

    def seconds(self, number: int) -> float:
        """Of a track's notes."""
        first, stop = self._first_note[self._places[number] :][:2]
        return float(self._lines.steps["slot"][first:stop].sum(dtype=float))

    def _neighbours(self, codes: np.ndarray) -> list[tuple[int, np.ndarray]]:
        """Lists of windows, nearest first, each with the number of the code that it is for.

        The many windows of long tracks would crowd out a short track's, so those are also searched alone.
        """
        edges = [0, *range(SAMPLE, len(self._codes), AT_ONCE), len(self._codes)]
        blocks = (Codes(np.arange(a, b, dtype=np.int32), self._codes[a:b]) for a, b in pairwise(edges))
        found = [*enumerate(neighbours(codes, blocks, EXACT, self._effort.neighbours / len(self._codes)))]
        if len(self._short):
            found += enumerate(neighbours(codes, iter([Codes(self._short, self._codes[self._short])]), EXACT, 0))
        return [(number, near.owners) for number, near in found]

    def _guesses(self, hum: Hum, without: Collection[int]) -> tuple[np.ndarray, Guesses]:
        """The likeliest, each with the place of its track in `ids`."""
        own = hum_windows(hum)
        numbers, lists = zip(*self._neighbours(self.encoder.codes(own.shapes)), strict=True)
        found, ranks = np.concatenate(lists), np.concatenate([np.arange(len(each)) for each in lists])
        asking = np.repeat(numbers, list(map(len, lists)))
        starts, lengths = own.starts[asking], own.lengths[asking]
        tracks, windows = np.searchsorted(self._first_window, found, "right") - 1, self._windows[found]
        pace = lengths / windows["length"] / FRAME
        promise = 0.8 * self._priors[tracks] + 0.4 * tempo_scores(pace) - np.log(ranks + 3)
        best = np.argsort(-promise)
        best = best[~np.isin(self.ids[tracks[best]], list(without))][: self._effort.guesses]
        guesses = Guesses(self._first_note[tracks] + windows["note"], starts / FRAME + windows["before"] * pace, pace)
        return tracks[best], Guesses(*(each[best] for each in guesses))

    def search(self, hum: Hum, without: Collection[int] = ()) -> list[Placing]:
        """Every track that holds a guess, best first, as if the library lacked those `without`."""
        tracks, guesses = self._guesses(hum, without)
        scores, notes, starts = align(hum, self._lines, guesses, self._priors[tracks], self._effort.again)
        statistics, found = scores + self._priors[tracks], []
        order = np.argsort(-statistics, kind="stable")
        order = order[(starts[order] >= 0).sum(1) > 1]  # a path may match no note at all
        for row in order[np.sort(np.unique(tracks[order], return_index=True)[1])].tolist():
            on_path = starts[row] >= 0
            first = notes[row, on_path.argmax()] - self._first_note[tracks[row]]
            found.append(Placing(int(self.ids[tracks[row]]), statistics[row], int(first), starts[row, on_path]))
        return found
