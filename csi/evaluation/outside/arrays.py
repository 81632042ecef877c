"""Arrays of numbers as other programs save them: .npy, .npz, or text with or without names. Never a pickle.

A file is told by its first bytes, not by its name. A .npy file is memory-mapped.
"""

import re
import zipfile
import zlib
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from csi.errors import CsiError
from csi.storage.delimited import cells_of, number_separator, read_lines
from csi.storage.tables import unguarded

_MISSING = ("", "NA", "N/A", "n/a", "#N/A", "-")  # as pandas, R and spreadsheets write NaN
_CORNERS = ("", "track", "id", "name", "index", "query", "path", "q/r")  # headings of a column of names
_LABELS = {"work", "label", "labels", "class", "clique", "target", "track", "id", "index", "split", "role"}


@dataclass(frozen=True)
class Array:
    values: np.ndarray
    rows: Sequence[str] = ()  # names, where the file gives them
    columns: Sequence[str] = ()
    counts: np.ndarray | None = None  # if set, each named row is so many rows of `values`
    stored: Mapping[str, np.ndarray] = field(default_factory=dict)  # all the arrays of a file that has `counts`

    @property
    def matching(self) -> str:
        """A run's vectors.npz says how its rows are compared."""
        return str(self.stored.get("matching", ""))

    def __len__(self) -> int:
        return len(self.values if self.counts is None else self.counts)


def _not_numbers(name: object, why: str = "") -> CsiError:
    return CsiError(f"{name} is not an array of numbers{why}. Write it with numpy.save, numpy.savez or numpy.savetxt.")


def _real(values: np.ndarray, name: object) -> np.ndarray:
    if values.dtype.kind not in "fiub" or not values.ndim:
        raise _not_numbers(name, f", but {values.dtype} of shape {values.shape}")
    return values


def _joined(parts: Sequence[np.ndarray], names: Sequence[str], name: object) -> Array:
    """From a vector, or from several, for each row."""
    for label, part in zip(names or range(1, len(parts) + 1), parts, strict=True):
        if _real(part, f"{name}: the array {label}").ndim > 2 or part.shape[-1] != parts[0].shape[-1]:
            raise CsiError(
                f"{name}: the array {label} has shape {part.shape}, and the first has {parts[0].shape}. "
                "Keep one array in all, or one of (segments, size) for each track."
            )
    blocks = list(map(np.atleast_2d, parts))
    return Array(np.concatenate(blocks), names, counts=np.array([len(block) for block in blocks]))


def _with_names(array: Array, texts: list[np.ndarray], name: object) -> Array:
    if len(texts) > 1:
        raise CsiError(f"{name} has {len(texts)} arrays of text. Keep only the one that names its rows.")
    names = texts[0].astype(str).tolist() if texts else []
    if names and len(names) != len(array):
        raise CsiError(f"{name} has {len(array):,} rows and {len(names):,} names. Give each row one name.")
    return replace(array, rows=names)


def _from_named(arrays: Mapping[str, np.ndarray], name: object) -> Array:
    texts = [each for each in arrays.values() if each.dtype.kind in "US" and each.ndim == 1]
    if {"vectors", "counts"} <= arrays.keys():
        vectors, counts = _real(arrays["vectors"], name), arrays["counts"]
        whole = counts.ndim == 1 and counts.dtype.kind in "iu" and (counts >= 0).all()
        if vectors.ndim != 2 or not whole or counts.sum() != len(vectors):
            raise CsiError(f"{name}: `counts` must be whole numbers that add up to the rows of `vectors`.")
        array = Array(vectors, counts=counts.astype(int), stored=arrays)
        return _with_names(array, texts, name)
    numbers = [each for each in arrays.values() if each.dtype.kind not in "US"]
    if len(numbers) == 1 and len(arrays) == 1 + len(texts):
        return _with_names(Array(_real(numbers[0], name)), texts, name)
    if not arrays:
        raise _not_numbers(name)
    if set(unnamed := [f"arr_{number}" for number in range(len(arrays))]) == arrays.keys():
        return _joined([arrays[key] for key in unnamed], (), name)
    return _joined(list(arrays.values()), list(arrays), name)


