"""What a MIDI file's controllers and SysEx make of its channels: drum kits, MPE zones and the range of a bend."""

import re
from collections import defaultdict
from typing import TypeAlias

import numpy as np

from csi.notes.events import CONTROL, PITCH_BEND, PROGRAM, SYSEX, Events

DRUMS = 9  # General MIDI's channel 10
USUAL_RANGE, MPE_RANGE = 2.0, 48.0  # semitones of a full bend
BANK, DATA, FINE_DATA, RESET_CONTROLLERS = 0, 6, 38, 121
NRPN, RPN_LOW, RPN_HIGH = (98, 99), 100, 101
BEND_RANGE, MPE_ZONE, NO_PARAMETER = (0, 0), (0, 6), (127, 127)  # registered parameters
GM2_DRUMS, GM2_PITCHED, XG_DRUMS = 120, 121, (126, 127)  # banks
XG_KITS = {*range(5), 8, 9, 16, 17, *range(24, 30), 32, 33, 40, 41, 48}  # programs
GS_CHANNELS = [DRUMS, *range(DRUMS), *range(DRUMS + 1, 16)]  # of Roland's blocks
# A message's bytes after F0. The second is the number of a device.
MAKERS = b"\x7e", b"\x41", b"\x43"  # universal, Roland and Yamaha
RESETS = {"gm": rb"\x7e.\x09[\1-\3]", "gs": rb"\x41.\x42\x12[\0\x40]\0\x7f", "xg": rb"\x43.\x4c\0\0\x7e"}
GS_KIT, GS_RANGE = rb"\x41.\x42\x12\x40([\x10-\x1f])\x15(.)", rb"\x41.\x42\x12\x40([\x20-\x2f])\x10(.)"
XG_KIT, XG_RANGE = rb"\x43.\x4c\x08([\0-\x0f])\x07(.)", rb"\x43.\x4c\x08([\0-\x0f])\x23(.)"

Changes: TypeAlias = dict[int, list[tuple[int, float]]]  # a channel's ticks, each with a setting from then on


def _set_by(data: bytes, gs: bytes, xg: bytes) -> tuple[int, int] | None:
    """The channel and the value, if a SysEx is Roland's or Yamaha's message for a setting."""
    if found := re.match(gs, data, re.DOTALL):
        return GS_CHANNELS[found[1][0] & 15], found[2][0]
    return (found[1][0], found[2][0]) if (found := re.match(xg, data, re.DOTALL)) else None


def _in_force(changes: list[tuple[int, float]], ticks: np.ndarray, before: float) -> np.ndarray:
    """For each of the ticks, the tick of the last change and its setting."""
    table = np.array([(-1, before), *changes]).T
    return table[:, np.searchsorted(table[0], ticks, "right") - 1]


