"""A table as CSV for programs, as Markdown and LaTeX for readers, and as JSON for the page. Text stays text."""

import json
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any
from unicodedata import normalize

import pandas as pd

from csi.planning import places
from csi.report.frames import rows_of
from csi.storage.atomic import check_format, write_json, write_text
from csi.storage.tables import write_csv

FORMAT = 1  # of the JSON
LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "±": r"$\pm$",
    "[": "{[}",  # or a row that starts with one would be an argument of the \\ before it
    "]": "{]}",
    "*": "{*}",
    "`": "{`}",  # after ! or ? it would make a ligature
} | {sign: f"\\{sign}" for sign in "&%$#_{}"}
# What pdflatex can set with its default fonts. Other letters need LuaLaTeX or XeLaTeX, and show their number without.
PDFLATEX = re.compile("(?![ÐÞðþĄąĐđĘęĦħĮįĸĿŀŉŊŋŦŧŲų])[ -~²À-ž\u2013\u2014\u2018\u2019“”…]")
ROWS_A_PAGE = 40


@dataclass(frozen=True)
class Bold:
    text: str


@dataclass(frozen=True)
class Subtable:
    """One grid of a table, as a reader sees it."""

    caption: str
    headings: Sequence[str]
    rows: list[list[str | Bold]]
    notes: Sequence[str] = ()
    labels: int = 1  # leading columns of text; the rest are numbers
    folds: Sequence[int] = ()  # from each of these columns on, the numbers go in another grid below

    @property
    def bands(self) -> list[list[int]]:
        """The columns of each grid. All have the labels."""
        edges = [self.labels, *self.folds, len(self.headings)]
        return [[*range(self.labels), *range(start, stop)] for start, stop in pairwise(edges)]


@dataclass(frozen=True)
class Table:
    title: str
    frame: pd.DataFrame  # the CSV
    subtables: Sequence[Subtable]
    notes: Sequence[str] = ()
    notices: Sequence[str] = ()  # for the top of the page, since the table may stand far down


def markdown_text(text: str | Bold) -> str:
    if isinstance(text, Bold):
        return f"**{markdown_text(text.text)}**"
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])|^#", r"\\\g<0>", " ".join(text.split()))


def markdown(table: Table) -> str:
    parts = [f"# {markdown_text(table.title)}"]
    for subtable in table.subtables:
        if subtable.caption:
            parts.append(f"## {markdown_text(subtable.caption)}")
        if subtable.rows:
            head, *body = ([markdown_text(text) for text in row] for row in (subtable.headings, *subtable.rows))
            rule = ["---" if column < subtable.labels else "---:" for column in range(len(head))]
            parts.append("\n".join(f"| {' | '.join(row)} |" for row in (head, rule, *body)))
        parts += map(markdown_text, subtable.notes)
    return "\n\n".join([*parts, *map(markdown_text, table.notes)]) + "\n"


def latex_letter(letter: str) -> str:
    if letter in LATEX or PDFLATEX.match(letter):
        return LATEX.get(letter, letter)
    number = f"{{[}}U+{ord(letter):04X}{{]}}"
    return rf"\ifdefined\Umathchar{{{letter}}}\else{number}\fi{{}}" if letter.isprintable() else number


def latex_text(text: str | Bold) -> str:
    if isinstance(text, Bold):
        return rf"\textbf{{{latex_text(text.text)}}}"
    letters = " ".join(normalize("NFC", text).split())
    return re.sub("-(?=-)", "-{}", "".join(map(latex_letter, letters)))  # two hyphens would make a dash


def pages(subtable: Subtable) -> list[Subtable]:
    """Pieces that each fit a page, since a float cannot break. The last has the notes."""
    most = max(1, ROWS_A_PAGE // len(subtable.bands))
    pieces = []
    for start in range(0, max(1, len(subtable.rows)), most):
        caption = f"{subtable.caption} (continued)" if start else subtable.caption
        pieces.append(replace(subtable, caption=caption, rows=subtable.rows[start : start + most], notes=()))
    return [*pieces[:-1], replace(pieces[-1], notes=subtable.notes)]


def tabular(page: Subtable, band: list[int]) -> list[str]:
    """The labels and some columns of numbers, shrunk if they are wider than the page."""
    rows = [[row[column] for column in band] for row in (page.headings, *page.rows)]
    head, *body = (" & ".join(map(latex_text, row)) + r" \\" for row in rows)
    return [
        r"\par\smallskip\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{'l' * page.labels}{'r' * (len(rows[0]) - page.labels)}}}",
        *(r"\toprule", head, r"\midrule", *body, r"\bottomrule", r"\end{tabular}}"),
    ]


def latex(table: Table) -> str:
    floats = [page for subtable in table.subtables for page in pages(subtable)]
    lines = [r"% \input this in a document that has \usepackage{booktabs,graphicx}."]
    for page in floats:
        caption = ". ".join(part for part in (table.title, page.caption) if part)
        lines += [r"\begin{table*}[!htbp]", r"\centering\small", rf"\caption{{{latex_text(caption)}}}"]
        if page.rows:
            lines += [line for band in page.bands for line in tabular(page, band)]
        notes = [*page.notes, *table.notes] if page is floats[-1] else page.notes
        lines += [rf"\par\smallskip{{\footnotesize {latex_text(note)}\par}}" for note in notes] + [r"\end{table*}"]
    return "\n".join(lines) + "\n"


def write_table(name: str, table: Table, folder: Path = places.RESULTS) -> None:
    as_csv, as_markdown, as_latex, as_json = places.table(name, folder)
    write_csv(as_csv, list(table.frame), rows_of(table.frame))
    write_text(as_markdown, markdown(table))
    write_text(as_latex, latex(table))
    write_json(as_json, {"format": FORMAT} | asdict(replace(table, frame=None)))


def read_table(name: str, folder: Path = places.RESULTS) -> dict[str, Any]:
    """A written table's fields as plain data. Its frame is in the CSV alone."""
    *_, as_json = places.table(name, folder)
    table = json.loads(as_json.read_bytes())
    check_format(as_json, table["format"], FORMAT)
    return table
