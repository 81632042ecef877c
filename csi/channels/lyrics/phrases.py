"""Finding a few remembered words in a library's lyrics. This needs neither a model nor compiled code."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from csi.channels.channel import Stored
from csi.channels.lyrics.channel import CANDIDATES, Lyrics, sharing_terms
from csi.channels.lyrics.words import Line, terms_of, words_of
from csi.errors import CsiError

LONGEST = 1_000  # characters of a query


class Place(NamedTuple):
    score: float  # the share of the query's letters that need no change
    lines: Sequence[Line]


def edit_distances(phrase: str, text: str) -> np.ndarray:
    """For each length of the text's beginning, the fewest edits that make the phrase an ending of it (Sellers)."""
    letters, steps = np.frombuffer(text.encode(), np.uint8), np.arange(len(text) + 1)
    distances = np.zeros(len(text) + 1, int)
    for letter in phrase.encode():
        above, distances = distances, distances + 1
        np.minimum(distances[1:], above[:-1] + (letters != letter), out=distances[1:])
        distances = np.minimum.accumulate(distances - steps) + steps
    return distances


def place_of(phrase: str, lines: Sequence[Line]) -> Place:
    """Where these letters fit best, and of equal places the first."""
    letters = ["".join(words_of(line.text)) for line in lines]
    distances = edit_distances(phrase, text := "".join(letters))
    end = int(distances.argmin())
    start = end - int(edit_distances(phrase[::-1], text[:end][::-1][: 2 * len(phrase)]).argmin())
    first, last = np.searchsorted(np.cumsum([len(each) for each in letters]), [start, end - 1], side="right")
    return Place(1 - int(distances[end]) / len(phrase), lines[first : last + 1])


def find_phrase(channel: Lyrics, library: Stored, text: str, count: int) -> dict[int, Place]:
    """The best tracks first. Each has at least one of the words."""
    if len(text) > LONGEST:
        raise CsiError(f"The text has {len(text):,} characters, and the limit is {LONGEST:,}. A line or two is enough.")
    if not (phrase := "".join(words_of(text))):
        raise CsiError('The text has no words. Give some of a song\'s, as in --text "row your boat gently".')
    ids = sharing_terms(library, terms_of([text]), max(count, CANDIDATES))
    stored = library.descriptors(channel, ids)
    places = {number: place_of(phrase, words.transcript.lines) for number, words in stored}
    return dict(sorted(places.items(), key=lambda each: -each[1].score)[:count])
