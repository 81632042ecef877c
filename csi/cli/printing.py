"""Results on standard output: aligned for a terminal, CSV for a pipe, or JSON. All three name the columns alike."""

import json
import sys
import textwrap
from collections.abc import Iterable, Sequence
from itertools import chain, islice, zip_longest
from typing import Any

from csi.storage.tables import Record, stream_csv

MEASURED = 500  # rows of a stream that set its columns' widths
NARROWEST = 12  # letters in a line of wrapped text


def shown(value: Any) -> str:
    text = "" if value is None else f"{value:.4g}" if isinstance(value, float) and abs(value) < 1e3 else str(value)
    return "".join(letter if letter.isprintable() else " " for letter in text)


def print_aligned(records: Sequence[Record]) -> None:
    columns = list(dict.fromkeys(key for record in records for key in record))
    _print_columns(columns, records, len(records))


def _print_columns(columns: Sequence[str], records: Iterable[Record], measured: int) -> None:
    rows = ([shown(record.get(column)) for column in columns] for record in records)
    first = [columns, *islice(rows, measured)]
    widths = [max(map(len, column)) for column in zip(*first, strict=True)]
    for row in chain(first, rows):
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def print_fitted(records: Sequence[Record], width: int) -> None:
    """Aligned, with the widest columns narrowed until a line fits. Their text goes on in the lines below."""
    columns = list(dict.fromkeys(key for record in records for key in record))
    rows = [columns, *([shown(record.get(column)) for column in columns] for record in records)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    words = [max(len(word) for cell in column for word in (*cell.split(), "")) for column in zip(*rows, strict=True)]
    least = [max(NARROWEST, word if word <= width * 2 // 3 else 0) for word in words]  # so that names stay whole
    for _ in range(sum(widths) + 2 * (len(widths) - 1) - width):
        widths[max(range(len(widths)), key=lambda at: (widths[at] > least[at], widths[at]))] -= 1
    for row in rows:
        wrapped = [textwrap.wrap(cell, each, break_on_hyphens=False) for cell, each in zip(row, widths, strict=True)]
        for line in zip_longest(*wrapped, fillvalue=""):
            print("  ".join(cell.ljust(each) for cell, each in zip(line, widths, strict=True)).rstrip())


def _within_a_screen(records: Sequence[Record], wanted: Sequence[str]) -> list[Record]:
    """The `wanted` columns that say something. A flag says nothing while it is false, and nor does a single query."""

    def says_something(column: str) -> bool:
        cells = {record.get(column) for record in records}
        if column == "query":
            return len(cells) > 1
        return any(cells) if column == "missing" else not cells <= {None, ""}

    columns = list(filter(says_something, wanted))
    return [{column: record[column] for column in columns} for record in records]


def print_rows(result: Record | list[Record], as_json: bool, on_a_terminal: Sequence[str] = ()) -> None:
    """`on_a_terminal` are the columns that people read, where all would not fit."""
    records = result if isinstance(result, list) else [result]
    if as_json:
        print(json.dumps(result, indent=1))
    elif records and sys.stdout.isatty():
        print_aligned(_within_a_screen(records, on_a_terminal) if on_a_terminal else records)
    elif records:
        stream_csv(sys.stdout, list(records[0]), records)


def stream_rows(columns: Sequence[str], records: Iterable[Record], as_json: bool) -> None:
    """As `print_rows`, but it begins before the last record is known."""
    if as_json:
        print("[", end="")
        for number, record in enumerate(records):
            print(",\n" if number else "\n", json.dumps(record), end="")
        print("\n]")
    elif sys.stdout.isatty():
        _print_columns(columns, records, MEASURED)
    else:
        stream_csv(sys.stdout, columns, records)


def print_sections(sections: dict[str, list[Record]], as_json: bool) -> None:
    if as_json:
        print(json.dumps(sections, indent=1))
        return
    for name, records in sections.items():
        if records:
            print(f"{name.capitalize()}:")
            print_aligned(records)
            print()
