"""Chroma: it is no evidence, but holds what a model is trained to ignore, the key and the exact moment.

It also notes whether a track is one voice or instrument alone, since two of those are compared by their melodies.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from csi.channels.channel import Channel, Decoded, Descriptors, Found
from csi.channels.fusion import Evidence
from csi.channels.query import Query
from csi.features.chroma import CLASSES, chroma_of


class Chromagram(NamedTuple):
    values: np.ndarray  # (frames, 12) int8
    solo: bool  # one voice or instrument, with no accompaniment


class Chroma(Channel):
    name = "chroma"
    tasks = ("recording",)

    def describe(self, source: Decoded) -> Chromagram:
        return Chromagram(chroma_of(source.cqt), source.is_solo)

    def pack(self, descriptor: Chromagram) -> bytes:
        return bytes([descriptor.solo]) + descriptor.values.tobytes()

    def unpack(self, stored: bytes) -> Chromagram:
        return Chromagram(np.frombuffer(stored, np.int8, offset=1).reshape(-1, CLASSES), bool(stored[0]))

    def score(self, query: Query, tracks: Mapping[int, Descriptors], found: Found) -> Mapping[int, Evidence]:
        return {}
