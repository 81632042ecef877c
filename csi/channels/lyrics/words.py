"""A track's words, whether they were heard or read, and the one spelling in which they are compared."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

# Scripts that put no space between words: Thai, Lao, Burmese, Khmer, kana and Han. Each character counts as a word.
UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")


class Line(NamedTuple):
    start: float | None  # seconds from the track's beginning; None in lyrics that have no times
    end: float | None
    text: str
    sung: bool = True  # else it is talk, or may be made up. It can be searched as text, and is no evidence


class Transcript(NamedTuple):
    lines: tuple[Line, ...]
    source: str  # the name of the model that heard them, or one of: lrc, tags, midi
    language: str = ""  # Whisper's code for it, such as en

    @classmethod
    def from_json(cls, values: list) -> "Transcript":
        """Of what `json.loads` makes of one that was given to `json.dumps`."""
        lines, source, language = values
        return cls(tuple(Line(*line) for line in lines), source, language)


def words_of(text: str) -> list[str]:
    """In small Latin letters, roughly as they sound. Case, accents, punctuation and the script make no difference."""
    if not text.isascii():
        from anyascii import anyascii

        text = UNSPACED.sub(r" \g<0> ", unicodedata.normalize("NFKC", text))
        text = anyascii("".join(each for each in text if unicodedata.category(each) != "So"))  # it would name an emoji
    return re.findall("[a-z0-9]+", re.sub("['`]", "", text.lower()))


def terms_of(texts: Iterable[str]) -> list[str]:
    """What the full-text index knows a text by: each of its words, and each two that follow one another."""
    words = words_of(" ".join(texts))
    return list(dict.fromkeys([*words, *(first + second for first, second in pairwise(words))]))
