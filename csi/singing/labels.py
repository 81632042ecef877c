"""Note labels from text, JSON or MIDI, as rows of onset, offset and pitch sorted by onset.

A note that nobody could sing is left out, and reported with its file and line.
"""

import json
import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from csi.errors import CsiError
from csi.notes import read_line
from csi.storage.delimited import read_lines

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


def fault(onset: float, offset: float, pitch: float) -> str:
    if not 0 <= onset < offset < math.inf:
        return f"a note cannot last from {onset:g} to {offset:g} s"
    return "" if LOWEST <= pitch <= HIGHEST else f"nobody sings MIDI pitch {pitch:g}"


def possible(rows: Sequence[Sequence[float]], places: Sequence[str]) -> Labels:
    faults = [fault(*row) for row in rows]
    reports = tuple(f"{place}: {reason}" for place, reason in zip(places, faults, strict=True) if reason)
    if len(reports) > max(1, len(rows) / 2):
        mend = "Write onset and offset in seconds and then a MIDI pitch, or name the columns in a header."
        raise CsiError(f"{reports[0]}, and most of its notes are as impossible. {mend}")
    notes = np.array([row for row, reason in zip(rows, faults, strict=True) if not reason], float).reshape(-1, 3)
    return Labels(notes[np.argsort(notes[:, 0], kind="stable")], reports)


def note_cells(line: str) -> list[str]:
    """A comma is a decimal point if something else already parts the cells."""
    line = line.strip()
    if re.search("[;\t|]", line):
        cells = re.split("[;\t|]", line)
    elif line.startswith('"'):
        cells = re.findall(r'"[^"]*"|[^,\s]+', line)
    else:
        cells = (
            line.split(",") if "," in line and not re.fullmatch(r"([-\d]+(,\d+)?(\s+|$)){3,}", line) else line.split()
        )
    cells = [cell.strip(' "').replace(",", ".") for cell in cells]
    return cells if any(cells) else []


def header_of(cells: list[str]) -> tuple[str, ...]:
    """What each column holds, if the cells name all that a note needs."""
    names = tuple(next((key for key, word in NAMES.items() if re.match(word, cell.lower())), "") for cell in cells)
    enough = all(set(names) & either for either in ({"onset"}, {"offset", "duration"}, {"pitch", "hertz"}))
    return names if enough else ()


def text_rows(path: Path, columns: tuple[str, ...]) -> Iterator[tuple[int, dict[str, float]]]:
    lines = [(number, cells) for number, line in enumerate(read_lines(path), 1) if (cells := note_cells(line))]
    while lines and not re.fullmatch(NUMBER, next(filter(None, lines[0][1]))):  # a title or a header
        if header := header_of(lines.pop(0)[1]):
            columns = header
            break
        if not lines:
            raise CsiError(f"{path} has no row of numbers. Write each note as its onset, offset and MIDI pitch.")
    if all(len(cells) == 1 for _, cells in lines):  # as some copies of ISMIR2014 are
        lines = [(lines[at][0], [cells[0] for _, cells in lines[at : at + 3]]) for at in range(0, len(lines), 3)]
    for number, cells in lines:
        try:
            yield number, {name: float(cells[columns.index(name)]) for name in columns if name}
        except (ValueError, IndexError):
            wanted = ", ".join(dict.fromkeys(filter(None, columns)))
            raise CsiError(f"{path}, line {number}: a note needs a number for each of {wanted}.") from None


def read_text(path: Path, columns: tuple[str, ...] = PLAIN) -> Labels:
    rows, places = [], []
    for number, row in text_rows(path, columns):
        offset = row["offset"] if "offset" in row else row["onset"] + row["duration"]
        pitch = row["pitch"] if "pitch" in row else 69 + 12 * math.log2(max(row["hertz"], 1e-3) / 440)
        rows.append((row["onset"], offset, pitch))
        places.append(f"{path}, line {number}")
    return possible(rows, places)


def read_labels(path: Path) -> Labels:
    """Text, or the first track of a MIDI file that has notes."""
    if path.suffix.lower() not in (".mid", ".midi"):
        return read_text(path)
    notes = read_line(path).tolist()
    return possible(notes, [f"{path}, note {number + 1}" for number in range(len(notes))])


def read_json(path: Path) -> dict[str, Any]:
    try:
        document = json.loads(path.read_bytes())
    except OSError as error:
        raise CsiError(f"Cannot read {path}: {error.strerror}.") from None
    except ValueError as error:
        raise CsiError(f"{path} is not JSON: {error}.") from None
    if not isinstance(document, dict):
        raise CsiError(f'{path} must map the id of each clip to a value, as in {{"1": ...}}.')
    return document


def json_labels(rows: Any, place: str) -> Labels:
    try:
        notes = [(float(onset), float(offset), float(pitch)) for onset, offset, pitch in rows]
    except (TypeError, ValueError):
        raise CsiError(f"{place}: its notes must be a list of [onset, offset, pitch].") from None
    return possible(notes, [f"{place}, note {number + 1}" for number in range(len(notes))])
