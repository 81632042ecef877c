"""Two solo voices or bare tunes, by their melodies. A model of whole songs finds all of them alike."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from csi.channels.calibration import chances
from csi.channels.channel import Channel, Decoded, Descriptors, Found, Index, Stored
from csi.channels.chroma import Chroma
from csi.channels.fusion import Evidence
from csi.channels.melody.channel import Melody, shuffled
from csi.channels.melody.indexed import Melodies, melodies_from, read_melodies
from csi.channels.melody.melodies import MELODY_NOTE, lines_of
from csi.channels.melody.singer import is_sung_line
from csi.channels.melody.solo_alignment import SoloAlignment
from csi.channels.query import Query
from csi.channels.segments.alignment import has_music
from csi.corpus.tracks import Track
from csi.errors import UnusableAudio
from csi.models.contour import load_encoder

if TYPE_CHECKING:
    from csi.channels.melody.pieces import Searched
    from csi.channels.melody.search import MelodyIndex

# Nats. The calibration expects a singer's errors, so two unrelated tunes that have none match better.
WRITTEN = 3.0


@dataclass
class Unread:
    """A query's melodies. Its pitch is tracked only when it meets another solo."""

    track: Track
    encoder: str

    @cached_property
    def melodies(self) -> Melodies:
        encoder = load_encoder(self.encoder)
        try:
            return read_melodies(self.track, encoder)
        except UnusableAudio:  # a stored CQT has no sound to track
            return melodies_from(np.zeros(0, MELODY_NOTE), [], encoder)


def _melodies(descriptor: Melodies | Unread) -> Melodies:
    return descriptor.melodies if isinstance(descriptor, Unread) else descriptor


def is_heard_solo(track: Descriptors) -> bool:
    return Chroma.name in track.channels and track.channels[Chroma.name].solo and has_music(track)


def _is_solo(track: Descriptors) -> bool:
    """A recording with a melody was heard or named as a solo, unless that is its singer's line.

    A MIDI file of several parts is no bare tune.
    """
    melody = track.channels.get(Melody.name)
    if track.is_midi:
        return is_heard_solo(track) and (melody is None or len(lines_of(_melodies(melody).notes)) <= 1)
    return is_heard_solo(track) or (melody is not None and has_music(track) and not is_sung_line(_melodies(melody)))


class Solos(Channel):
    """It reads the descriptors that `Melody` stores, so it has that name, and describes only queries."""

    name, version = Melody.name, Melody.version
    tasks = ("recording",)
    replaces = "segments", "frames"

    @cached_property
    def melody(self) -> Melody:
        return Melody(self.facts, lambda: self.model)

    def covers(self, track: Track, solo: bool) -> bool:
        return False

    def describe(self, source: Decoded) -> Unread | None:
        return Unread(source.track, self.melody.own_model) if source.track.path and source.is_solo else None

    def pack(self, descriptor: Melodies | Unread) -> bytes:
        return self.melody.pack(_melodies(descriptor))

    def unpack(self, stored: bytes) -> Melodies:
        return self.melody.unpack(stored)

    def index(self, library: Stored) -> Index:
        return SoloIndex(self, library)

    def takes(self, query: Descriptors, track: Descriptors) -> bool:
        return _is_solo(query) and _is_solo(track)

    def score(self, query: Query, tracks: Mapping[int, Descriptors], found: Found) -> Mapping[int, Evidence]:
        evidence = {}
        for number, track in tracks.items():
            if self.takes(query.own, track):
                own, other = (_melodies(each.channels[self.name]) for each in (query.own, track))
                searched = found.candidates.get(number) if found.tracks else self._both_ways(own, other)
                if searched and query.own.is_midi and track.is_midi:
                    searched = searched._replace(statistic=searched.statistic - WRITTEN)
                evidence[number] = self._evidence(searched, own, other) if searched else Evidence.of(1)
        return evidence

    def in_memory(self, solos: Iterable[tuple[int, Melodies]]) -> "MelodyIndex":
        from csi.channels.melody.pieces import EFFORT
        from csi.channels.melody.search import MelodyIndex

        return MelodyIndex(solos, self.melody.encoder, EFFORT)

    def search(self, own: Melodies, index: "MelodyIndex", without: Collection[int] = ()) -> dict[int, "Searched"]:
        from csi.channels.melody.pieces import place

        return place(own.notes, index, self.melody.own_model, without)

    def _both_ways(self, own: Melodies, other: Melodies) -> "Searched | None":
        """The mean of the two likelihood ratios, so that the order of two files changes no score."""
        if not (len(own.windows) and len(other.windows)):
            return None
        forth, back = (self.search(a, self.in_memory([(0, b)])).get(0) for a, b in [(own, other), (other, own)])
        if not (forth and back):
            return None
        return forth._replace(statistic=float(np.logaddexp(forth.statistic, back.statistic) - np.log(2)))

    def _evidence(self, searched: "Searched", own: Melodies, other: Melodies) -> Evidence:
        chance = chances(self.melody.calibration, np.array(searched.statistic))
        return Evidence.of(float(chance), SoloAlignment(searched.placed, own, other))


class SoloIndex(Index):
    """It loads nothing until a query is a solo."""

    channel: Solos

    @cached_property
    def _melodies(self) -> "MelodyIndex | None":
        library, melody = self.library, self.channel.melody
        with library.reading():
            tracks = library.descriptors(melody, shuffled(library.solos(melody)))
            solos = [(number, each) for number, each in tracks if len(lines_of(each.notes)) == 1 and len(each.windows)]
        return self.channel.in_memory(solos) if solos else None

    def search(self, query: Query, count: int, without: Collection[int]) -> Found:
        if not (_is_solo(query.own) and self._melodies):
            return Found()
        found = self.channel.search(_melodies(query.own.channels[self.channel.name]), self._melodies, without)
        best = sorted(found, key=lambda number: -found[number].statistic)[:count]
        return Found({number: found[number] for number in best}, len(set(self._melodies.ids.tolist()) - set(without)))
