"""Chroma: it is no evidence, but tells of a match what a model is trained to ignore, the key and the tempo.

It also notes whether a track is one voice or instrument alone, since those match each other too easily.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from csi.audio.interpolation import rows_at
from csi.channels.alignment import Span
from csi.channels.channel import Channel, Decoded, Descriptors, Found
from csi.channels.fusion import Evidence
from csi.channels.query import Query
from csi.features.chroma import CLASSES
from csi.features.layout import FRAME_SECONDS
from csi.features.solos import ACCOMPANIED, ONE_VOICE, one_note_share
from csi.notes import is_midi

RATIOS = 2 ** np.linspace(-1, 1, 141)  # half to double speed, in steps of 1%
ROUGH = 5  # every fifth is tried first, and then those around the best


class Chromagram(NamedTuple):
    values: np.ndarray  # (frames, 12) int8
    solo: bool  # one voice or instrument, with no accompaniment


class Chroma(Channel):
    name = "chroma"
    tasks = ("recording",)

    def describe(self, source: Decoded) -> Chromagram:
        least = ACCOMPANIED if is_midi(source.track.path) else ONE_VOICE  # a MIDI file's notes ring into each other
        return Chromagram(chroma_of(source.cqt), one_note_share(source.cqt) >= least)

    def pack(self, descriptor: Chromagram) -> bytes:
        return bytes([descriptor.solo]) + descriptor.values.tobytes()

    def unpack(self, stored: bytes) -> Chromagram:
        return Chromagram(np.frombuffer(stored, np.int8, offset=1).reshape(-1, CLASSES), bool(stored[0]))

    def score(self, query: Query, tracks: Mapping[int, Descriptors], found: Found) -> Mapping[int, Evidence]:
        return {}


def chroma_of(cqt: np.ndarray) -> np.ndarray:
    """The CQT's peaks, folded into pitch classes. Each frame has zero mean and a length of 127."""
    root = np.sqrt(cqt.astype(np.float32))
    peaks = (2 * root - np.roll(root, 1, 1) - np.roll(root, -1, 1)).clip(0)
    peaks[:, [0, -1]] = 0
    classes = peaks.reshape(len(root), -1, CLASSES).sum(1)
    classes -= classes.mean(1, keepdims=True)
    return np.rint(127 * classes / (np.linalg.norm(classes, axis=1, keepdims=True) + 1e-6)).astype(np.int8)


def _excerpt(chroma: np.ndarray, start: float, end: float) -> np.ndarray:
    return chroma[max(0, round(start / FRAME_SECONDS)) : round(end / FRAME_SECONDS) + 1].astype(np.float32) / 127


def _played(pattern: np.ndarray, ratios: np.ndarray) -> np.ndarray:
    """(frames, ratios, 12): the pattern at each speed, followed by zeros, and scaled so that speeds can be compared."""
    places = np.arange(len(pattern) / ratios.min())[:, None] * ratios
    inside = places < len(pattern) - 1
    played = rows_at(pattern, places.ravel()).reshape(*places.shape, 12) * inside[..., None]
    played /= np.sqrt(np.einsum("ijk,ijk->j", played, played) * inside.sum(0))[:, None] + 1e-6
    return played


def _fit(
    first: np.ndarray, second: np.ndarray, anchors: Sequence[tuple[Span, Span]], ratios: np.ndarray, keys: Sequence[int]
) -> np.ndarray:
    """(ratios, keys): the best correlations, summed over the anchors."""
    fit, turns = np.zeros((len(ratios), len(keys))), (np.arange(12)[:, None] + keys) % 12
    for (start, end), (other_start, other_end) in anchors:
        reach = end - start
        pattern, around = _excerpt(first, start, end), _excerpt(second, other_start - reach, other_end + reach)
        if len(pattern) < 2:
            continue
        pattern -= 0.5 * pattern.mean(0)  # the mean tells the key, and the changes tell the tempo as well
        frames = 64 * math.ceil((len(around) + 2 * len(pattern)) / 64)  # a round length is transformed sooner
        own, other = (np.fft.rfft(each, frames, axis=0) for each in (_played(pattern, ratios), around))
        fit += np.fft.irfft(own.conj() @ other[:, turns], axis=0).max(0)
    return fit


def key_and_tempo(
    first: np.ndarray, second: np.ndarray, anchors: Sequence[tuple[Span, Span]], key: int | None = None
) -> tuple[int, float]:
    """From two tracks' chroma, the second's semitones above the first (-5 to 6) and its speed over the first's.

    Each anchor is a span of the first and its match in the second. The one is slid along the surroundings of the other
    in every key, unless the `key` is known, and at every speed. The pair that correlates best over all anchors wins.
    """
    keys = range(12) if key is None else [key]
    row, column = divmod(int(_fit(first, second, anchors, RATIOS[::ROUGH], keys).argmax()), len(keys))
    shift, near = keys[column], ROUGH * row
    ratios = RATIOS[max(0, near - ROUGH + 1) : near + ROUGH]
    return (shift + 5) % 12 - 5, float(ratios[_fit(first, second, anchors, ratios, [shift]).argmax()])
