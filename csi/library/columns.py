"""The columns of what a library answers. New ones go after the old."""

from typing import Any

from csi.audio.tags import TAGS
from csi.channels.lyrics.phrases import Place
from csi.library.listings import Listing

ABOUT = [*TAGS, "missing"]
PASSAGE = ["query_start", "query_end", "start", "end"]
HIT = ["query", "rank", "track", "work", "path", "score", "match", *PASSAGE, "relation", "semitones", "tempo_ratio"]
HIT += [*ABOUT, "decided"]
HUM_HIT = [*HIT, "part", "part_name"]
EVIDENCE = "evidence"  # follows those of a hit, in a library with lyrics
SETLIST = ["query_start", "query_end", "track", "work", "path", "score", "relation", *ABOUT, "decided"]
LIST = ["track", "work", "path", *ABOUT, "start", "end"]
DECISION = ["a", "b", "decision", "missing", "changes", "a_identity", "b_identity", "taken_back"]
SAVED = [*DECISION[:3], "replaces", *DECISION[4:7]]  # by a review page

# What a terminal shows.
BRIEF_HIT = ["query", "rank", "score", "match", "relation", EVIDENCE, "decided", "query_start", "start", "semitones"]
BRIEF_HIT += ["tempo_ratio", "part", "part_name", "missing", "title", "artist", "track"]
BRIEF_TEXT_HIT = ["rank", "score", "start", "words", "missing", "title", "artist", "track"]
BRIEF_DECISION = DECISION[:4]
BRIEF_SETLIST = ["query_start", "query_end", "score", "relation", "decided", "missing", "title", "artist", "track"]


def names_of(listing: Listing) -> dict[str, Any]:
    return {"track": listing.track.track, "work": listing.track.work, "path": str(listing.path)}


def about(listing: Listing) -> dict[str, Any]:
    """Its tags, over which a manifest's columns win, and whether its file is gone."""
    tags = {**(listing.tags or {}), **listing.track.columns}
    return {tag: tags.get(tag, "") for tag in TAGS} | {"missing": listing.missing}


def list_row(listing: Listing) -> dict[str, Any]:
    return names_of(listing) | about(listing) | {"start": listing.track.start, "end": listing.track.end}


def text_row(text: str, rank: int, listing: Listing, place: Place) -> dict[str, Any]:
    times = {"start": place.lines[0].start, "end": place.lines[-1].end}
    in_file = {name: None if at is None else round(at + (listing.track.start or 0), 1) for name, at in times.items()}
    found = {"score": round(place.score, 4), **in_file, "words": " / ".join(line.text for line in place.lines)}
    return {"query": text, "rank": rank} | names_of(listing) | found | about(listing)
