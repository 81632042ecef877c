"""A manifest's column as a *label* of each track: a category, such as the singer, or a number, such as the year.

A label is named by its column, which `:category` or `:number` may follow. An empty cell is no value.
"""

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from csi.corpus.tracks import Track
from csi.errors import CsiError

KINDS = ("category", "number")
_GAPS = {"", "na", "n/a", "#n/a", "nan", "null"}
_NO_NUMBER = _GAPS | {"-", "?", "none", "unknown"}
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d\d?)?")
_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
# Cells that show what a comma means in their column.
_DECIMAL_COMMA = re.compile(r",(\d{1,2}|\d{4,})$|^[-+]?(0?|\d{4,}),|[. ]\d{3},")
_GROUPING_COMMA = re.compile(r",\d{3}[.,]")
_NAMES_SOMETHING = re.compile(r"singer|performer|artist|speaker|work|track|(.*[\W_])?id")


@dataclass(frozen=True)
class Labels:
    are_numbers: bool
    values: Sequence[str | float | None]  # for each track


def tidy_label(typed: str) -> str:
    """As a manifest's header is read."""
    column, colon, kind = typed.lower().rpartition(":")
    return f"{column.strip()}:{kind.strip()}" if colon and kind.strip() in KINDS else typed.lower().strip()


def column_of(label: str) -> str:
    column, colon, kind = label.rpartition(":")
    return column if colon and kind in KINDS else label


def _cells(tracks: Sequence[Track], column: str) -> list[str]:
    return [" ".join(unicodedata.normalize("NFKC", track.texts.get(column, "")).casefold().split()) for track in tracks]


def categories(tracks: Sequence[Track], column: str) -> list[str]:
    """Letter case and spacing do not matter, nor the `.0` that a data frame with gaps puts after an id.

    Nor do the leading zeros that a spreadsheet takes from some ids. What programs write for a gap is no category.
    """
    cells = ["" if cell in _GAPS else re.sub(r"^(\d+)[.,]0+$", r"\1", cell) for cell in _cells(tracks, column)]
    longest = {cell.lstrip("0"): cell for cell in sorted(cells, key=len) if cell.isdecimal()}
    return [longest[cell.lstrip("0")] if cell.isdecimal() else cell for cell in cells]


def _looks_like_numbers(column: str, cells: list[str]) -> bool:
    """Ids are categories. A column's name gives them away, or their leading zeros."""
    given = [cell for cell in cells if cell not in _NO_NUMBER]
    are_ids = _NAMES_SOMETHING.fullmatch(column) or any(re.fullmatch(r"0\d+", cell) for cell in given)
    return not are_ids and sum(bool(re.match(r"\W?\d", cell)) for cell in given) > len(given) / 2


def _numbers(tracks: Sequence[Track], column: str, cells: list[str]) -> list[float | None]:
    has_decimal_commas, has_grouping_commas = (
        any(map(each.search, cells)) for each in (_DECIMAL_COMMA, _GROUPING_COMMA)
    )
    point, between = (",", "[. ']") if has_decimal_commas else (r"\.", "[, ']")
    in_thousands = re.compile(rf"[-+]?[1-9]\d{{0,2}}({between}\d{{3}})+({point}\d*)?")
    found = []
    for track, cell in zip(tracks, cells, strict=True):
        said = f"The column {column} has {track.texts.get(column)!r} for the track {track.track}"
        if _EITHER_WAY.fullmatch(cell) and not (has_decimal_commas or has_grouping_commas):
            raise CsiError(f"{said}, which could be {cell.replace(',', '')} or {cell.replace(',', '.')}. Write which.")
        plain = re.sub(between, "", cell) if in_thousands.fullmatch(cell) else cell
        if plain not in _NO_NUMBER and not _NUMBER.fullmatch(plain):
            raise CsiError(f"{said}, which is no plain number. Mend it, or ask for `{column}:category`.")
        value = math.nan if plain in _NO_NUMBER else float(plain.replace(",", "."))
        found.append(value if math.isfinite(value) else None)
    return found


def are_numbers(tracks: Sequence[Track], label: str) -> bool:
    column = column_of(label)
    return _looks_like_numbers(column, _cells(tracks, column)) if column == label else label.endswith(":number")


def read_labels(tracks: Sequence[Track], label: str) -> Labels:
    column = column_of(label)
    if are_numbers(tracks, label):
        return Labels(True, _numbers(tracks, column, [cell.replace("\u2212", "-") for cell in _cells(tracks, column)]))
    return Labels(False, [each or None for each in categories(tracks, column)])


def read_factor(tracks: Sequence[Track], label: str) -> Labels:
    """Of the training tracks, among which it must vary."""
    labels = read_labels(tracks, label)
    if len(set(labels.values) - {None}) < 2:
        mend = "Fill it in, or remove it from the factors."
        raise CsiError(f"The column {column_of(label)} has fewer than two values among the training tracks. {mend}")
    return labels
