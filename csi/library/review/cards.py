"""One pair as the page shows it: its words, its picture, and two clips for each passage that can be heard."""

import base64
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from csi.channels.alignment import Drawing
from csi.channels.channel import Descriptors
from csi.channels.query import LONG
from csi.channels.segments.alignment import has_music
from csi.corpus.tracks import Track
from csi.errors import UnusableAudio
from csi.library.pairs import Pair, Side
from csi.library.review import figures
from csi.library.review.clips import Quality, as_mp3, clip
from csi.library.review.musical import Excerpt, best_excerpts
from csi.library.review.rows import Rows
from csi.library.review.timing import middles
from csi.library.review.words import between, clock, counted, differences_in_words, score_in_words, shortfall_in_words
from csi.storage.tables import printable

TAGS = {"artist": "{}", "album": "{}", "composer": "Composer: {}", "isrc": "ISRC: {}"}
EVIDENCE = {"words": "That rests on the words alone.", "music+words": "Both the music and the words agree."}
SHORTEST = 0.5  # seconds of a clip


class Style(NamedTuple):
    """What a view asks of its cards."""

    roles: tuple[str, str] = "A", "B"  # of the two recordings
    every_passage: bool = False  # can be heard, and not only the best

    def subject(self, side: int) -> str:
        role = self.roles[side]
        return role if len(role) == 1 else f"The {role.lower()}"


class Verdict(NamedTuple):
    words: str
    tone: str  # yes, doubt or no


class Sound(NamedTuple):
    clip: str = ""  # an MP3, in base 64
    problem: str = ""  # why there is none


class Passage(NamedTuple):
    sounds: list[Sound]  # of each recording
    timing: dict[str, Any]  # for `listening.js`
    times: tuple[str, ...] = ()  # of the whole passage, in each recording
    line: str = ""  # in the picture
    box: str = ""  # what the clips hold
    middle: tuple[float, ...] = ()


@dataclass(frozen=True)
class Card:
    pair: Pair
    finding: Verdict  # unless a decision stands on this very pair
    facts: list[str]
    cautions: list[str]
    sides: list[dict[str, Any]]
    figure: dict[str, Any] | None
    passages: list[Passage]  # in order of time
    lines: list[list[tuple[str, str]]]  # of words that the two share: each side's time and text
    data: dict[str, Any]  # for the script


def _finding(pair: Pair) -> Verdict:
    if pair.decided and not pair.stored:
        is_same = pair.decided == "same"
        return Verdict(f"By other decisions: {'same song' if is_same else 'different'}", "yes" if is_same else "no")
    if pair.grouped is False:
        return Verdict("Near miss", "doubt")
    if pair.relation == "same-recording":
        return Verdict("Same recording", "yes")
    if pair.match is None:
        return Verdict("No verdict", "doubt")
    if pair.match or pair.grouped:
        return Verdict("Version of the song" if pair.relation else "Same song", "yes")
    return Verdict("No match", "no")


def lacks_music(track: Descriptors) -> bool:
    """It is silent, or holds only talk or noise. A hum and its tunes are not asked, since they have no segments."""
    return not track.channels or ("segments" in track.channels and not has_music(track))


def credits_of(track: Track, tags: Mapping[str, str]) -> list[str]:
    assert track.path
    from_path = track.work in ("", track.track, track.path.parent.name) or track.path.name in track.work
    from_tags = bool(tags.get("title")) and tags["title"] in track.work
    credits = [form.format(tags[tag]) for tag, form in TAGS.items() if tags.get(tag)]
    return credits if from_path or from_tags else [*credits, f"Work: {printable(track.work)}"]


def encoded(data: bytes) -> str:
    return base64.b64encode(data).decode()


def sound_from(make: Callable[[], bytes]) -> Sound:
    try:
        return Sound(encoded(make()))
    except (FileNotFoundError, NotADirectoryError):
        return Sound(problem="the file is gone.")
    except (OSError, UnusableAudio) as reason:
        return Sound(problem=f"the file cannot be used ({getattr(reason, 'strerror', None) or reason}).")


def _offsets(pair: Pair) -> np.ndarray:
    """Where in its file each side begins."""
    return np.array([side.track.start or 0 for side in (pair.a, pair.b)])


def _shared_lines(pair: Pair) -> list[list[tuple[str, str]]]:
    """Words from a file's tags have no times."""
    return [
        [
            ("" if line.start is None else clock(line.start + offset), line.text)
            for line, offset in zip(both, _offsets(pair).tolist(), strict=True)
        ]
        for both in pair.found.match.lines()
    ]


