"""The channel of copies. The same recording is a match in a library of any size.

Two tracks of music are copies only by their music, whatever announcement they share. A track with hardly any music is
known by its talk. Silence and noise make no copy.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial

import numpy as np

from csi.channels.alignment import Alignment, Times
from csi.channels.candidates import Codes, joined
from csi.channels.channel import Channel, Decoded, Descriptors, Found, Index, Stored
from csi.channels.copies.same_recording import PROBE, Copy, CopyFinder, Playing, playings_of
from csi.channels.copies.sources import codes_of, sources_of
from csi.channels.fusion import Evidence
from csi.channels.music.sounds import MUSIC, TALK, Stretch, stored_stretches
from csi.channels.query import Query
from csi.channels.segments.alignment import SegmentAlignment, has_music
from csi.channels.segments.channel import Segments
from csi.channels.segments.grid import grid
from csi.channels.segments.scores import length
from csi.features.fingerprints import bits_of
from csi.features.layout import FRAME_SECONDS
from csi.notes import is_midi

PROBES = 2  # places in the query at which a copy is looked for
CLIP = 25  # seconds; segments say little of a shorter query, so its fingerprint brings candidates of its own
SOURCES = 500  # candidates of the segments that are tried too, since a clip may be too short for those or half a copy
HARDLY = 0.1  # of a track's segments; no more hold music in a talk with a jingle
GAP = 3  # segments without music, which may be talk
AT_ONCE = 256  # tracks that are read in one transaction
CODED = "copies_coded"  # the fact that every fingerprint in a library has its codes


def _lacks_music(track: Descriptors) -> bool:
    return length(track.channels["segments"]) <= HARDLY * len(track.channels["segments"])


def _stretches(track: Descriptors, kind: int) -> list[Stretch]:
    return stored_stretches(track.channels["chroma"].values, track.channels[Copies.name], kind)


def _within(stretches: Sequence[Stretch], moments: Sequence[float]) -> list[float]:
    """The nearest seconds around which a probe lies in one of the stretches."""
    middles = [
        np.arange(min(a + PROBE // 2, (a + b) // 2), max(b - PROBE // 2, (a + b) // 2) + 1) for a, b in stretches
    ]
    places = np.concatenate(middles or [np.zeros(0, int)]) * FRAME_SECONDS
    return [float(places[np.abs(places - moment).argmin()]) for moment in moments] if stretches else [*moments]


def _is_clip(track: Descriptors) -> bool:
    rows = track.channels["segments"]
    is_padded_clip = 0 < length(rows) < min(3, len(rows))  # two segments span `CLIP`
    return track.seconds < CLIP or is_padded_clip


def _playings(query: Query) -> list[Playing]:
    """With the query's CQT at hand, copies at another speed are found too."""
    return playings_of(query.decoded.cqt) if query.decoded else [Playing(1, 0, query.own.channels[Copies.name])]


def _copy_of_talk(finder: CopyFinder, talk: Sequence[Stretch], bits: np.ndarray, seconds: float) -> Copy | None:
    """Where a query has `talk`. The shorter of the two is sought in the longer."""
    if not talk:
        return None
    moments = _within(talk, np.linspace(0, finder.seconds, PROBES + 2)[1:-1].tolist())
    copy = finder.find(bits, seconds, moments) or finder.find_whole(bits, seconds)
    spoken = np.diff((np.array(talk) * FRAME_SECONDS).clip(*copy.times[:2])).sum() if copy else 0
    return copy if spoken > 0 else None


