"""What a reader sees of a table, as text that Markdown, LaTeX and the page each set in their own way."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Box:
    """A heading, a label or a number."""

    text: str
    span: int = 1  # columns
    bold: bool = False
    marks: str = ""  # raised, after the text
    unfinished: bool = False


@dataclass(frozen=True)
class Block:
    """Rows between two rules."""

    rows: list[list[Box]]
    title: str = ""


@dataclass(frozen=True)
class Grid:
    """A study's summary, in the shape of a paper's table, or one part of a table's details."""

    caption: str
    headings: list[list[Box]]  # the last row has a box for each column; a grid of notes alone has none
    blocks: list[Block]
    notes: Sequence[str] = ()
    labels: int = 1  # leading columns of text; the rest are numbers
    folds: Sequence[int] = ()  # from each of these columns on, the numbers go below the others, with the labels again
    warning: str = ""  # stands in the grid itself, so that it cannot be pasted without it


def bands(labels: int, folds: Sequence[int]) -> list[slice]:
    """The columns of numbers that stand side by side."""
    return list(map(slice, [labels, *folds], [*folds, None]))