def _refuse_labels(columns: Sequence[str], tracks: Container[str], name: object) -> None:
    """A column of numbered works would pass for one more dimension, and give the answers away."""
    for heading in columns:
        if heading.lower() in _LABELS and heading not in tracks:
            raise CsiError(f"{name} has a column {heading!r} among its numbers. Keep only a first column of names.")


def as_array(given: Any, name: str) -> Array:
    """From an array, a list of each row's arrays, a mapping from names to them, or a table such as pandas's.

    A table's rows and columns have names only if those are text, since it may have been sorted after it was numbered.
    """
    try:
        if hasattr(given, "index") and hasattr(given, "columns"):
            rows, columns = ([each for each in axis if isinstance(each, str)] for axis in (given.index, given.columns))
            values = _real(np.asarray(given), name)
            _refuse_labels(columns, rows, name)
            return Array(
                values, rows if len(rows) == len(values) else (), columns if len(columns) == values.shape[1] else ()
            )
        if isinstance(given, Mapping):
            return _from_named({str(key): np.asarray(each) for key, each in given.items()}, name)
        if isinstance(given, list | tuple) and len({np.shape(each) for each in given}) > 1:
            return _joined(list(map(np.asarray, given)), (), name)
        return Array(_real(np.asarray(given), name))
    except ValueError:
        raise _not_numbers(name) from None


def _number(cell: str) -> float | None:
    if "_" in cell:  # Python would read the id 1_2 as 12
        return None
    try:
        return np.nan if cell in _MISSING else float(cell.replace(",", "."))
    except ValueError:
        return None


def _counted(cells: Sequence[str]) -> bool:
    """Whether they only number the rows or columns, as pandas and R do."""
    return any(
        list(cells) == [f"{v}{first + n}" for n in range(len(cells))] for v, first in (("", 0), ("", 1), ("V", 1))
    )


def _are_names(cells: Sequence[str], known: Container[str]) -> bool:
    distinct_and_known = len(set(cells)) == len(cells) and all(cell in known for cell in cells)
    return distinct_and_known or any(_number(cell) is None for cell in cells)


def _is_title(cells: list[str], separator: str, width: int) -> bool:
    """It starts with a word, and fills one cell. Spaces cut it into more, but hardly into a full row's `width`."""
    filled = list(filter(None, cells))
    if filled and _number(filled[0]) is not None:
        return False
    return len(filled) < 2 or (separator == " " and abs(len(filled) - width) > 1)


def _is_header(first: list[str], second: list[str], known: Container[str]) -> bool:
    if len(first) == len(second) - 1 or any(_number(cell) is None for cell in first[1:]):
        return True
    if first[0].lower() in _CORNERS:  # an empty one may be a NaN on the diagonal
        return bool(first[0]) or _counted(first[1:]) or _are_names(first[1:], known)
    above_fractions = any(re.search("[.,]", cell) for cell in second)
    return above_fractions and (_counted(first) or all(cell in known for cell in first))


def _has_row_names(column: list[str], header: list[str], width: int, known: Container[str]) -> bool:
    """Whether the first `column` holds names: the header leaves room for them, or they are words or known ids."""
    if header and (len(header) == width - 1 or header[0].lower() in _CORNERS):
        return True
    return _number(column[-1]) is None or (column[0] in known and _are_names(column, known))


def _row(path: Path, number: int, cells: list[str], width: int) -> np.ndarray:
    if len(cells) != width:
        raise CsiError(
            f"{path}, line {number}: the row has {len(cells):,} numbers, and the first has {width:,}. "
            "Make all rows equally long; a matrix needs both its triangles."
        )
    try:
        return np.array(cells, float)
    except ValueError:
        values = list(map(_number, cells))
    if None in values:
        raise _not_numbers(path, f": line {number} has {cells[values.index(None)][:40]!r}")
    return np.array(values)


