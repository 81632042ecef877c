"""One recording against others: the score, the verdict, and what was found. `compare` and a library both ask here."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from csi.channels.alignment import ANCHORS, Span, Times, key_and_tempo, passages
from csi.channels.copies.same_recording import Copy, CopyFinder, Playing, playings_of
from csi.channels.embedded import Kept
from csi.channels.frames.aligned import align, spectrum_of, stretch
from csi.channels.frames.vectors import in_every_key
from csi.channels.recordings import hear_or_silence
from csi.channels.segments.scores import Stack, cosines, length, relative, segment_scores
from csi.channels.segments.vectors import Grid, frame_grid, grid
from csi.channels.verdicts import Scored, chances, score_of, tail_chances
from csi.corpus.tracks import Track
from csi.errors import CsiError

if TYPE_CHECKING:
    from csi.models.model import Model

Relation = Literal["same-recording", "version"]

MOST_PASSAGES = 20
PROBES = 2  # places in the query at which a copy is looked for
NEARLY_FRAMES = 0.4  # as `alignment.NEARLY`; single frames match less evenly than segments
LEAST_FRAMES = 5  # in any passage but the best
LONG = 480  # seconds; a longer recording is likely to hold several songs
# A MIDI file is heard more cleanly than any recording, so unrelated ones match better. With so much less evidence,
# rendered Lakh works and MIDI queries got about the stated rate of false matches among 2,000 MIDI files.
HANDICAP = 3.0
SOLOS = 0.2  # a calibration with this share of solo tracks knows them

log = logging.getLogger(__name__)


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


class Picture(NamedTuple):
    """How well each moment of one recording matches each of another's."""

    cells: np.ndarray  # (the first's segments or frames, the second's)
    grid: Grid
    starts: tuple[float, float]  # seconds; a very long recording is shown in part


