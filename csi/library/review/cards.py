"""One pair as the page shows it: its words, its picture and its two clips."""

import base64
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from csi.channels.alignment import Drawing, Picture, Route
from csi.channels.query import LONG
from csi.errors import UnusableAudio
from csi.library.pairs import Pair, Side
from csi.library.review import pictures
from csi.library.review.clips import Quality, as_mp3, clip
from csi.library.review.rows import Rows
from csi.library.review.timing import excerpt, middles
from csi.storage.tables import printable

TAGS = {"composer": "Composer", "isrc": "ISRC"}  # besides those that are always in view
SHORTEST = 0.5  # seconds of a clip


class Verdict(NamedTuple):
    words: str
    tone: str = ""  # yes, doubt or none


class Shown(NamedTuple):
    figure: dict[str, Any] | None
    heard: np.ndarray  # the route that the two clips follow
    tones: bytes | None = None  # B's clip, where it is not taken from B's file


def _verdict(pair: Pair) -> Verdict:
    if pair.decided:
        source = "A person decided" if pair.stored else "By people's decisions on other pairs"
        return (
            Verdict(f"{source}: the same song", "yes")
            if pair.decided == "same"
            else Verdict(f"{source}: different songs")
        )
    if pair.grouped is not None:
        return Verdict("Grouped as one song", "yes") if pair.grouped else Verdict("A near miss, kept apart", "doubt")
    if pair.relation:
        return Verdict(
            "The same recording" if pair.relation == "same-recording" else "A version of the same song", "yes"
        )
    if pair.match is None:
        return Verdict("No verdict: the model has no calibration", "doubt")
    return Verdict("The same song", "yes") if pair.match else Verdict("No match")


def differences_in_words(semitones: int, tempo_ratio: float) -> str:
    key = f"{abs(semitones)} semitone{'s' if abs(semitones) > 1 else ''} {'higher' if semitones > 0 else 'lower'}"
    percent = round(100 * (tempo_ratio - 1))
    tempo = f"{abs(percent)}% {'faster' if percent > 0 else 'slower'}"
    return f"B is {key if semitones else 'in the same key'} and {tempo if percent else 'at the same tempo'}."


def _facts(pair: Pair, drawing: Drawing | None) -> str:
    match = pair.found.match
    facts = [f"Rank {pair.rank}, score {pair.score:.2f}." if pair.rank else f"Score {pair.score:.2f}."]
    if match.is_copy and pair.grouped is not None:
        facts.append("They hold the same recording.")
    if pair.match is not False or drawing:  # which shows the two in one key and tempo
        semitones, tempo_ratio = match.alignment.differences()
        if semitones is not None and tempo_ratio is not None:
            facts.append(differences_in_words(semitones, tempo_ratio))
    if drawing and drawing.words:
        facts.append(drawing.words)
    if pair.match and pair.grouped is False and not pair.decided:
        facts.append("These two match, but too few other tracks of their groups do, or a decision keeps them apart.")
    return " ".join(facts)


def _cautions(pair: Pair) -> list[str]:
    """What the command warns of, for a reader who has only the page."""
    cautions, (query, track, _) = [], pair.found
    for letter, own, other in ("A", query.own, track), ("B", track, query.own):
        if other.seconds and own.seconds >= max(LONG, 1.5 * other.seconds):
            cautions.append(
                f"{letter} may hold several songs, and a decision here is about all of it. "
                "To decide passage by passage, use the page of csi setlist."
            )
    return cautions