def _table(path: Path, lines: list[tuple[int, str]], known: Container[str]) -> Array:
    """From lines with their numbers. Each is split only when needed, since all their cells could fill the memory."""
    separator = number_separator(lines[-1][1])
    if all(line.rstrip(" ").endswith(separator) for _, line in lines[-2:]):  # after every cell, the last too
        lines = [(number, line.rstrip(" ").removesuffix(separator)) for number, line in lines]

    def cells(at: int) -> list[str]:
        return cells_of(lines[at][1], separator)

    while len(lines) > 1 and _is_title(cells(0), separator, len(cells(-1))):
        del lines[0]
    header = []
    if len(lines) > 1 and _is_header(cells(0), cells(1), known):
        header = list(map(unguarded, cells(0)))
        del lines[0]
    width, names = len(cells(0)), [unguarded(cells(at)[0]) for at in range(len(lines))]
    start = 1 if _has_row_names(names, header, width, known) else 0  # of each row's numbers
    if (count := width - start) < 1:
        raise _not_numbers(path)
    values = np.stack([_row(path, number, cells(at)[start:], count) for at, (number, _) in enumerate(lines)])
    if header and len(header) not in (width, count):
        raise CsiError(f"{path}: its header has {len(header):,} cells, and its rows have {width:,}. Make them agree.")
    return Array(values, names if start else (), header[-count:])


def _uncommented(line: str, known: Container[str]) -> str:
    """A comment is dropped, unless it lists tracks: numpy.savetxt writes a header as one."""
    if not line.startswith("# "):
        return line
    words = re.split(r"[\s,;|]+", line[2:].strip())
    return line[2:] if len(words) > 3 and all(word in known for word in words[1:]) else ""


def _from_text(path: Path, known: Container[str]) -> Array:
    """In MIREX's form, a numbered list of files comes first, and then a table whose corner is Q/R."""
    numbered = enumerate((_uncommented(line, known) for line in read_lines(path)), 1)
    lines = [(number, line) for number, line in numbered if line.strip(' \t,;"')]
    if not lines:
        raise _not_numbers(path)
    corner = next((at for at, (_, line) in enumerate(lines) if re.match(r"Q/R\s", line)), 0)
    listed = (re.match(r"\s*(\d+)\s+(\S.*)", line) for _, line in lines[:corner])
    files = {found[1]: found[2].strip() for found in listed if found}
    table = _table(path, lines[corner:], known)
    _refuse_labels(table.columns, known, path)

    def names(cells: Sequence[str]) -> list[str]:
        if not files and _counted(cells) and not all(cell in known for cell in cells):
            return []
        return [files.get(cell, cell) for cell in cells]

    return replace(table, rows=names(table.rows), columns=names(table.columns))


def read_array(path: Path, known: Container[str] = ()) -> Array:
    """`known` holds the names that rows are expected to have."""
    if path.is_dir():
        raise CsiError(f"{path} is a folder. Name one .npy, .npz or text file.")
    with path.open("rb") as file:
        start = file.read(512)
    try:
        if start.startswith(b"\x93NUMPY"):
            return Array(_real(np.load(path, "r"), path))
        if start.startswith(b"PK"):
            with np.load(path) as stored:
                arrays = dict(stored)
            if not all(isinstance(each, np.ndarray) for each in arrays.values()):  # such as torch.save's archive
                raise ValueError
            return _from_named(arrays, path)
        if start.startswith(b"\x80") or (b"\0" in start and not start.startswith((b"\xff\xfe", b"\xfe\xff"))):
            raise ValueError
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error):
        raise _not_numbers(path, ": it is cut short, of another format, or a pickle, which is never loaded") from None
    return _from_text(path, known)