class Query:
    """A recording to hold against others. With its stored `cqt`, copies at another speed are found too."""

    def __init__(self, model: "Model", kept: Kept, cqt: np.ndarray | None = None) -> None:
        self.model, self.kept, self.embedded, self.cqt = model, kept, kept.embedded, cqt

    @property
    def aligns(self) -> bool:
        return len(self.embedded.frames) > 0

    def evidence(self, tracks: Sequence[Kept]) -> tuple[np.ndarray, np.ndarray]:
        """And the keys."""
        assert self.model.aligned_calibration
        evidence, keys = align(self.embedded, [track.embedded for track in tracks], self.model.aligned_calibration)
        return evidence - HANDICAP * np.array([self.kept.is_score or track.is_score for track in tracks]), keys

    def judged(self, evidence: np.ndarray, keys: np.ndarray) -> list[Scored]:
        assert self.model.aligned_calibration
        found = tail_chances(self.model.aligned_calibration, evidence).tolist()
        return [Scored(score_of(chance), chance, key) for chance, key in zip(found, keys.tolist(), strict=True)]

    @cached_property
    def _finder(self) -> CopyFinder | None:
        if self.kept.is_score:
            return None
        if self.cqt is not None:
            return CopyFinder(playings_of(self.cqt), self.kept.seconds)
        return self.kept.fingerprint and CopyFinder([Playing(1, 0, self.kept.fingerprint.bits)], self.kept.seconds)

    def copy_in(self, track: Kept) -> Copy | None:
        if not (track.fingerprint and self._finder):
            return None
        moments = [sum(span) / 2 for span, _ in self._anchors(track, PROBES, apart=True)]
        return self._finder.find(track.fingerprint.bits, track.seconds, moments)

    def with_copy(self, scored: Scored, copy: Copy | None) -> Scored:
        """The same recording is a match in a library of any size."""
        if not copy:
            return scored
        chance = None if scored.chance is None else 0.0
        return scored._replace(score=1.0 if self.aligns else scored.score, chance=chance, copy=copy)

    def _anchors(self, track: Kept, count: int, apart: bool = False) -> list[tuple[Span, Span]]:
        """The query's segments that match best, each with its match in the track."""
        cells, size = cosines(self.embedded.vectors, track.embedded.vectors), grid(self.model)
        rows = np.argsort(-cells.max(1)).tolist()
        if apart:  # at most one of every three neighbours
            rows = [rows[place] for place in sorted(np.unique(np.array(rows) // 3, return_index=True)[1])]
        pairs = ((row, int(cells[row].argmax())) for row in rows[:count])
        return [(size.span(a, a, self.kept.seconds), size.span(b, b, track.seconds)) for a, b in pairs]

    def picture(self, scored: Scored, track: Kept) -> Picture:
        if scored.key is None:
            return Picture(cosines(self.embedded.vectors, track.embedded.vectors), grid(self.model), (0, 0))
        own_first, own = stretch(self.embedded, track.embedded)
        first, other = stretch(track.embedded, own)
        size = frame_grid(self.model)
        starts = own_first * size.hop * size.frame_seconds, first * size.hop * size.frame_seconds
        return Picture(in_every_key(spectrum_of(own), spectrum_of(other))[scored.key], size, starts)

    def passages(self, scored: Scored, track: Kept) -> Iterator[Times]:
        """Best first, in seconds from each recording's beginning."""
        if scored.copy:
            yield scored.copy.times
            return
        cells, size, (own_start, start) = self.picture(scored, track)
        found = passages(cells) if scored.key is None else passages(cells, NEARLY_FRAMES)
        for number, (rows, columns) in enumerate(islice(found, MOST_PASSAGES)):
            if scored.key is None or not number or len(rows) >= LEAST_FRAMES:
                own = size.span(rows[0], rows[-1], self.kept.seconds - own_start)
                other = size.span(columns[0], columns[-1], track.seconds - start)
                yield own_start + own[0], own_start + own[1], start + other[0], start + other[1]

    def relation(self, scored: Scored, track: Kept, match: bool | None) -> Relation | None:
        """Without a fingerprint, a copy cannot be told from a version."""
        if scored.copy:
            return "same-recording"
        return "version" if match and track.fingerprint else None

    def differences(self, scored: Scored, track: Kept) -> tuple[int | None, float | None]:
        """The track's semitones above the query, and its speed over the query's."""
        if scored.copy:
            return scored.copy.semitones, round(scored.copy.tempo_ratio, 2)
        if not (self.kept.fingerprint and track.fingerprint):
            return None, None
        chromas = self.kept.fingerprint.chroma, track.fingerprint.chroma
        semitones, ratio = key_and_tempo(*chromas, self._anchors(track, ANCHORS), scored.key)
        return semitones, round(ratio, 2)


class Versions(NamedTuple):
    """Two recordings as a model heard them."""

    query: Query  # what was heard in the first
    kept: Kept  # and in the second
    scored: Scored  # which says how the two align
    unusual: bool = False  # the first resembles most tracks of the library


def is_strange(model: "Model", recording: Kept) -> bool:
    """Whether it is one voice or instrument alone, and the model was calibrated on other music."""
    calibration = model.aligned_calibration
    return bool(calibration and calibration.solos < SOLOS and recording.fingerprint and recording.fingerprint.solo)


def warn_of_solo(name: str, *others: str) -> None:
    log.warning(
        "%s sounds like one voice or instrument alone, unlike the music that the verdicts were calibrated on. "
        "False matches may be far more common than the stated rate: listen before you rely on one.",
        f"{name}, like {len(others):,} more," if others else name,
    )


def _by_segments(query: Query, track: Kept) -> Scored:
    """The shorter one asks, so the order of the two changes no score."""
    both = query.embedded.vectors, track.embedded.vectors
    shorter, longer = sorted(both, key=lambda rows: (length(rows), rows.sum()))
    other, calibration = Stack.of([longer]), query.model.calibration
    scores = segment_scores(shorter, other)
    chance = float(chances(calibration, scores, length(shorter), other.lengths)[0]) if calibration else None
    return Scored(float(relative(scores, shorter)[0]), chance)


def score_pair(query: Query, track: Kept) -> Scored:
    if not (query.embedded.vectors.any() and track.embedded.vectors.any()):
        return Scored(0.0, 1.0)
    scored = query.judged(*query.evidence([track]))[0] if query.aligns else _by_segments(query, track)
    return query.with_copy(scored, query.copy_in(track))


def compared(query: Query, track: Kept, scored: Scored, rate: float) -> Comparison:
    score, match = round(scored.score, 4), scored.match(rate)
    if match is False:
        return Comparison(score, match)
    names = "a_start", "a_end", "b_start", "b_end"
    where = [
        dict(zip(names, np.round(times, 1).tolist(), strict=True)) for times in sorted(query.passages(scored, track))
    ]
    return Comparison(
        score, match, *query.differences(scored, track), tuple(where), query.relation(scored, track, match)
    )


def compare_tracks(model: "Model", *tracks: Track, rate: float) -> tuple[Versions, Comparison]:
    """Of two files, with the warnings that are due."""
    both = []
    for heard in list(hear_or_silence(model, tracks, model.search_matching)):
        if isinstance(heard, CsiError):
            raise heard
        both.append(heard)
    query, other = Query(model, both[0].kept(), both[0].cqt), both[1].kept()
    scored = score_pair(query, other)
    result = compared(query, other, scored, rate)
    if result.match is None:
        log.warning("No verdict: %s has no calibration. `csi calibrate` gives it one.", model.name)
    if solos := [track for track, kept in zip(tracks, (query.kept, other), strict=True) if is_strange(model, kept)]:
        warn_of_solo(solos[0].track)
    return Versions(query, other, scored), result
