"""From two tracks' words to the chance that unrelated songs share as much.

Unrelated songs share idioms, and now and then a whole line. So up to a line's length, the tail of their scores falls
only as a power, far more slowly than that of random text. Each further line has to be shared anew, so from there the
tail goes on at a constant rate. The chance grows with the product of the two lengths.
"""

import math
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from csi.channels.lyrics.words import Line, Transcript, words_of

if TYPE_CHECKING:
    from csi.channels.lyrics.chains import Seeds

USUAL, POWER = 14.0, 6.0  # two unrelated texts of 1,000 letters are expected to have one chain of the usual score
LINE = 40  # letters
LEAST = -200  # of the log of the tail, so that a chance is never 0
SHORTEST = 300  # letters; a shorter text is taken to be so long, since stock phrases need no room
FEWEST = 8  # different words, in a track that has any


class Words:
    """A transcript as it is compared. The `stamp` is of the files that it came from."""

    def __init__(self, transcript: Transcript, stamp: str = "") -> None:
        self.transcript, self.stamp = transcript, stamp

    @cached_property
    def sung(self) -> list[tuple[Line, str]]:
        """The lines that are evidence, each with its letters."""
        lines = [(line, words_of(line.text)) for line in self.transcript.lines if line.sung]
        enough = len({word for _, words in lines for word in words}) >= FEWEST
        return [(line, "".join(words)) for line, words in lines if enough]

    @cached_property
    def seeds(self) -> "Seeds":
        from csi.channels.lyrics.chains import seeds_of

        return seeds_of("".join(letters for _, letters in self.sung))

    @cached_property
    def length(self) -> int:
        """In letters, without its repeats."""
        return len(np.unique(self.seeds.keys))


def words_chance(one: Words, other: Words) -> float:
    """1 if either has no words. The order of the two makes no difference."""
    from csi.channels.lyrics.chains import chain_score

    if not (one.sung and other.sung and (score := chain_score(one.seeds, other.seeds))):
        return 1.0
    room = max(SHORTEST, one.length) * max(SHORTEST, other.length) / 1_000**2
    log_tail = POWER * (math.log(USUAL / min(score, LINE)) - max(0, score / LINE - 1))
    return -math.expm1(-room * math.exp(max(log_tail, LEAST)))
