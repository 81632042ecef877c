"""The channel of melodies, which MIDI files and solo recordings have. A hum is matched here.

Where the fact `singer` names a transcriber, every other recording has it too, with the line of its lead singer.
"""

import logging
import struct
from collections.abc import Collection, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import accumulate, pairwise
from json import dumps, loads
from typing import TYPE_CHECKING
from zlib import crc32

import numpy as np

from csi.channels.calibration import chances
from csi.channels.channel import Channel, Descriptors, Facts, Found, Index, Stored
from csi.channels.fusion import Evidence
from csi.channels.melody.contours import contour_in
from csi.channels.melody.drawing import HumAlignment
from csi.channels.melody.hums import Hum, hum_of
from csi.channels.melody.indexed import ARRAYS, Melodies, melodies_from, read_melodies
from csi.channels.melody.matches import match_of
from csi.channels.melody.own_kind import handicap
from csi.channels.melody.singer import is_sung_line, sung_line
from csi.channels.query import Query
from csi.corpus.tracks import Track
from csi.errors import CsiError
from csi.features.compute import holds_audio
from csi.models.calibration import Calibration
from csi.models.contour import NEWEST, Encoder, load_calibration, load_encoder
from csi.models.shipped import release_of
from csi.notes import is_midi

if TYPE_CHECKING:
    from csi.channels.melody.search import MelodyIndex
    from csi.models.model import Model

READ = 60  # seconds of a recording, in which its hum is looked for
SIZES = struct.Struct("<4I")  # the bytes of each array, with which a stored descriptor begins. The names end it

log = logging.getLogger(__name__)


def melody_facts(choice: bool | None) -> Facts:
    """Those that start or stop a library's hearing of lead singers."""
    return {} if choice is None else {"singer": release_of("voice") if choice else ""}


def shuffled(ids: Iterable[int]) -> list[int]:
    return sorted(ids, key=lambda number: crc32(str(number).encode()))


class Melody(Channel):
    """A track's descriptor is its `Melodies`, and a query's is a `Hum`."""

    name, reads, counted_as = "melody", "file", "melodies"
    tasks = ("hum",)

    @classmethod
    def first_facts(cls, model: "Model") -> Facts:
        return {"contour_encoder": NEWEST}

    @property
    def own_model(self) -> str:
        return self.facts["contour_encoder"]

    @cached_property
    def encoder(self) -> Encoder:
        return load_encoder(self.own_model)

    @property
    def calibration(self) -> Calibration:
        return load_calibration(self.own_model)

    @property
    def takes_long(self) -> bool:
        return bool(self.facts.get("singer"))

    def covers(self, track: Track, solo: bool) -> bool:
        return solo or is_midi(track.path) or bool(self.facts.get("singer") and holds_audio(track))

    def describe(self, source: Track) -> Melodies | None:
        melodies = read_melodies(source, self.encoder)
        if not len(melodies.windows):
            log.warning("No tune was found in %s, so `csi query --hum` cannot find it.", source.path)
            return None
        return melodies

    def revise(self, earlier: Melodies | None, track: Track, solo: bool) -> Melodies | None:
        """A recording in which nobody sings has no melody, and that is no cause for a warning."""
        if solo or is_midi(track.path):
            return self.describe(track)
        if earlier and is_sung_line(earlier):
            return earlier
        melodies = melodies_from(sung_line(track, self.facts["singer"]), [], self.encoder)
        return melodies if len(melodies.windows) else None

    def describe_query(self, source: Track) -> Hum | None:
        assert source.path
        start = source.start or 0
        hum = hum_of(contour_in(source.path, start, min(source.end or float("inf"), start + READ)))
        if not hum:
            log.warning("No tune is heard in %s. Hum or whistle several notes, for six seconds or more.", source.track)
        return hum

    def pack(self, descriptor: Melodies) -> bytes:
        arrays = [each.tobytes() for each in descriptor[:4]]
        return b"".join([SIZES.pack(*map(len, arrays)), *arrays, dumps(descriptor.names).encode()])

    def unpack(self, stored: bytes) -> Melodies:
        edges = list(accumulate(SIZES.unpack_from(stored), initial=SIZES.size))
        parts = [memoryview(stored)[start:end] for start, end in pairwise(edges)]
        notes, steps, windows, codes = map(np.frombuffer, parts, ARRAYS)
        return Melodies(notes, steps, windows, codes, loads(stored[edges[-1] :]))

    def index(self, library: Stored) -> Index:
        return HumIndex(self, library)

    def in_memory(self, tracks: Iterable[tuple[int, Melodies]]) -> "MelodyIndex":
        from csi.channels.melody.search import MelodyIndex  # it compiles

        return MelodyIndex(tracks, self.encoder)

    def score(self, query: Query, tracks: Mapping[int, Descriptors], found: Found) -> Mapping[int, Evidence]:
        hum, evidence = query.own.channels[self.name], {}
        placings = [found.candidates[number] for number in tracks if number in found.candidates]
        if others := shuffled(tracks.keys() - found.candidates.keys()):
            placings += self.in_memory((number, tracks[number].channels[self.name]) for number in others).search(hum)
        for placing in placings:
            if match := match_of(hum, placing, tracks[placing.id].channels[self.name]):
                chance = chances(self.calibration, np.array(placing.statistic))
                evidence[placing.id] = Evidence.of(float(chance), HumAlignment(match))
        return evidence


class HumIndex(Index):
    channel: Melody

    def load(self, held: bool) -> None:
        with self.library.reading():
            ids = shuffled(self.library.versions(self.channel))
            self.melodies = self.channel.in_memory(self.library.descriptors(self.channel, ids))
        if not len(self.melodies.ids):
            raise CsiError(
                f"{self.library.path.parent} holds no melody to search. Index MIDI files, songs with --melody, or "
                "recordings of one voice or instrument with --solo."
            )

    def search(self, query: Query, count: int, without: Collection[int]) -> Found:
        from csi.channels.melody.plain_tunes import plainness  # it compiles

        hum = query.own.channels[self.channel.name]
        with ThreadPoolExecutor(1) as pool:  # the first query has to make the plain tunes
            plain = pool.submit(plainness, hum, self.channel.own_model)
            placings = self.melodies.search(hum, without)
        tracks = len(set(self.melodies.ids.tolist()).difference(without))
        nats = handicap(self.channel.calibration, plain.result(), [each.statistic for each in placings], tracks)
        return Found({each.id: each._replace(statistic=each.statistic - nats) for each in placings[:count]}, tracks)
