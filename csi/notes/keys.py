"""Which note-ons of a MIDI file are notes, and the tick at which each ends."""

from typing import NamedTuple

import numpy as np

from csi.notes.events import CONTROL, NOTE_OFF, NOTE_ON, Events

SILENCING = [120, 123, 124, 125, 126, 127]  # All Sound Off, All Notes Off, and the modes, which imply it
NEVER = np.iinfo(np.int64).max


class NoteOns(NamedTuple):
    at: np.ndarray  # each note's event
    end: np.ndarray  # tick
    released: np.ndarray  # whether it has a note-off of its own
    program: np.ndarray


def next_tick(groups: np.ndarray, ticks: np.ndarray, asked: np.ndarray, after: np.ndarray) -> np.ndarray:
    """For each group `asked`, the first of its `ticks` that comes `after`, or else `NEVER`."""
    known, ranks = np.unique(np.append(ticks, after), return_inverse=True)  # ranks, so that a group and a tick fit
    groups, asked = groups.astype(np.int64), asked.astype(np.int64)
    places = np.append(np.sort(groups * len(known) + ranks[: len(ticks)]), NEVER)
    found = places[np.searchsorted(places, asked * len(known) + ranks[len(ticks) :], "right")]
    return np.where(found // len(known) == asked, known[found % len(known)].astype(np.int64), NEVER)


def _unreleased_ends(events: Events, lost: np.ndarray, note_ons: np.ndarray) -> np.ndarray:
    """A note with no note-off ends when its key is next struck or released, or at All Notes Off.

    If its track ends first, it lasts until its channel's next note, so that it is not held through the whole piece.
    """
    tick, channel, key = events.tick, events.channel, events.channel * 128 + events.first
    keyed = np.isin(events.kind, (NOTE_ON, NOTE_OFF))
    silencing = (events.kind == CONTROL) & np.isin(events.first, SILENCING)
    ends = np.minimum(
        next_tick(key[keyed], tick[keyed], key[lost], tick[lost]),
        next_tick(channel[silencing], tick[silencing], channel[lost], tick[lost]),
    )
    line, last = events.track * 16 + (channel & 15), events.ends[events.track[lost]]
    following = np.minimum(next_tick(line[note_ons], tick[note_ons], line[lost], tick[lost]), last)
    return np.where(ends <= last, ends, following)


def _doubled(events: Events, note_ons: np.ndarray, released: np.ndarray) -> np.ndarray:
    """The note-ons with no note-off that only repeat another, of the same key at the same tick."""
    marks = np.array([column[note_ons] for column in (events.track, events.status, events.first, events.tick)])
    order = np.lexsort((~released, *marks))
    repeats = np.zeros(len(note_ons), bool)
    repeats[order[1:]] = ~np.diff(marks[:, order]).any(0)
    return repeats & ~released


def note_ons_of(events: Events) -> NoteOns:
    """In the order of the events."""
    from csi.notes.decoding import follow_keys

    table = np.empty((3, len(events.tick)), np.int32)
    at, ends, programs = table[:, : follow_keys(events.table, len(events.tick), table)]
    at, released = at.astype(np.intp), ends >= 0
    if released.all():
        return NoteOns(at, ends, released, programs)
    ends[~released] = _unreleased_ends(events, at[~released], at)
    kept = (released | (ends > events.tick[at])) & ~_doubled(events, at, released)
    return NoteOns(at[kept], ends[kept], released[kept], programs[kept])
