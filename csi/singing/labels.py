"""Note labels from text, JSON or MIDI, as rows of onset, offset and pitch sorted by onset.

A note that nobody could sing is left out, and reported with its file and line.
"""

import json
import math
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from csi.errors import CsiError
from csi.notes import is_midi, read_line
from csi.storage.delimited import number_rows

LOWEST, HIGHEST = 24, 108  # C1 and C8
PLAIN = ("onset", "offset", "pitch")
NUMBER = r"[-+]?\.?\d[-+.\deE]*"
NAMES = {
    "onset": r"(onset|start|begin|time)",
    "offset": r"(offset|end|stop)",
    "duration": r"(dur|length)",
    "hertz": r"(hz|hertz|freq|f0)|pitch.*hz",
    "pitch": r"(pitch|midi|note$)",
}


class Labels(NamedTuple):
    notes: np.ndarray
    impossible: tuple[str, ...] = ()
    left_out: tuple[tuple[float, float, float], ...] = ()  # the notes that those reports are of


def fault(onset: float, offset: float, pitch: float) -> str:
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
    return Labels(
        notes[np.argsort(notes[:, 0], kind="stable")], reports, tuple(row for row in rows.values() if fault(*row))
    )


def header_of(cells: list[str]) -> tuple[str, ...]:
    """What each column holds, if the cells name all that a note needs."""
    names = tuple(next((key for key, word in NAMES.items() if re.match(word, cell.lower())), "") for cell in cells)
    enough = all(set(names) & either for either in ({"onset"}, {"offset", "duration"}, {"pitch", "hertz"}))
    return names if enough else ()


def read_text(path: Path, columns: tuple[str, ...] = PLAIN) -> Labels:
    """`columns` holds unless the file has a header."""
    lines = list(number_rows(path))
    while lines and not re.fullmatch(NUMBER, next(filter(None, lines[0][1]))):
        _, words = lines.pop(0)  # a title or a header
        if header := header_of(words):
            columns = header
            break
        if not lines:
            raise CsiError(f"{path} has no row of numbers. Write each note as its onset, offset and MIDI pitch.")
    if all(len(cells) == 1 for _, cells in lines):  # as some copies of ISMIR2014 are
        lines = [(lines[at][0], [cells[0] for _, cells in lines[at : at + 3]]) for at in range(0, len(lines), 3)]
    notes = {}
    for number, cells in lines:
        try:
            row = {name: float(cells[columns.index(name)]) for name in columns if name}
        except (ValueError, IndexError):
            wanted = ", ".join(dict.fromkeys(filter(None, columns)))
            raise CsiError(f"{path}, line {number}: a note needs a number for each of {wanted}.") from None
        offset = row["offset"] if "offset" in row else row["onset"] + row["duration"]
        pitch = row["pitch"] if "pitch" in row else 69 + 12 * math.log2(max(row["hertz"], 1e-3) / 440)
        notes[f"{path}, line {number}"] = row["onset"], offset, pitch
    return possible(notes)


def listed_labels(rows: Any, place: str) -> Labels:
    """From a list of [onset, offset, pitch], as JSON or MIDI gives it, or of records with those keys."""
    try:
        rows = [list(map(row.get, PLAIN)) if isinstance(row, dict) else row for row in rows]
        notes = [(float(onset), float(offset), float(pitch)) for onset, offset, pitch in rows]
    except (TypeError, ValueError):
        raise CsiError(f"{place}: its notes must be a list of [onset, offset, pitch].") from None
    return possible({f"{place}, note {number}": note for number, note in enumerate(notes, 1)})


def read_labels(path: Path, every_track: bool = False) -> Labels:
    """Text, or the first track of a MIDI file that has notes."""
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
