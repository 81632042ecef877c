"""The channel of copies. The same recording is a match in a library of any size."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from csi.channels.alignment import Alignment, Times
from csi.channels.channel import Channel, Decoded, Descriptors, Found, Index, Stored
from csi.channels.copies.same_recording import Copy, CopyFinder, Playing, playings_of
from csi.channels.fusion import Evidence
from csi.channels.query import Query
from csi.channels.segments.alignment import SegmentAlignment, has_music
from csi.channels.segments.grid import grid
from csi.features.fingerprints import bits_of
from csi.notes import is_midi

PROBES = 2  # places in the query at which a copy is looked for
CLIP, SOURCES = 25, 500  # seconds; segments say little of a shorter query, so its source is sought among so many tracks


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
        """With the query's CQT at hand, copies at another speed are found too."""
        own = query.own
        playings = playings_of(query.decoded.cqt) if query.decoded else [Playing(1, 0, own.channels[self.name])]
        finder, evidence = CopyFinder(playings, own.seconds), {}
        score = 1.0 if self.model.aligns else 0.0  # a model that does not align shows the similarity of its segments
        for number, track in tracks.items():
            if has_music(own) and has_music(track):
                anchors = SegmentAlignment(own, track, grid(self.model)).anchors(PROBES)
                if copy := finder.find(track.channels[self.name], track.seconds, [sum(at) / 2 for at, _ in anchors]):
                    evidence[number] = Evidence(0.0, score, CopyAlignment(copy), "same-recording", copy.agreement)
        return evidence


@dataclass
class CopyAlignment(Alignment):
    copy: Copy

    def passages(self) -> Iterator[Times]:
        yield self.copy.times

    def differences(self) -> tuple[int, float]:
        return self.copy.semitones, round(self.copy.tempo_ratio, 2)


class CopyIndex(Index):
    def reach(self, query: Query) -> int:
        return SOURCES if query.own.seconds < CLIP else 0
