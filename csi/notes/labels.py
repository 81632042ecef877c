"""Note labels from text, JSON or MIDI, as rows of onset, offset and pitch sorted by onset.

A note that nobody could sing is left out, and reported with its file and line.
"""

import json
import math
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from csi.errors import CsiError
from csi.notes import is_midi, read_line
from csi.notes.headers import Column, columns_of, known_needs, times_named
from csi.storage.delimited import NumberRow, number_rows

LOWEST, HIGHEST = 24, 108  # C1 and C8
PLAIN = ("onset", "offset", "pitch")  # the columns of a file with no header
VOCADITO_COLUMNS = ("onset", "hertz", "duration")
NUMBER = re.compile(r"(?i)[-+]?(\.?\d[-+.\de]*|nan|inf)")
SHORTEST, LONGEST = 0.005, 30  # seconds; if a file's usual note lasts less or more, its times are misread


class Labels(NamedTuple):
    notes: np.ndarray
    impossible: tuple[str, ...] = ()
    left_out: tuple[tuple[float, float, float], ...] = ()  # the notes that those reports are of


def fault(onset: float, offset: float, pitch: float) -> str:
    if any(map(math.isnan, (onset, offset, pitch))):
        return "a note's time or pitch is NaN"
    if not 0 <= onset < offset < math.inf:
        return f"a note cannot last from {onset:g} to {offset:g} s"
    return "" if LOWEST <= pitch <= HIGHEST else f"nobody sings MIDI pitch {pitch:g}"


def possible(rows: dict[str, tuple[float, float, float]]) -> Labels:
    """From each note's place in its file, and its onset, offset and pitch."""
    reports = tuple(f"{place}: {reason}" for place, row in rows.items() if (reason := fault(*row)))
    if len(reports) > max(1, len(rows) / 2):
        mend = "Write onset and offset in seconds and then a MIDI pitch, or name the columns in a header."
        raise CsiError(f"{reports[0]}, and most of its notes are as impossible. {mend}")
    notes = np.array([row for row in rows.values() if not fault(*row)], float).reshape(-1, 3)
    if len(notes) and not SHORTEST <= (usual := np.median(notes[:, 1] - notes[:, 0])) <= LONGEST:
        mend = "Write times in seconds, or with a header such as onset_ms, and with no mark between thousands."
        raise CsiError(f"{next(iter(rows))}: this file's notes would last about {usual:g} s each. {mend}")
    return Labels(
        notes[np.argsort(notes[:, 0], kind="stable")], reports, tuple(row for row in rows.values() if fault(*row))
    )


def _note(columns: Sequence[Column], cells: Sequence[Any]) -> tuple[float, float, float]:
    onset, end, pitch = (column.value(float(cells[column.place])) for column in columns)
    return onset, end + onset if columns[1].holds == "duration" else end, pitch


def _numbers(row: NumberRow) -> int:
    return sum(bool(NUMBER.fullmatch(cell)) for cell in row.cells)


def _is_comment(row: NumberRow) -> bool:
    """A spreadsheet's #N/A is none."""
    return row.cells[0].startswith("#") and not re.match(r"#[A-Z/0]+[!?]?$", row.cells[0])


def _names(row: NumberRow) -> list[str]:
    """Without the mark of a comment, and with each unit in brackets joined to its name."""
    names: list[str] = []
    for cell in row.cells[row.cells[0] in ("#", "%") and row.separator == " " :]:
        if names and row.separator == " " and cell.startswith(("(", "[")):
            names[-1] += f" {cell}"
        else:
            names.append(cell)
    return names


def _header(above: Sequence[NumberRow], first: NumberRow | None) -> NumberRow | None:
    """Of the rows above the first note. A title is told from a header of unknown names by its shape."""

    def is_header(row: NumberRow) -> bool:
        names = list(filter(None, _names(row)))
        fits = first and row.separator == first.separator and len(names) >= max(3, _numbers(first) - 1)
        titled = row.separator == " " and first and len(names) != len(first.cells)
        if first and len(names) == len(first.cells) and times_named(names) >= 2 and _is_comment(row):
            return True  # as NumPy writes one, whatever parts the cells
        return known_needs(names) >= 2 + bool(first and row.separator != first.separator) or bool(fits and not titled)

    return max(filter(is_header, reversed(above)), key=lambda row: known_needs(_names(row)), default=None)


