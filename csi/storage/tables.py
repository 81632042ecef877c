"""CSV that is safe to open in a spreadsheet.

Text that a spreadsheet would run as a formula gets a leading apostrophe, which `unguarded` takes off again.
Numbers are written as they are, and None as an empty cell.
"""

import csv
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TextIO

from csi.storage.atomic import replacing

Record = dict[str, Any]  # one row at full precision, by its columns' names
Row = Mapping[str, Any] | Sequence[Any]

# Text that already starts with apostrophes is guarded too, so that taking one off is never wrong.
_FORMULA = re.compile(r"'*(?:\s*[=+\-@]|[\t\r])")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def _guarded(cell: Any) -> Any:
    text = str(cell) if isinstance(cell, Path) else cell
    return f"'{text}" if isinstance(text, str) and _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def unguarded(cell: str) -> str:
    """The text that was written as this cell."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def stream_csv(stream: TextIO, columns: Sequence[str], rows: Iterable[Row]) -> None:
    """Write a header and rows. A row is a sequence of cells, or a mapping in which a missing column is empty."""
    minimal = csv.writer(stream, lineterminator="\n")
    quoted = csv.writer(stream, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    minimal.writerow(map(_guarded, columns))
    for row in rows:
        cells = [_guarded(cell) for cell in (map(row.get, columns) if isinstance(row, Mapping) else row)]
        # Python before 3.13 leaves a carriage return unquoted, and it would end the row.
        (quoted if any(isinstance(cell, str) and "\r" in cell for cell in cells) else minimal).writerow(cells)


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Row]) -> None:
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        stream_csv(file, columns, rows)
