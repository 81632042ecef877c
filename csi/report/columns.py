"""From a frame to the subtable that a reader sees."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

import pandas as pd

from csi.report.frames import has_values, rows_of
from csi.report.grids import Block, Box, Grid
from csi.report.remarks import failed, marks, remarks
from csi.storage.tables import Record

Best = Literal["max", "min"]

LETTERS_ACROSS = 130  # with the gaps between columns; they fit the page on a screen of 1,366 pixels
GAP, WIDEST_LABEL = 3, 18  # letters; a longer label wraps


@dataclass(frozen=True)
class Column:
    heading: str
    key: str
    form: str = ""  # as `format` takes it
    best: Best | None = None  # to set the best value in bold
    write: Callable[[Record], str] | None = None  # for text that is more than the one value
    missing: str = ""  # stands where a row has no value
    follows: bool = False  # whether it makes sense only beside the column before it

    def text(self, row: Record) -> str:
        if row.get(self.key) is None:
            return self.missing
        return self.write(row) if self.write else format(row[self.key], self.form)

    def winners(self, frame: pd.DataFrame, within: Sequence[str] = ()) -> pd.Series:
        """Whether each row prints best among several rivals, which agree in `within`. A failed run cannot win.

        While one of them is not finished, none is the best.
        """
        if not (self.best and has_values(frame, self.key)):
            return pd.Series(False, frame.index)
        rows = rows_of(frame)
        values = (row[self.key] for row in rows)
        printed = pd.Series([None if each is None else format(each, self.form) for each in values], frame.index)
        race = frame[list(within)].assign(
            everyone=True,
            printed=printed.astype(float),
            finished=[row.get("finished") is not False for row in rows],
            sound=printed.astype(float).mask([failed(row) for row in rows]),
        )
        rivals = race.groupby(["everyone", *within], dropna=False, sort=False)
        decided = rivals["finished"].transform("all") & (rivals["printed"].transform("count") > 1)
        return decided & (race["sound"] == rivals["sound"].transform(self.best))


def mean_column(heading: str, key: str, form: str, best: Best | None = None) -> Column:
    def write(row: Record) -> str:
        return " ± ".join(format(each, form) for each in (row[key], row[f"{key}_sd"]) if each is not None)

    return Column(heading, key, form, best, write)


def interval_column(of: str, key: str, form: str, missing: str = "") -> Column:
    """`of` is the heading of the column before it. `missing` stands beside a value that has no interval."""
    low, high = f"{key}_low", f"{key}_high"

    def write(row: Record) -> str:
        return missing if row[low] is None else f"({row[low]:{form}}, {row[high]:{form}})"

    return Column(f"{of}, 95%", key if missing else low, write=write, follows=True)


def change_columns(heading: str, key: str, form: str) -> list[Column]:
    return [Column(heading, key, f"+{form}"), interval_column(heading, key, f"+{form}")]


def p_column(key: str) -> Column:
    p = f"{key}_p"
    return Column("p", p, write=lambda row: "<0.001" if row[p] < 0.001 else f"{row[p]:.3f}", follows=True)


def paper_columns(heading: str, key: str, form: str, difference_form: str = "") -> list[Column]:
    difference = Column(f"{heading} diff.", f"{key}_minus_published", f"+{difference_form or form}", follows=True)
    return [Column(f"Paper {heading}", f"published_{key}", form), difference]


def with_arrow(column: Column) -> Column:
    """Its heading shows which way is better."""
    return replace(column, heading=column.heading + ("↓" if column.best == "min" else "↑"))


def filled(columns: list[Column], frame: pd.DataFrame) -> list[Column]:
    return [column for column in columns if has_values(frame, column.key)]


def folds_of(labels: list[Column], numbers: list[Column], rows: list[Record], fold_at: Sequence[str]) -> list[int]:
    """The columns at which a new grid starts: those named, and those that would not fit."""

    def width(column: Column) -> int:
        return max(map(len, [*column.heading.split(), *map(column.text, rows), ""]))

    room = LETTERS_ACROSS - sum(GAP + min(WIDEST_LABEL, width(column)) for column in labels)
    leaders = [at for at, column in enumerate(numbers) if at == 0 or not column.follows]
    folds, used = [], 0
    for first, stop in pairwise([*leaders, len(numbers)]):
        letters = sum(GAP + width(column) for column in numbers[first:stop])
        if used and (used + letters > room or numbers[first].key in fold_at):
            folds.append(len(labels) + first)
            used = 0
        used += letters
    return folds


def subtable(
    caption: str,
    labels: list[Column],
    numbers: list[Column],
    frame: pd.DataFrame,
    notes: Sequence[str] = (),
    fold_at: Sequence[str] = (),
    best_of_each: str | None = None,
) -> Grid:
    """A row for each of the frame's. Remarks stand before the numbers, if any row has one.

    So does each row's `training`, if some were not trained here: the caption then names no training set.
    It folds at the columns whose keys are in `fold_at`. With `best_of_each`, only rows that agree in that column
    compete for bold.
    """
    if "training" in frame and (frame["training"].fillna("").ne("") & frame["train"].isna()).any():
        labels = [*labels, Column("Training", "training")]
    records = rows_of(frame)
    if any(map(marks, records)):
        labels = [*labels, Column("Remarks", "model", write=remarks)]
    columns = labels + numbers
    bold = zip(*(column.winners(frame, [best_of_each] if best_of_each else []) for column in columns), strict=True)
    rows = [
        [Box(column.text(record), bold=won) for column, won in zip(columns, best, strict=True)]
        for record, best in zip(records, bold, strict=True)
    ]
    headings = [[Box(column.heading) for column in columns]] if rows else []
    return Grid(caption, headings, [Block(rows)], notes, len(labels), folds_of(labels, numbers, records, fold_at))
