"""A MIDI file's notes, in parts. A part is one channel of one track, whatever programs it goes through.

Channels are one part if they are an MPE zone, or if they pass one line of notes among themselves within a track.
"""

import numpy as np

from csi.notes.channels import DRUMS, Channels, places_of
from csi.notes.events import NAME, Events, Unit
from csi.notes.keys import next_tick, note_ons_of
from csi.storage.encodings import encoding_of

# General MIDI has eight programs in each.
FAMILIES = ["piano", "mallets", "organ", "guitar", "bass", "strings", "ensemble", "brass", "reed", "pipe", "synth lead"]
FAMILIES += ["synth pad", "synth effects", "ethnic", "percussive", "sound effects"]
NAME_ENCODINGS = "utf-8", "cp1252", "cp932"  # the standard names none, and a word or two cannot tell more apart
LONGEST_NAME = 100
LEGATO = 0.12  # seconds by which a note may run into the next one of its line
CLASHES = 0.1  # the share of a channel's notes that may sound with others, if they are all one line
ROTATION = 8  # so many channels with one line among them are no band, and their channel 10 is no drum kit
MOMENTS = np.linspace(0.1, 0.9, 9)  # of a note, at which its bend is read


def _one_line(onsets: np.ndarray, offsets: np.ndarray, channels: np.ndarray) -> bool:
    """Whether the notes of every one of several channels nearly always sound alone."""
    order = np.argsort(onsets, kind="stable")
    onsets, offsets, channels = onsets[order], offsets[order], channels[order]
    firm = offsets - np.minimum(LEGATO, (offsets - onsets) / 2)  # until then, another note is not its successor
    clashing = np.append(False, onsets[1:] <= np.maximum.accumulate(firm)[:-1])
    clashing[:-1] |= onsets[1:] <= firm[:-1]
    return bool((np.bincount(channels, clashing) <= CLASHES * np.bincount(channels)).all())


class MidiFile:
    """Each array has a value for each note, in the order of the file. Raises `UnusableAudio`."""

    def __init__(self, content: bytes) -> None:
        self.events = events = Events(content)
        self._channels = Channels(events)
        self._at, self._end, self._released, self.program = note_ons_of(events)
        self._start, self._track = events.tick[self._at], events.track[self._at]
        self.pitch, self.velocity = events.first[self._at], events.second[self._at]
        self.drum = self._channels.are_drums(self._at)
        self.part = self._parts()

    def spans(self, unit: Unit = "second") -> tuple[np.ndarray, np.ndarray]:
        return self.events.spans(self._start, self._end, unit)

    def _parts(self) -> np.ndarray:
        """Numbered from 0, by track and then by channel."""
        channel = self.events.status[self._at] & 15
        homes = self._track * 16 + channel
        shared = np.bincount(np.flatnonzero(np.bincount(homes)) // 16) > 1  # the tracks that have several channels
        if shared.any():
            onsets, offsets = self.spans()
            for track in np.flatnonzero(shared):
                own = np.arange(*np.searchsorted(self._track, [track, track + 1]))
                for line in self._lines(own, onsets, offsets, channel):
                    homes[line], self.drum[line] = homes[line].min(), False
        for manager, zone in places_of(self._channels.zones(self._at)).items() if self._channels.managers else ():
            if manager >= 0:
                homes[zone] = homes[zone].min()
        homes = 2 * homes + self.drum
        return (np.bincount(homes) > 0).cumsum()[homes] - 1

    def _lines(self, own: np.ndarray, onsets: np.ndarray, offsets: np.ndarray, channel: np.ndarray) -> list[np.ndarray]:
        """Of a track's notes, those that are one line: all that are pitched, or else all of one program."""

        def is_line(notes: np.ndarray) -> bool:
            return len(notes) > 1 and _one_line(onsets[notes], offsets[notes], channel[notes])

        used = np.bincount(channel[own], minlength=16) > 0
        if used.sum() >= ROTATION and used[DRUMS - 1 : DRUMS + 1].all() and is_line(own):
            return [own]
        pitched = own[~self.drum[own]]
        if is_line(pitched):
            return [pitched]
        by_channel = [pitched[at] for at in places_of(channel[pitched]).values()]
        alike = places_of(np.array([self.program[notes[0]] for notes in by_channel], int)).values()
        return [notes for at in alike if len(at) > 1 and is_line(notes := np.concatenate([by_channel[n] for n in at]))]

    def sure_offsets(self) -> np.ndarray:
        """In seconds. A note that has no note-off is known to sound only until the next note of its part."""
        ends, lost = self._end.copy(), ~self._released
        if lost.any():
            ends[lost] = np.minimum(ends[lost], next_tick(self.part, self._start, self.part[lost], self._start[lost]))
        return self.events.spans(self._start, ends)[1]

    def bent_pitches(self, chosen: np.ndarray) -> np.ndarray:
        """Each with the median of the bend over its note."""
        ticks = self._start[chosen, None] + (self._end - self._start)[chosen, None] * MOMENTS
        return self.pitch[chosen] + np.median(self._channels.bends(self._at[chosen], ticks), axis=1)

    def names(self) -> list[str]:
        """Each part's name in the file, or else the family of its first instrument."""
        written = {int(self.events.track[at]): data for at, data in self.events.payloads(NAME)}
        written = {track: data.replace(b"\0", b"")[: 4 * LONGEST_NAME] for track, data in written.items()}
        encoding, names = encoding_of(b" ".join(written.values()), NAME_ENCODINGS), {}
        for track, data in written.items():
            text = "".join(filter(str.isprintable, data.decode(encoding, "replace")))
            names[track] = " ".join(text.split())[:LONGEST_NAME]
        firsts = np.unique(self.part, return_index=True)[1]
        return [names.get(self._track[at]) or FAMILIES[self.program[at] // 8] for at in firsts]
