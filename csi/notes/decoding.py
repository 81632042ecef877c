"""The two loops over all of a MIDI file's bytes and events. Importing this loads numba.

Compiled code does not check its indices, so each read of `data` follows a comparison with the track's `stop`.
"""

import numpy as np

from csi.storage.compiling import compiled


@compiled
def decode(data: np.ndarray, tracks: np.ndarray, table: np.ndarray, ends: np.ndarray) -> int:
    """Fill `table`'s rows as `events.Events` has them, and `ends` with each track's last tick. Gives the count.

    An event takes at least two bytes, so `table` needs half as many columns as `data` has bytes.
    """
    count = 0
    for track in range(len(tracks)):
        at, stop, tick, running = tracks[track, 0], tracks[track, 1], 0, 0
        while True:
            delta, more = 0, True
            while more and at < stop:
                delta, more = (delta << 7 | data[at] & 127) & 0xFFFFFFF, data[at] > 127
                at += 1
            if at >= stop:
                break
            # The standard says that SysEx and meta events cancel running status. Many programs write as if not.
            status = running
            if data[at] > 127:
                status = data[at]
                at += 1
            if status == 0xFF or status == 0xF0 or status == 0xF7:
                if status == 0xFF and at < stop:
                    status = 0xFF00 | data[at]
                    at += 1
                length, more = 0, True
                while more and at < stop:
                    length, more = (length << 7 | data[at] & 127) & 0xFFFFFFF, data[at] > 127
                    at += 1
                first, second = at, at + length
            elif status > 0xF0:  # a cable's clock or song position, which a recorder let through
                first = second = at + (2 if status == 0xF2 else 1 if status < 0xF4 else 0)
            else:
                running = status
                first, second = at, at + (1 if status == 0 or 0xC0 <= status < 0xE0 else 2)
            if (at := second) > stop:
                break
            tick = min(tick + delta, 0x7FFFFFFF)  # the table has 32 bits
            if status == 0xFF2F:
                break
            if status < 0xF0:
                first, second = min(np.int64(data[first]), 127), min(np.int64(data[second - 1]), 127)
            table[0, count], table[1, count], table[2, count] = track, tick, status
            table[3, count], table[4, count] = first, second
            count += 1
        ends[track] = tick
    return count


@compiled
def follow_keys(table: np.ndarray, count: int, note_ons: np.ndarray) -> int:
    """Fill the rows of `note_ons` with each note-on's event, last tick or -1, and program. Gives their count.

    Where a key is struck more often than released, the earlier note-ons are those that lost their note-off.
    Of the other notes that overlap on one key, the first to begin is the first to end.
    """
    tracks, ticks, statuses, firsts, seconds = table[0], table[1], table[2], table[3], table[4]
    latest, earlier = np.empty(16 * 128, np.int64), np.empty(count, np.int64)  # a stack of note-ons for each key
    paired = np.empty(count, np.bool_)
    program, silenced = np.empty(16, np.int64), np.empty(16, np.int64)
    notes = 0
    for at in range(count):
        paired[at] = False
        if at == 0 or tracks[at] != tracks[at - 1]:
            for key in range(len(latest)):
                latest[key], program[key >> 7], silenced[key >> 7] = -1, 0, 0
        kind, channel = statuses[at] >> 4, statuses[at] & 15
        key = channel << 7 | firsts[at]
        if kind == 9 and seconds[at] > 0:
            earlier[at], latest[key] = latest[key], at
            note_ons[0, notes], note_ons[2, notes] = at, program[channel]
            notes += 1
        elif (kind == 8 or kind == 9) and latest[key] >= 0 and ticks[latest[key]] >= silenced[channel]:
            note_on = latest[key]
            before = earlier[note_on]
            if ticks[note_on] == ticks[at] and before >= 0 and ticks[before] >= silenced[channel]:
                note_on, earlier[latest[key]] = before, earlier[before]  # the next note was written before this end
            else:
                latest[key] = before
            paired[note_on] = paired[at] = True
        elif kind == 12:
            program[channel] = firsts[at]
        elif kind == 11 and (firsts[at] == 120 or firsts[at] >= 123):  # All Sound Off, All Notes Off, or a mode
            silenced[channel] = ticks[at]
    # Backwards, each key's note-offs queue up for its note-ons: `latest` is the head, and `earlier` the next.
    tails, note = np.empty(len(latest), np.int64), notes
    for key in range(len(latest)):
        latest[key] = -1
    for at in range(count - 1, -1, -1):
        key = (statuses[at] & 15) << 7 | firsts[at]
        if statuses[at] >> 4 == 9 and seconds[at] > 0:
            note -= 1
            note_ons[1, note] = -1
            if paired[at]:
                note_ons[1, note], latest[key] = ticks[latest[key]], earlier[latest[key]]
        elif paired[at]:
            if latest[key] < 0:
                latest[key] = at
            else:
                earlier[tails[key]] = at
            tails[key], earlier[at] = at, -1
    return notes