class Channels:
    def __init__(self, events: Events) -> None:
        self.events = events
        self.managers: dict[int, int] = {}  # of each channel in an MPE zone, the one whose bends move all of them
        self._kits: Changes = defaultdict(list)
        self._ranges: Changes = defaultdict(list)
        self._zone_ranges: Changes = defaultdict(list)
        self._standards: set[str] = set()  # that the file has asked for
        self._resets: list[int] = [-1]  # ticks
        self._banks: dict[int, int] = {}
        self._parameters: dict[int, tuple[int, int]] = defaultdict(lambda: NO_PARAMETER)
        self._follow()

    def _follow(self) -> None:
        events = self.events
        messages = {at: data for at, data in events.payloads(SYSEX) if data.startswith(MAKERS)}
        chosen = events.kind == PROGRAM
        chosen[list(messages)] = True
        if (controls := events.kind == CONTROL).any():
            chosen |= controls & np.isin(events.first, (BANK, DATA, FINE_DATA, *NRPN, RPN_LOW, RPN_HIGH))
        resets = {
            at: name for at, data in messages.items() for name in RESETS if re.match(RESETS[name], data, re.DOTALL)
        }
        found = np.flatnonzero(chosen)
        if (events.kind[found] == PROGRAM).all():
            return
        found = found[np.lexsort((~np.isin(found, list(resets)), events.tick[found]))]  # at one tick, resets go first
        columns = events.tick, events.kind, events.channel, events.first, events.second
        rows = zip(found.tolist(), *(each[found].tolist() for each in columns), strict=True)
        for at, tick, kind, channel, first, second in rows:
            if at in resets:
                self._resets.append(tick)
                self._standards.add(resets[at])
                self._parameters.clear()
                for ranges in self._ranges.values():
                    ranges.append((tick, USUAL_RANGE))
            elif at in messages:
                if kit := _set_by(messages[at], GS_KIT, XG_KIT):
                    self._kits[channel + kit[0]].append((tick, kit[1] > 0))
                elif bend := _set_by(messages[at], GS_RANGE, XG_RANGE):
                    self._ranges[channel + bend[0]].append((tick, bend[1] - 64))
            elif kind == CONTROL:
                self._control(tick, channel, first, second)
            elif channel in self._banks and (drum := self._is_kit(channel, first)) is not None:
                self._kits[channel].append((tick, drum))

    def _is_kit(self, channel: int, program: int) -> bool | None:
        """Whether a program of the chosen bank is a drum kit. None if the bank does not say."""
        bank = self._banks[channel]
        if bank in (GM2_DRUMS, GM2_PITCHED):
            return bank == GM2_DRUMS
        if "xg" in self._standards and (bank in XG_DRUMS or "gs" not in self._standards):
            return bank in XG_DRUMS
        if "gs" in self._standards:  # where the bank 127 holds the MT-32's instruments
            return None
        # A file that names neither standard is taken for XG only where it asks for one of XG's kits.
        return (bank == XG_DRUMS[1] and program in XG_KITS) or channel % 16 == DRUMS if bank in XG_DRUMS else None

    def _control(self, tick: int, channel: int, number: int, value: int) -> None:
        parameter = self._parameters[channel]
        if number == BANK:
            self._banks[channel] = value
        elif number in NRPN:
            self._parameters[channel] = NO_PARAMETER
        elif number in (RPN_HIGH, RPN_LOW):
            self._parameters[channel] = (value, parameter[1]) if number == RPN_HIGH else (parameter[0], value)
        elif parameter == BEND_RANGE:
            ranges = self._ranges_of(channel)
            whole = int(ranges[-1][1]) if ranges else USUAL_RANGE
            ranges.append((tick, value if number == DATA else whole + value / 100))
        elif parameter == MPE_ZONE and number == DATA and value and channel % 16 in (0, 15):
            step, members = -1 if channel % 16 else 1, min(value, 15)
            self.managers |= dict.fromkeys(range(channel, channel + step * (members + 1), step), channel)
            self._ranges_of(channel + step).append((tick, MPE_RANGE))

    def _ranges_of(self, channel: int) -> list[tuple[int, float]]:
        """The members of an MPE zone share one range, and its manager has its own."""
        manager = self.managers.get(channel, channel)
        return self._ranges[channel] if manager == channel else self._zone_ranges[manager]

    def zones(self, note_ons: np.ndarray) -> np.ndarray:
        """The manager of each note's MPE zone, or -1."""
        managers = np.full(self.events.channel.max(initial=0) + 16, -1)
        managers[list(self.managers)] = list(self.managers.values())
        return managers[self.events.channel[note_ons]]

    def are_drums(self, note_ons: np.ndarray) -> np.ndarray:
        channels = self.events.channel[note_ons]
        drums = channels & 15 == DRUMS
        resets = np.array(self._resets)
        for channel, own in places_of(channels).items() if self._kits else ():
            ticks = self.events.tick[note_ons[own]]
            since, kit = _in_force(self._kits[channel], ticks, channel % 16 == DRUMS)
            drums[own] = np.where(since >= resets[np.searchsorted(resets, ticks, "right") - 1], kit, drums[own])
        return drums & (self.zones(note_ons) < 0) if self.managers else drums

    def bends(self, note_ons: np.ndarray, ticks: np.ndarray) -> np.ndarray:
        """Semitones by which each of these notes is bent at each of its `ticks`, which are (notes, moments)."""
        events, bent = self.events, np.zeros(ticks.shape)
        centring = (events.kind == CONTROL) & (events.first == RESET_CONTROLLERS)
        wheel = np.where(centring, 0, (events.second << 7 | events.first) / 8_192 - 1)
        moves = events.in_time((events.kind == PITCH_BEND) | centring)
        by_channel = {channel: moves[at] for channel, at in places_of(events.channel[moves]).items()}
        for channel, notes in places_of(events.channel[note_ons]).items():
            for source in {channel, self.managers.get(channel, channel)} & by_channel.keys():
                positions = np.zeros(ticks[notes].shape)
                for rows, own in self._moved_by(note_ons[notes], by_channel[source]):
                    last = np.searchsorted(events.tick[own], ticks[notes[rows]], "right")
                    positions[rows] = np.append(0, wheel[own])[last]
                bent[notes] += positions * _in_force(self._ranges_of(source), ticks[notes], USUAL_RANGE)[1]
        return bent

    def _moved_by(self, note_ons: np.ndarray, moves: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """Places among one channel's notes, each with the bends that are meant for them.

        Some programs write every track on one channel. A track that has notes then bends only its own.
        """
        players, movers = places_of(self.events.track[note_ons]), places_of(self.events.track[moves])
        if len(players) == 1 or not players.keys() & movers.keys():
            return [(np.arange(len(note_ons)), moves)]
        return [(players[track], moves[movers[track]]) for track in players.keys() & movers.keys()]


def places_of(values: np.ndarray) -> dict[int, np.ndarray]:
    """Where each value stands, from the lowest value up."""
    order = np.argsort(values, kind="stable")
    distinct, starts = np.unique(values[order], return_index=True)
    return dict(zip(distinct.tolist(), np.split(order, starts[1:]), strict=False))