def clock(seconds: float) -> str:
    minutes, rest = divmod(round(max(0, seconds)), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"


def _encoded(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _sound(side: Side, start: float, end: float, quality: Quality, tones: bytes | None) -> dict[str, str]:
    """The clip and its times, or the problem that there is with it."""
    assert side.track.path
    if side.changed and not tones:
        problem = "the file has changed since it was indexed."
    elif end - start < SHORTEST:
        problem = "there is no music to hear."
    else:
        try:
            sound = _encoded(tones or clip(side.track.path, start, end, quality))
            return {"clip": sound, "heard": f"{clock(start)} to {clock(end)}", "problem": ""}
        except (FileNotFoundError, NotADirectoryError):
            problem = "the file is gone."
        except (OSError, UnusableAudio) as reason:
            problem = f"the file cannot be used ({getattr(reason, 'strerror', None) or reason})."
    return {"clip": "", "heard": "", "problem": problem}


def _side(side: Side, name: str, span: np.ndarray, quality: Quality, tones: bytes | None = None) -> dict[str, Any]:
    track, tags = side.track, side.tags
    assert track.path
    start, end = (span + (track.start or 0)).tolist()
    from_path = track.work in (track.track, track.path.parent.name) or track.path.name in track.work
    details = {"File": name, "Work": "" if from_path else printable(track.work)}
    details |= {label: tags.get(tag, "") for tag, label in TAGS.items()}
    credits = [tags[tag] for tag in ("artist", "album") if tags.get(tag)]
    if track.start or track.end:
        credits.append(f"From {clock(track.start or 0)} to {clock(track.end) if track.end else 'the end'}")
    return _sound(side, start, end, quality, tones) | {
        "title": tags.get("title") or printable(track.path.stem),
        "credits": credits,
        "file": printable(track.path.name),
        "details": {label: text for label, text in details.items() if text},
    }


def _figure(pair: Pair, picture: Picture, route: Route | None, heard: np.ndarray) -> dict[str, Any]:
    """Drawn in a square of 100, whose origin is at the top left."""
    first, last = corners = pictures.extent(picture)
    scale = np.array([100, -100]) / (last - first)

    def placed(seconds: np.ndarray) -> np.ndarray:
        return ((seconds - first) * scale + (0, 100)).round(1)

    def points(seconds: np.ndarray) -> str:
        return " ".join(f"{x:g},{y:g}" for x, y in placed(seconds))

    (left, low), (right, high) = heard[[0, -1]]
    lengths = pair.found.query.own.seconds, pair.found.track.seconds
    in_files = np.minimum(corners, lengths) + [side.track.start or 0 for side in (pair.a, pair.b)]
    weak = pair.match is False and not pair.grouped
    routes = [route] if route else []
    if not weak:
        routes += islice(pair.found.match.alignment.routes(), 1, None)
    return {
        "png": _encoded(pictures.png(picture)),
        "description": f"How alike each moment of A is to each of B. Matching passages: {0 if weak else len(routes)}.",
        "weak": weak,
        "lines": [points(each.points) for each in routes],
        "box": points(np.array([(left, low), (right, low), (right, high), (left, high)])),
        "across": [clock(each) for each in in_files[:, 0]],
        "up": [clock(each) for each in in_files[:, 1]],
        "dot": {"corner": placed(heard[0]).tolist(), "scale": scale.round(5).tolist()},
    }


def _of_picture(pair: Pair, quality: Quality) -> Shown:
    query, track, match = pair.found
    lengths, picture = (query.own.seconds, track.seconds), match.picture()
    route = next(match.alignment.routes(), None)
    heard = excerpt(route, lengths, quality.seconds) if route else middles(lengths, quality.seconds)
    return Shown(picture and _figure(pair, picture, route, heard), heard)


def _of_drawing(pair: Pair, drawing: Drawing, quality: Quality) -> Shown:
    across = [clock(each + (pair.a.track.start or 0)) for each in drawing.figure["seconds"]]
    tones = None if drawing.sound is None else as_mp3(drawing.sound, quality.sample_rate, quality)
    return Shown(drawing.figure | {"across": across}, drawing.route, tones)


def card(pair: Pair, quality: Quality, rows: Rows) -> dict[str, Any]:
    drawing = pair.found.match.alignment.drawing(quality.sample_rate)
    figure, heard, tones = _of_drawing(pair, drawing, quality) if drawing else _of_picture(pair, quality)
    words, tone = _verdict(pair)
    data = rows.data(pair)
    return {
        "verdict": words,
        "tone": tone,
        "facts": _facts(pair, drawing),
        "cautions": _cautions(pair),
        "figure": figure,
        "a": _side(pair.a, rows.name(pair.a), heard[[0, -1], 0], quality),
        "b": _side(pair.b, rows.name(pair.b), heard[[0, -1], 1], quality, tones),
        "data": data | {"route": (heard - heard[0]).round(2).tolist()} | (figure["dot"] if figure else {}),
    }