def _refuse_second_pitch(path: Path, rows: Sequence[NumberRow], named: int) -> None:
    """With no header, a further column that moves within the range of a voice may be the pitch, after a velocity."""
    for place in range(named, min((len(row.cells) for row in rows), default=0)):
        with suppress(ValueError):
            values = np.array([float(row.cells[place]) for row in rows])
            if values.min() < values.max() and np.mean((values >= LOWEST) & (values <= HIGHEST)) > 0.5:
                mend = "Name the columns in a first row, such as onset, offset, pitch and velocity."
                raise CsiError(f"{path} has no header, and its column {place + 1} could also be the pitch. {mend}")


def read_text(path: Path, names: Sequence[str] = PLAIN) -> Labels:
    """The columns have these `names` unless the file has a header."""
    # Audacity follows a label with a row for its range of frequencies, which starts with a backslash.
    rows = [row for row in number_rows(path) if row.cells[0] != "\\"]
    usual = Counter(row.separator for row in rows if _numbers(row)).most_common(1)
    is_note = [_numbers(row) >= min(2, len(row.cells)) and row.separator == usual[0][0] for row in rows]
    begin = next((at for at, row in enumerate(rows) if is_note[at] or _numbers(row) == len(row.cells) > 2), len(rows))
    header = _header(rows[:begin], rows[begin] if begin < len(rows) else None)
    if rows and begin == len(rows) and not header:
        raise CsiError(f"{path} has no row of numbers. Write each note as its onset, offset and MIDI pitch.")
    names = _names(header) if header else names
    numeric = [at for row in rows[begin : begin + 1] for at, cell in enumerate(row.cells) if NUMBER.fullmatch(cell)]
    columns = columns_of(names, f"{path}, line {header.line}" if header else str(path), numeric)
    rows = rows[rows.index(header) + 1 if header else begin :]
    rows = [row for row in rows if not _is_comment(row) and not (header and row.cells == header.cells)]
    if all(len(row.cells) == 1 for row in rows):  # as some copies of ISMIR2014 are
        rows = [rows[at]._replace(cells=[row.cells[0] for row in rows[at : at + 3]]) for at in range(0, len(rows), 3)]
    if not header and names == PLAIN:
        _refuse_second_pitch(path, rows, len(names))
    notes = {}
    for line, cells, separator in rows:
        # basic-pitch's last column runs on, with a bend for each frame, and so may a lyric among spaces.
        runs_on = "bend" in names[-1].lower() or (separator == " " and not NUMBER.fullmatch(cells[-1]))
        if header and any(cells[len(names) :]) and not runs_on:
            raise CsiError(f"{path}, line {line}: the row has more cells than the header. Name every column.")
        try:
            notes[f"{path}, line {line}"] = _note(columns, cells)
        except (ValueError, IndexError):
            wanted = ", ".join(names[column.place] for column in columns)
            raise CsiError(f"{path}, line {line}: a note needs a number for each of {wanted}.") from None
    return possible(notes)


def listed_labels(rows: Any, place: str) -> Labels:
    """From a list of [onset, offset, pitch], as JSON or MIDI gives it, or of records whose keys are like a header."""
    columns_for = cache(partial(columns_of, place=place))
    try:
        rows = [_note(columns_for(tuple(row)), [*row.values()]) if isinstance(row, dict) else row for row in rows]
        notes = [(float(onset), float(offset), float(pitch)) for onset, offset, pitch in rows]
    except (TypeError, ValueError):
        raise CsiError(f"{place}: its notes must be a list of [onset, offset, pitch].") from None
    return possible({f"{place}, note {number}": note for number, note in enumerate(notes, 1)})


def read_labels(path: Path, every_track: bool = False) -> Labels:
    """Text, or the first pitched part of a MIDI file."""
    if is_midi(path):
        return listed_labels(read_line(path, every_track), str(path))
    return read_text(path)


def parse_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except OSError as error:
        raise CsiError(f"Cannot read {path}: {error.strerror}.") from None
    except ValueError as error:
        raise CsiError(f"{path} is not JSON: {error}.") from None
    except RecursionError:
        raise CsiError(f"{path} is nested too deeply to be read. Check that it is the right file.") from None


def read_json(path: Path) -> dict[str, Any]:
    if not isinstance(document := parse_json(path), dict):
        raise CsiError(f'{path} must map the id of each clip to a value, as in {{"1": ...}}.')
    return document
