"""Two files against each other, as `csi compare` tells it."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from csi.channels.channel import Descriptors, channels_for, first_facts
from csi.channels.fusion import NO_MATCH, Match, Relation
from csi.channels.lyrics.channel import lyrics_facts
from csi.channels.query import Query, read_queries
from csi.corpus.tracks import Track
from csi.errors import CsiError

if TYPE_CHECKING:
    from csi.models.model import Model

log = logging.getLogger(__name__)


class Compared(NamedTuple):
    """A pair, and what the channels say of it."""

    query: Query
    track: Descriptors
    match: Match


@dataclass(frozen=True)
class Comparison:
    """Unless the verdict is "no match", the rest says how the second differs from the first, and where they match."""

    score: float
    match: bool | None  # None: the model has no calibration
    semitones: int | None = None
    tempo_ratio: float | None = None
    passages: tuple[dict[str, float], ...] = ()
    relation: Relation | None = None

    def record(self) -> dict[str, Any]:
        return vars(self) | {"passages": list(self.passages)}


def comparison_of(match: Match, rate: float) -> Comparison:
    score, verdict = round(match.score, 4), match.verdict(rate)
    if verdict is False:
        return Comparison(score, verdict)
    names, passages = ("a_start", "a_end", "b_start", "b_end"), sorted(match.alignment.passages())
    where = tuple(dict(zip(names, np.round(times, 1).tolist(), strict=True)) for times in passages)
    return Comparison(score, verdict, *match.alignment.differences(), where, match.relation(verdict))


def compare_tracks(model: "Model", *tracks: Track, lyrics: bool | str | Path = False) -> Compared:
    """Of two files."""
    facts = {**first_facts(model), **lyrics_facts(lyrics, tracks)}
    channels, both = channels_for("recording", facts, lambda: model), []
    for query in list(read_queries(channels, tracks)):
        if isinstance(query, CsiError):
            raise query
        both.append(query)
    query, other = both
    match = query.matches({0: other.own}).get(0, NO_MATCH)
    if match.chance is None:
        log.warning("No verdict: %s has no calibration. `csi calibrate` gives it one.", model.name)
    return Compared(query, other.own, match)
