"""Tables as people save them: lines of UTF-8 text, split into cells so that a stray quote never swallows a row.

Line numbers start at 1. Cells lose the spaces around them, and column names are read in lower case.
"""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from csi.errors import CsiError
from csi.storage.addresses import masked_message
from csi.storage.tables import unguarded

SEPARATORS = "\t;|,"  # of two that read a line equally well, the first is taken
MAX_LINES = 5_000_000
MAX_BYTES = 2 << 30
_HEADER_WITHIN, _LONGEST_CELL = 100, 200  # lines
_FENCE = re.compile(r"^ *```\w* *$", re.MULTILINE)  # around a table that was copied from a chat or a README
_ADDRESS = re.compile(r"://|\.[A-Za-z]\w{1,3}$")
_NUMBER = re.compile(r"[-+]?(\d*[.,]?\d+\.?(e[-+]?\d+)?|nan?|inf)", re.IGNORECASE)


def read_lines(path: Path) -> list[str]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise CsiError(f"{path} is larger than {MAX_BYTES >> 30} GiB, the limit for a list. Split it.")
        text = path.read_text(encoding="utf-8-sig")
        if "\0" in text:
            raise UnicodeError
    except OSError as error:
        raise CsiError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeError:
        raise CsiError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
    if text.count("\n") > MAX_LINES + 1:
        raise CsiError(f"{path} has more than {MAX_LINES:,} rows, the limit for a list. Split it.")
    return _FENCE.sub("", text).split("\n")


def _unquoted(text: str, separator: str) -> list[str] | None:
    """The cells of one record, or None if its quotes do not pair up."""
    try:
        return next(csv.reader([text], delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        closed = re.sub(rf'" +(?={re.escape(separator)}|$)', '"', text)  # spaces typed after a closing quote
        return None if closed == text else _unquoted(closed, separator)


def cells_of(line: str, separator: str) -> list[str]:
    """The cells of a line. Quotes that do not pair up are part of the text, and a space stands for any run of them."""
    if separator == " ":
        line = " ".join(line.split())
    cells = _unquoted(line, separator) if '"' in line else None
    return [cell.strip() for cell in cells or line.split(separator)]


def _separator(line: str, merit: Callable[[list[str]], int]) -> str | None:
    """Of the `SEPARATORS` that stand outside a line's quotes, the one whose cells have most `merit`."""
    outside = re.sub('"[^"]*"', "", line)
    found = [each for each in SEPARATORS if each in outside]
    return max(found, key=lambda each: merit(cells_of(line, each)), default=None)


def _numbers(cells: list[str]) -> int:
    return sum(bool(_NUMBER.fullmatch(cell)) for cell in cells)


def number_separator(line: str) -> str:
    """What parts a row of numbers, which may start with a name. It is a space in `0,5 1,25 69`."""
    found = _separator(line, _numbers) or " "
    if found == "\t" and not any(" " in cell for cell in cells_of(line, found)[1:]):
        return found
    _, *spaced = cells_of(line, " ")
    return " " if 1 < len(spaced) == _numbers(spaced) else found


class NumberRow(NamedTuple):
    line: int
    cells: list[str]
    separator: str


def number_rows(path: Path) -> Iterator[NumberRow]:
    """Each line that is not blank, of a table of numbers. It may lack a header, and have spaces between its cells.

    A comma is a decimal point if something else already parts the cells.
    """
    lines = read_lines(path)
    # Tabs that start a line only indent it, unless the first line has an empty cell there, as over a column of indices.
    indexed = lines[0].startswith("\t") and not all(line.startswith("\t") for line in lines if line.strip())
    for number, line in enumerate(lines, 1):
        line = line.rstrip().lstrip(" ") if indexed else line.strip()
        separator = number_separator(line)
        cells = [cell.strip(' "').replace(",", ".") for cell in cells_of(line, separator)]
        if any(cells):
            yield NumberRow(number, cells, separator)


def _rows(path: Path, lines: list[str], first: int, separator: str, width: int) -> Iterator[tuple[int, list[str]]]:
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


def _header(path: Path, lines: list[str], needed: Sequence[set[str]]) -> tuple[int, str, list[str]]:
    """The header's line number, separator and names."""

    def names_in(cells: list[str]) -> list[str]:
        """Empty unless the needed ones are among them."""
        names = [unguarded(cell).lower() for cell in cells]
        return names if all(group.intersection(names) for group in needed) else []

    for number, line in enumerate(lines[:_HEADER_WITHIN], 1):
        separator = _separator(line, lambda cells: len(names_in(cells))) or ","
        if names := names_in(cells_of(line, separator)):
            if twice := [name for name in names if name and names.count(name) > 1]:
                raise CsiError(f"{path}, line {number}: two columns are named {twice[0]}. Rename one.")
            return number, separator, names
    wanted = " and ".join(" or ".join(f"`{name}`" for name in sorted(group)) for group in needed)
    first = next((line for line in lines if line.strip()), "")
    raise CsiError(f"{path} needs a header row that names {wanted}. It begins: {masked_message(first)[:80]!r}")


def named_rows(path: Path, needed: Sequence[set[str]]) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's line, and its cells that are not empty. The header must name a column of each `needed` set."""
    lines = read_lines(path)
    first, separator, names = _header(path, lines, needed)
    width = max(index for index, name in enumerate(names, 1) if name)
    for number, cells in _rows(path, lines, first, separator, width):
        if cells[0].lower() == names[0] and [cell.lower() for cell in cells] == names:
            continue  # the header again, where two lists were joined
        if any(cells[width:]):
            mend = f"Put quotes around text with {separator!r}."
            raise CsiError(f"{path}, line {number}: the row has more cells than the header. {mend}")
        yield number, {name: unguarded(cell) for name, cell in zip(names, cells, strict=False) if name and cell}