class Copies(Channel):
    """A descriptor is the bits of a fingerprint. A MIDI file is no recording, and has none."""

    name = "copies"
    tasks = ("recording",)  # an evaluation ranks versions, and reports copies as a fault of the test set

    def describe(self, source: Decoded) -> np.ndarray | None:
        return bits if not is_midi(source.track.path) and len(bits := bits_of(source.cqt)) else None

    def pack(self, descriptor: np.ndarray) -> bytes:
        return descriptor.tobytes()

    def unpack(self, stored: bytes) -> np.ndarray:
        return np.frombuffer(stored, "<u8")

    def index(self, library: Stored) -> Index:
        return CopyIndex(self, library)

    def score(self, query: Query, tracks: Mapping[int, Descriptors], found: Found) -> Mapping[int, Evidence]:
        own = query.own
        finder, evidence = CopyFinder(_playings(query), own.seconds), {}
        stretches, has_gaps = cache(partial(_stretches, own)), not own.channels["segments"].any(1).all()
        for number, track in tracks.items():
            bits, copy = track.channels[self.name], None
            if has_music(own) and has_music(track):
                anchors = SegmentAlignment(own, track, grid(self.model)).anchors(PROBES)
                moments = [sum(at) / 2 for at, _ in anchors]
                copy = finder.find(bits, track.seconds, _within(stretches(MUSIC), moments) if has_gaps else moments)
            if not copy and (_lacks_music(own) or _lacks_music(track)):
                copy = _copy_of_talk(finder, stretches(TALK), bits, track.seconds)
            if copy:
                evidence[number] = Evidence(0.0, 1.0, CopyAlignment(copy), "same-recording", copy.agreement)
        return evidence


@dataclass
class CopyAlignment(Alignment):
    copy: Copy

    def passages(self) -> Iterator[Times]:
        yield self.copy.times

    def differences(self) -> tuple[int, float]:
        return self.copy.semitones, round(self.copy.tempo_ratio, 2)


class CopyIndex(Index):
    """Segments offer the copies of longer music, and this the sources of a clip and of talk.

    For talk, it goes through the tracks that have a weight: the share of their segments that hold no music.
    """

    def _code(self, descriptors: Iterable[tuple[int, np.ndarray]]) -> None:
        self.library.recode(self.channel.name, {number: codes_of(bits) for number, bits in descriptors})

    def add(self, descriptors: Mapping[int, np.ndarray]) -> None:
        self._code(descriptors.items())
        segments = Segments(self.channel.facts, lambda: self.channel.model)
        for number, rows in self.library.descriptors(segments, descriptors):
            if (gaps := len(rows) - length(rows)) >= min(GAP, len(rows)):
                self.library.weigh(self.channel.name, {number: gaps / len(rows)})

    def refit(self) -> None:
        """Tracks that were stored without codes gain them."""
        library = self.library
        if not library.facts().get(CODED):
            ids = sorted(library.sample(library.count()))
            for first in range(0, len(ids), AT_ONCE):
                self._code(library.descriptors(self.channel, ids[first : first + AT_ONCE]))
            library.note(**{CODED: True})

    def load(self, held: bool) -> None:
        self._held = held

    @cached_property
    def _blocks(self) -> list[Codes]:
        """They are read when the first clip is asked for, since no other query needs them."""
        return list(joined(self.library.codes(self.channel.name)))

    def _sources(self, query: Query, count: int) -> list[int]:
        first, stop = max(_stretches(query.own, MUSIC) or [(0, 0)], key=lambda each: each[1] - each[0])
        with self.library.reading():
            blocks = self._blocks if self._held else joined(self.library.codes(self.channel.name))
            return sources_of(_playings(query), (first + stop) / 2 * FRAME_SECONDS, blocks, count)

    @cached_property
    def _with_gaps(self) -> list[int]:
        library = self.library
        with library.reading():
            ids = np.sort(library.sample(library.count()))
            return ids[(library.weights(self.channel.name, ids.tolist()) > 0) | (ids <= library.unsifted())].tolist()

    def search(self, query: Query, count: int, without: Collection[int]) -> Found:
        sources = self._sources(query, count) if _is_clip(query.own) else []
        ids = [*self._with_same_talk(query.own, without), *(each for each in sources if each not in without)]
        return Found(dict.fromkeys(ids[:count]))

    def _with_same_talk(self, own: Descriptors, without: Collection[int]) -> list[int]:
        if not (_lacks_music(own) and (talk := _stretches(own, TALK))):
            return []
        finder, found = CopyFinder([Playing(1, 0, own.channels[self.channel.name])], own.seconds), {}
        ids = [number for number in self._with_gaps if number not in without]
        for first in range(0, len(ids), AT_ONCE):
            with self.library.reading():
                tracks = dict(self.library.descriptors(self.channel, ids[first : first + AT_ONCE]))
            for number, bits in tracks.items():
                if copy := _copy_of_talk(finder, talk, bits, len(bits) * FRAME_SECONDS):
                    found[number] = copy.agreement
        return sorted(found, key=lambda number: -found[number])

    def reach(self, query: Query) -> int:
        return SOURCES if _is_clip(query.own) else 0
