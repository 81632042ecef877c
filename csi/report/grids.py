"""What a reader sees of a table, as text that Markdown, LaTeX and the page each set in their own way."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise


@dataclass(frozen=True)
class Bold:
    text: str


@dataclass(frozen=True)
class Subtable:
    """One grid of a table's details."""

    caption: str
    headings: Sequence[str]
    rows: list[list[str | Bold]]
    notes: Sequence[str] = ()
    labels: int = 1  # leading columns of text; the rest are numbers
    folds: Sequence[int] = ()  # from each of these columns on, the numbers go in another grid below


def bands(labels: int, folds: Sequence[int], columns: int) -> list[list[int]]:
    """The columns of each grid that a subtable folds into. All have the labels."""
    return [[*range(labels), *range(start, stop)] for start, stop in pairwise([labels, *folds, columns])]


@dataclass(frozen=True)
class Box:
    """A heading, a label or a number of a summary."""

    text: str
    span: int = 1  # columns
    bold: bool = False
    marks: str = ""  # raised, after the text
    unfinished: bool = False


@dataclass(frozen=True)
class Block:
    """Rows between two rules."""

    title: str
    rows: list[list[Box]]


@dataclass(frozen=True)
class Summary:
    """A study in the shape of a paper's table."""

    headings: list[list[Box]]  # the last row has a box for each column
    blocks: list[Block]
    labels: int
    legend: Sequence[str] = ()  # what the bold, the marks and the dashes mean
    warning: str = ""  # stands in the table itself, so that it cannot be pasted without it
    caveats: Sequence[str] = ()  # for a caption; beside the summary, the details give them
