"""CSV that is safe to open in a spreadsheet.

Text that a spreadsheet would run as a formula gets a leading apostrophe, which `unguarded` takes off again.
Numbers are written as they are, and None as an empty cell. A file's name may hold a line break, or bytes that are not
UTF-8. Those are written as in a web address, such as `caf%E9.wav`.
"""

import csv
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TextIO
from urllib.parse import quote

from csi.storage.atomic import replacing

Record = dict[str, Any]  # one row at full precision, by its columns' names
Row = Mapping[str, Any] | Sequence[Any]

# Text that already starts with apostrophes is guarded too, so that taking one off is never wrong.
_FORMULA = re.compile(r"'*(?:\s*[=+\-@]|[\t\r])")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_ODD = "[\r\n\udc80-\udcff]"
_NAMES = {"path", "track", "work", "query", "listed_work"}  # columns that may come from the names of files


def _percents(found: re.Match[str]) -> str:
    return quote(os.fsencode(found[0]))


def printable(name: str) -> str:
    """A file's name as one line of UTF-8."""
    return re.sub(f"%|{_ODD}", _percents, name) if re.search(_ODD, name) else name


def on_disk(name: str) -> str:
    """The name that `printable` may have been given."""
    return re.sub("%(0A|0D|25|[89A-F][0-9A-F])", lambda found: os.fsdecode(bytes.fromhex(found[1])), name)


def _guarded(cell: Any, column: str = "") -> Any:
    if not isinstance(cell, str | Path):
        return cell
    text = printable(str(cell)) if column in _NAMES else re.sub("[\udc80-\udcff]", _percents, str(cell))
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def unguarded(cell: str) -> str:
    """The text that was written as this cell."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def stream_csv(stream: TextIO, columns: Sequence[str], rows: Iterable[Row]) -> None:
    """Write a header and rows. A row is a sequence of cells, or a mapping in which a missing column is empty."""
    minimal = csv.writer(stream, lineterminator="\n")
    quoted = csv.writer(stream, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    minimal.writerow(map(_guarded, columns))
    for row in rows:
        cells = list(map(_guarded, map(row.get, columns) if isinstance(row, Mapping) else row, columns))
        # Python before 3.13 leaves a carriage return unquoted, and it would end the row.
        (quoted if any(isinstance(cell, str) and "\r" in cell for cell in cells) else minimal).writerow(cells)


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Row]) -> None:
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        stream_csv(file, columns, rows)