class Cards:
    """Makes the cards of one page. With `by_chance`, a score stands for a chance."""

    def __init__(self, style: Style, quality: Quality, rows: Rows, by_chance: bool, rate: float) -> None:
        self.style, self.quality, self.rows, self.by_chance, self.rate = style, quality, rows, by_chance, rate

    def of(self, pair: Pair) -> Card:
        drawing = pair.found.match.alignment.drawing(self.quality.sample_rate)
        figure, passages, first, count = self._of_drawing(pair, drawing) if drawing else self._of_picture(pair)
        described = pair.found.query.own, pair.found.track
        sides = [self._side(*each) for each in zip((pair.a, pair.b), passages[first].sounds, described, strict=True)]
        finding = _finding(pair)
        data = self.rows.data(pair) | {
            "title": sides[1]["title"],
            "finding": finding._asdict(),
            "implied": bool(pair.decided and not pair.stored),
            "passages": [each.timing for each in passages],
            "passage": first,
        }
        facts = self._facts(pair, count) + ([drawing.words] if drawing and drawing.words else [])
        return Card(pair, finding, facts, self._cautions(pair), sides, figure, passages, _shared_lines(pair), data)

    def _facts(self, pair: Pair, passages: int) -> list[str]:
        match = pair.found.match
        if pair.relation == "same-recording":
            facts = [f"Score {pair.score:.2f}: the sound itself agrees."]
        elif self.by_chance:
            facts = [f"Score {pair.score:.2f}: {score_in_words(pair.score)}."]
        else:
            facts = [f"Score {pair.score:.2f}."]
        if self.by_chance and pair.match is False:
            facts += shortfall_in_words(pair.score, self.rate, pair.among)
        if match.evidence in EVIDENCE:
            facts.append(EVIDENCE[match.evidence])
        if pair.same is not False:
            semitones, tempo_ratio = match.alignment.differences()
            if semitones is not None and tempo_ratio is not None:
                facts.append(f"{self.style.subject(1)} is {differences_in_words(semitones, tempo_ratio)}.")
            if passages > 1 and not self.style.every_passage:
                facts.append(f"They match in {counted(passages, 'passage')}, and this is one.")
        if pair.match and pair.grouped is False:
            facts.append("These two match, but too few other tracks of their groups do, or a decision parts them.")
        return facts

    def _cautions(self, pair: Pair) -> list[str]:
        lengths = pair.found.query.own.seconds, pair.found.track.seconds
        return [
            f"{self.style.subject(side)} may hold several songs, and a decision here is about all of it. "
            "To decide passage by passage, use the page of csi setlist."
            for side in (0, 1)
            if lengths[1 - side] and lengths[side] >= max(LONG, 1.5 * lengths[1 - side])
        ]

    def _side(self, side: Side, sound: Sound, described: Descriptors) -> dict[str, Any]:
        return {
            "title": self.rows.title(side.track, side.tags),
            "file": self.rows.file(side.track),
            "label": self.rows.label(side.track),
            "credits": credits_of(side.track, side.tags),
            "problem": sound.problem,
            "lacks_music": lacks_music(described),
        }

    def _sound(self, side: Side, start: float, end: float) -> Sound:
        if side.changed:
            return Sound(problem="the file has changed since it was indexed.")
        if end - start < SHORTEST:
            return Sound(problem="there is no music to hear.")
        assert side.track.path
        return sound_from(partial(clip, side.track.path, start, end, self.quality))

    def _heard(self, pair: Pair, route: np.ndarray, tones: np.ndarray | None = None) -> Passage:
        """The two clips that follow a route. `tones` are played in place of the second file."""
        starts, ends = (route[[0, -1]] + _offsets(pair)).tolist()
        first = self._sound(pair.a, starts[0], ends[0])
        if tones is None:
            second = self._sound(pair.b, starts[1], ends[1])
        else:
            second = Sound(encoded(as_mp3(tones, self.quality.sample_rate, self.quality)))
        timing = {"route": (route - route[0]).round(2).tolist(), "starts": np.round(starts, 2).tolist()}
        return Passage([first, second], timing)

    def _of_drawing(self, pair: Pair, drawing: Drawing) -> tuple[dict[str, Any], list[Passage], int, int]:
        passage = self._heard(pair, drawing.route, drawing.sound)
        passage.timing.update(drawing.figure["dot"])
        first, last = np.array(drawing.figure["seconds"]) + _offsets(pair)[0]
        across = figures.ticks(first, last, most=5)
        return drawing.figure | {"across": across}, [passage], 0, 1

    def _of_picture(self, pair: Pair) -> tuple[dict[str, Any] | None, list[Passage], int, int]:
        """The figure, the passages, which of them is heard first, and how many the pair has."""
        query, track, match = pair.found
        picture, offsets, lengths = match.picture(), _offsets(pair), (query.own.seconds, track.seconds)
        plot, routes = picture and figures.Plot(picture), list(match.alignment.routes())
        every = self.style.every_passage and pair.same is not False
        best = best_excerpts(routes, picture, lengths, self.quality.seconds)[: None if every else 1]
        in_time = sorted(best, key=lambda each: each.route.times if each.route else ())
        passages = []
        for route, heard in in_time or [Excerpt(None, middles(lengths, self.quality.seconds))]:
            passage = self._heard(pair, heard)
            if route:
                times = tuple(between(*each) for each in (route.points[[0, -1]] + offsets).T.tolist())
                passage = passage._replace(times=times)
            if plot:
                passage.timing.update(corner=plot.placed(heard[0]).tolist(), scale=plot.scale.round(5).tolist())
                passage = passage._replace(box=plot.box(heard))
            if plot and route:
                points = route.points.clip(plot.first, plot.last)
                middle = plot.placed((points[len(points) // 2] + points[(len(points) - 1) // 2]) / 2)
                passage = passage._replace(line=plot.points(points), middle=tuple(middle.tolist()))
            passages.append(passage)
        first = next((at for at, each in enumerate(in_time) if each is best[0]), 0)
        if not (picture and plot):
            return None, passages, first, len(routes)
        most = 6 if self.style.every_passage else 4
        axes = zip(plot.first + offsets, plot.last + offsets, strict=True)
        across, up = (figures.ticks(start, end, most) for start, end in axes)
        return {"png": encoded(figures.png(picture)), "across": across, "up": up}, passages, first, len(routes)
