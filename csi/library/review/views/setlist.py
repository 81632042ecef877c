"""A recording from its start to its end: the songs, and the stretches between them that were not recognised."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np

from csi.channels.alignment import Span
from csi.corpus.tracks import Track
from csi.library.review.cards import Card, Cards, sound_from
from csi.library.review.clips import QUALITIES, joined_clip
from csi.library.review.figures import ticks
from csi.library.review.findings import Findings

SHORTEST = 5  # seconds of a gap; a shorter one is the pause between two songs
BUDGET = 4e6  # bytes of the gaps' clips
PIECE = 10  # seconds that are heard at a time, if the gaps are too long to be heard whole


def gaps(songs: Iterable[Span], seconds: float) -> list[Span]:
    """A recording without any song is one gap, however short."""
    found, reached = [], 0.0
    for start, end in [*sorted(songs), (seconds, seconds)]:
        if start - reached >= min(SHORTEST, seconds):
            found.append((reached, start))
        reached = max(reached, end)
    return found


def pieces(gap: Span, every: float) -> list[Span]:
    """What is heard of a gap, if a piece begins every so many seconds."""
    start, end = gap
    if every <= PIECE:
        return [gap]
    return [(each, min(each + PIECE, end)) for each in np.arange(start, max(end - 1, start + 1), every).tolist()]


def _span(track: Track) -> Span:
    return track.start or 0, track.end or 0


def _gap_rows(recording: Track, unknown: list[Span], maker: Cards) -> list[dict[str, Any]]:
    assert recording.path
    seconds = sum(end - start for start, end in unknown)
    quality = maker.quality if seconds * maker.quality.bit_rate / 8 <= BUDGET else QUALITIES[-1]
    every = max(PIECE, round(PIECE * seconds * quality.bit_rate / 8 / BUDGET))
    rows = []
    for gap in unknown:
        heard = pieces(gap, every)
        length = round(sum(end - start for start, end in heard), 2)
        timing = {"route": [[0, 0], [length, length]], "starts": [gap[0]], "piece": PIECE, "every": every}
        sound = sound_from(partial(joined_clip, recording.path, heard, quality))
        rows.append({"kind": "gap", "span": gap, "sound": sound, "timing": timing})
    return rows


def arrange(findings: Findings, cards: list[Card], maker: Cards) -> dict[str, Any]:
    """A row that people have rejected stays, but its time counts as not recognised."""
    recording = findings.recording
    assert recording and recording.end
    seconds = recording.end
    rows: list[dict[str, Any]] = []
    for card in cards:
        kind = "song" if card.pair.same else "rejected"
        rows.append({"kind": kind, "span": _span(card.pair.a.track), "card": card, "title": card.sides[1]["title"]})
    for each in findings.left_out:
        kind = "song" if each.same else "rejected"
        rows.append({"kind": kind, "span": _span(each.a), "card": None, "title": maker.rows.title(each.b, each.tags)})
    songs = [row["span"] for row in rows if row["kind"] == "song"]
    unknown = gaps(songs, seconds)
    return {
        "name": maker.rows.file(recording),
        "seconds": seconds,
        "songs": len(songs),
        "unknown": sum(end - start for start, end in unknown),
        "rows": sorted(_gap_rows(recording, unknown, maker) + rows, key=lambda row: row["span"][0]),
        "ticks": ticks(0, seconds, most=6),
    }
