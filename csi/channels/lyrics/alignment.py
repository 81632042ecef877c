"""Which lines two tracks share, and when they are sung."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from csi.channels.alignment import Alignment, Times
from csi.channels.lyrics.scores import Words
from csi.channels.lyrics.words import Line

FEWEST = 3  # seeds in two lines that are shown as shared


def _line_at(words: Words, places: np.ndarray) -> np.ndarray:
    return np.searchsorted(np.cumsum([len(letters) for _, letters in words.sung]), places, side="right")


@dataclass
class WordAlignment(Alignment):
    query: Words
    track: Words

    def lines(self) -> list[tuple[Line, Line]]:
        """Each line of the query is given once, with the line that has most of it."""
        from csi.channels.lyrics.chains import SEED, best_chain

        middles = best_chain(self.query.seeds, self.track.seeds) + SEED // 2
        own, other = _line_at(self.query, middles[:, 0]), _line_at(self.track, middles[:, 1])
        shared = []
        for line in np.unique(own):
            seeds = np.bincount(other[own == line])
            if seeds.max() >= FEWEST:
                shared.append((self.query.sung[line][0], self.track.sung[seeds.argmax()][0]))
        return shared

    def passages(self) -> Iterator[Times]:
        """From the first shared line to the last, if both tracks' lines have times."""
        if lines := self.lines():
            (own_first, first), (own_last, last) = lines[0], lines[-1]
            times = [each for each in (own_first.start, own_last.end, first.start, last.end) if each is not None]
            if len(times) == 4:
                yield times[0], times[1], times[2], times[3]
