"""The CQTs of overlapping windows of a recording of any length, in memory that does not grow with it."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from csi import audio
from csi.corpus.tracks import Track
from csi.features import cqt
from csi.features.compute import from_samples
from csi.features.inputs import Input, features_of, input_of
from csi.features.layout import SAMPLE_RATE
from csi.settings import Recipe

SHORTEST = 2  # seconds


class Window(NamedTuple):
    start: float  # seconds
    seconds: float
    step: float  # to the next window of its length
    cqt: np.ndarray  # as stored
    given: Input  # to a model with the recipe


def windows(track: Track, recipe: Recipe, lengths: Sequence[int]) -> Iterator[Window]:
    """Of each length in seconds, overlapping by half. The last of each length is cut short by the recording's end."""
    assert track.path
    rate = int(cqt.LEAST_RATE) if recipe.cqt == "fast" else SAMPLE_RATE
    rate = max([rate, *(each.sample_rate for each in recipe.extractors)])
    starts = dict.fromkeys(lengths, 0)  # in samples, of each length's next window
    held: list[np.ndarray] = []
    first = end = 0  # the samples that are held

    def window(length: int) -> Iterator[Window]:
        samples = np.concatenate(held)[starts[length] - first :][: length * rate]
        if (seconds := len(samples) / rate) >= SHORTEST:
            found = from_samples(samples, rate, features_of(recipe), recipe)
            yield Window(starts[length] / rate, seconds, length / 2, found["cqt"]["cqt"], input_of(found, recipe))
        starts[length] += length * rate // 2

    for piece in audio.resampled(track.path, rate):
        held.append(piece)
        end += len(piece)
        for length in lengths:
            while starts[length] + length * rate < end:
                yield from window(length)
        while first + len(held[0]) <= min(starts.values()) and len(held) > 1:
            first += len(held.pop(0))
    yield from chain.from_iterable(map(window, lengths))
