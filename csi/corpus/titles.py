"""Song titles reduced to a form in which two data sets' spellings of one title are equal.

Equal titles hint at a shared work and do not prove it: many different songs are called "Faith".
"""

import re
import unicodedata
from collections.abc import Iterable

from csi.corpus.tracks import Track

_ACCENTS = re.compile("[\u0300-\u036f]")  # Latin, Greek and Cyrillic accents; other scripts' marks are vowels
_EDITION = re.compile(
    r"(?<=\S)\s*[(\[][^()\[\]]*\b(live|remix|mix|version|edit|remaster(ed)?|karaoke|instrumental|acoustic|feat)\b"
    r"[^()\[\]]*[)\]]"
)
_ARTICLE = re.compile(r"^\W*(the|a|an) +(?=\S)|, *(the|a|an) *$")


def normalise_title(text: str) -> str:
    """The title without case, accents, punctuation, spaces, its article, or a note such as "(live)"."""
    plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", text)).casefold().replace("_", " ").replace("&", "and")
    plain = _ARTICLE.sub("", _EDITION.sub("", plain))
    return "".join(letter for letter in plain if unicodedata.category(letter)[0] in "LNM") or plain.strip()


def title_of(track: Track) -> str:
    return track.columns.get("title") or track.work


def titles(tracks: Iterable[Track]) -> frozenset[str]:
    """The normalised titles of some tracks."""
    return frozenset(map(normalise_title, set(map(title_of, tracks))))


def works_titled(tracks: Iterable[Track], wanted: frozenset[str]) -> set[str]:
    """The works of which any track has one of these normalised titles."""
    named = {(track.work, title_of(track)) for track in tracks}
    return {work for work, title in named if normalise_title(title) in wanted}


def title_overlap(train: Iterable[Track], test: Iterable[Track]) -> list[str]:
    """The test works that share a title with a training track, sorted."""
    return sorted(works_titled(test, titles(train)))
