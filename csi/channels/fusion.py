"""From the evidence of the channels that a pair has to its chance, and to the verdict.

The channels of music hear the same sound, so the strongest of them counts. The words are independent of the music, so
the two are multiplied, by Fisher's method. That joined chance is made ten times stricter, and counts only where it
still beats the music's. So words can only help a pair, and they add at most a tenth to the rate of false matches.
"""

import math
from collections.abc import Iterable
from typing import Literal, NamedTuple

from csi.channels.alignment import Alignment, Picture
from csi.channels.lyrics.words import Line
from csi.errors import CsiError

Relation = Literal["same-recording", "version"]

ROOM = 0.1  # the words' false matches, as a share of the music's
TELLING = 0.01  # the chance from which the music is named as evidence beside the words


def score_of(chance: float) -> float:
    """0.37 for a chance of one in a hundred, 0.75 for one in a million, and 0.9 for one in ten billion."""
    return 1 - chance**0.1


def joined(music: float, words: float) -> float:
    """The chance of a pair that has these two."""
    product = music * words
    return min(music, product * (1 - math.log(product)) / ROOM) if product else 0.0


class Evidence(NamedTuple):
    """What one channel says of one pair."""

    chance: float | None  # that one unrelated track does as well; None without a calibration
    score: float  # from 0 to 1, which people see
    alignment: Alignment | None = None
    relation: Relation | None = "version"  # if they match; None if that cannot be told
    agreement: float = 0  # of the two sounds, if they are the same recording
    kind: Literal["music", "words"] = "music"

    @classmethod
    def of(cls, chance: float, alignment: Alignment | None = None) -> "Evidence":
        return cls(float(chance), score_of(float(chance)), alignment)


class Match:
    """What all channels say of one pair."""

    def __init__(self, evidence: Iterable[Evidence]) -> None:
        self.parts = list(evidence)
        music = [each for each in self.parts if each.kind == "music"] or [Evidence.of(1)]
        strongest_first = sorted(music, key=lambda each: (-each.agreement, each.chance or 0))
        strongest = strongest_first[0]
        self.chance = None if any(each.chance is None for each in strongest_first) else strongest.chance
        self.score = max(each.score for each in strongest_first)
        self.agreement, self._relation = strongest.agreement, strongest.relation
        self._alignments = [each.alignment for each in strongest_first if each.alignment]
        self.evidence = "music"  # or words, or music+words: what made its chance
        for words in (each for each in self.parts if each.kind == "words"):
            self._join(words)

    def _join(self, words: Evidence) -> None:
        """Without a calibration, the music has no chance, and the words can only raise the score."""
        music = 1.0 if self.chance is None else self.chance
        if (chance := joined(music, words.chance or 0)) < music:
            self.chance = None if self.chance is None else chance
            self.score = max(self.score, score_of(chance))
            self.evidence = "music+words" if music <= TELLING else "words"
            if words.alignment:
                self._alignments.insert(len(self._alignments) if music <= TELLING else 0, words.alignment)

    def verdict(self, rate: float, tracks: int = 1) -> bool | None:
        """The one verdict: among so many unrelated tracks, one would do as well less often than `rate`."""
        return None if self.chance is None else self.chance * tracks <= rate

    @property
    def is_copy(self) -> bool:
        return self._relation == "same-recording"

    def relation(self, verdict: bool | None) -> Relation | None:
        """A copy needs no calibration to be known, but a person may have decided otherwise."""
        return self._relation if verdict or (verdict is None and self.is_copy) else None

    @property
    def alignment(self) -> Alignment:
        return self._alignments[0] if self._alignments else Alignment()

    def picture(self) -> Picture | None:
        return next((picture for each in self._alignments if (picture := each.picture())), None)

    def lines(self) -> list[tuple[Line, Line]]:
        """Where the words have helped: the query's lines that the track shares, each with the track's."""
        return [pair for each in self._alignments for pair in each.lines()]


NO_MATCH = Match([Evidence.of(1)])  # for a pair on which no channel has evidence


def check_rate(rate: float) -> None:
    if not 0 < rate < 1:
        raise CsiError(f"rate must lie between 0 and 1, such as 0.01 for one in a hundred, not {rate}.")
