"""A MIDI file as a table of events, and the clock that turns their ticks into seconds or quarters."""

from collections.abc import Iterator
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from csi.errors import UnusableAudio
from csi.notes.chunks import chunks_of

Unit: TypeAlias = Literal["second", "quarter"]
NOTE_OFF, NOTE_ON, CONTROL, PROGRAM, PITCH_BEND = 8, 9, 11, 12, 14  # kinds of event
SYSEX, NAME, PORT, TEMPO = 0xF0, 0xFF03, 0xFF21, 0xFF51  # statuses; a meta event's includes its type
TEXT, LYRIC = 0xFF01, 0xFF05
USUAL_TEMPO = 500_000  # microseconds in a quarter


class Events:
    """Track after track, each in the order of time. An event is known by its index.

    `first` and `second` are a channel event's data bytes, or else where its bytes start and stop in `content`.
    """

    def __init__(self, content: bytes) -> None:
        from csi.notes.decoding import decode

        self.content, self.chunks = content, chunks_of(content)
        spans = np.array(self.chunks.tracks, np.int64).reshape(-1, 2)
        self.table, self.ends = np.empty((5, len(content) // 2), np.int32), np.zeros(len(spans), np.int64)
        count = decode(np.frombuffer(content, np.uint8), spans, self.table, self.ends)
        self.track, self.tick, self.status, self.first, self.second = self.table[:, :count]
        self.kind = self.status >> 4
        self._with_bytes = np.flatnonzero(self.status >= SYSEX)
        self._tempos = self._tempo_changes()

    def payloads(self, status: int) -> Iterator[tuple[int, bytes]]:
        found = self._with_bytes[self.status[self._with_bytes] == status]
        for at, start, stop in zip(
            found.tolist(), self.first[found].tolist(), self.second[found].tolist(), strict=True
        ):
            yield at, self.content[start:stop]

    @cached_property
    def channel(self) -> np.ndarray:
        """Counted from 0, and on from 16 for each further port. A track that names no port is on the first."""
        named = {int(self.track[at]): data[0] for at, data in self.payloads(PORT) if data}
        lowest = min(named.values(), default=0)
        if len(set(named.values())) < 2:
            return self.status & 15
        ports = np.array([named.get(track, lowest) - lowest for track in range(len(self.ends))])
        return 16 * ports[self.track] + (self.status & 15)

    def _tempo_changes(self) -> tuple[np.ndarray, np.ndarray]:
        """Ticks, and the tempo from each on. The pieces of a type 2 file are first moved to follow one another."""
        changes = [(0, USUAL_TEMPO)]
        if self.chunks.in_turn:
            starts = self.ends.cumsum() - self.ends
            if self.ends.sum() > np.iinfo(self.tick.dtype).max:
                raise UnusableAudio("unreadable: its pieces last longer than any music")
            self.tick += starts[self.track]
            self.ends += starts
            changes += [(start, USUAL_TEMPO) for start in starts[np.unique(self.track[self.kind == NOTE_ON])].tolist()]
        tempos = [(at, int.from_bytes(data[:3], "big")) for at, data in self.payloads(TEMPO) if len(data) >= 3]
        changes += [(int(self.tick[at]), tempo) for at, tempo in tempos if tempo]
        ticks, values = np.array(sorted(changes, key=lambda change: change[0])).T
        return ticks, values

    def in_time(self, chosen: np.ndarray) -> np.ndarray:
        """The indices of the events that a mask chooses, in the order in which they are played."""
        found = np.flatnonzero(chosen)
        return found[np.argsort(self.tick[found], kind="stable")]

    def times(self, ticks: np.ndarray, unit: Unit = "second") -> np.ndarray:
        """In single precision, as notes hold them."""
        division, (changes, tempos) = self.chunks.division, self._tempos
        if division >> 15:  # SMPTE, where a tick is a fixed time whatever the tempo
            frames = 256 - (division >> 8)
            a_second = (30_000 / 1_001 if frames == 29 else frames) * (division & 0xFF)
            if unit == "second":
                return (ticks / a_second).astype(np.float32)
            rates = 1e6 / tempos / a_second
        elif unit == "quarter":
            return (ticks / division).astype(np.float32)
        else:
            rates = tempos / 1e6 / division
        if changes[-1] == 0:
            return (rates[-1] * ticks).astype(np.float32)
        starts = np.append(0, rates[:-1] * np.diff(changes)).astype(np.float32).cumsum()
        last = np.maximum(np.searchsorted(changes, ticks) - 1, 0)
        return starts[last] + (rates[last] * (ticks - changes[last])).astype(np.float32)

    def spans(self, onsets: np.ndarray, offsets: np.ndarray, unit: Unit = "second") -> tuple[np.ndarray, np.ndarray]:
        """The times of notes, from their ticks."""
        starts = self.times(onsets, unit)
        return starts, starts + (self.times(offsets, unit) - starts)  # rounded as in the notes that are stored
