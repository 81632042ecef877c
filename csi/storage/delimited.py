"""Lists as people save them: lines of UTF-8 text, split into cells so that a stray quote never swallows a row.

Line numbers start at 1. Cells lose the spaces around them.
"""

import csv
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from csi.errors import CsiError

SEPARATORS = ",;\t|"
MAX_LINES = 5_000_000
MAX_BYTES = 2 << 30
_LONGEST_CELL = 200  # lines
_ADDRESS = re.compile(r"://|\.[A-Za-z]\w{1,3}$")


def read_lines(path: Path) -> list[str]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise CsiError(f"{path} is larger than {MAX_BYTES >> 30} GiB, the limit for a list. Split it.")
        with path.open(encoding="utf-8-sig") as file:
            blocks, count = [], 0
            for block in iter(partial(file.read, 1 << 22), ""):
                blocks.append(block)
                count += block.count("\n")
                if count > MAX_LINES + 1:
                    raise CsiError(f"{path} has more than {MAX_LINES:,} rows, the limit for a list. Split it.")
        if not any("\0" in block for block in blocks):
            return "".join(blocks).split("\n")
    except OSError as error:
        raise CsiError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeError:
        pass
    raise CsiError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.")


def _unquoted(text: str, separator: str) -> list[str] | None:
    """The cells of one record, or None if its quotes do not pair up."""
    try:
        return next(csv.reader([text], delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        closed = re.sub(rf'" +(?={re.escape(separator)}|$)', '"', text)  # spaces typed after a closing quote
        return None if closed == text else _unquoted(closed, separator)


def cells_of(line: str, separator: str) -> list[str]:
    """The cells of a line. Quotes that do not pair up are part of the text."""
    return [cell.strip() for cell in ('"' in line and _unquoted(line, separator)) or line.split(separator)]


def rows(path: Path, lines: list[str], first: int, separator: str, width: int) -> Iterator[tuple[int, list[str]]]:
    """The line number and cells of each row that is not blank, from `lines[first]` on. A full row has `width` cells."""

    def like_a_row(line: str) -> bool:
        cells = line.split(separator)
        return len(cells) >= width or (len(cells) > 1 and any(_ADDRESS.search(cell.strip('" ')) for cell in cells))

    done = first
    while done < len(lines):
        line, number = lines[done], done + 1
        done += 1
        cells = _unquoted(line, separator) if '"' in line else None
        if cells is None and line.count('"') % 2:  # a cell of several lines, or a stray quote
            ahead = range(done, min(done + _LONGEST_CELL, len(lines)))
            last = next((index for index in ahead if lines[index].count('"') % 2), None)
            if last is not None and (cells := _unquoted("\n".join(lines[done - 1 : last + 1]), separator)):
                if sum(map(like_a_row, lines[done - 1 : last + 1])) > 1:
                    raise CsiError(
                        f'{path}, line {number}: a quote (") opens here and closes on line {last + 1}, which would '
                        "make one row of several. Remove it, or keep the cell on one line."
                    )
                done = last + 1
        cells = [cell.strip() for cell in cells or line.split(separator)]
        if any(cells):
            yield number, cells
