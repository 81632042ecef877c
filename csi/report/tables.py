"""A table as CSV for programs, and as Markdown and LaTeX for readers. Whatever text it holds stays text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from csi.storage.atomic import write_text
from csi.storage.tables import write_csv
from csi.studies import places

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
} | {sign: f"\\{sign}" for sign in "&%$#_{}"}


class Best(str):
    """A cell to be set in bold."""


@dataclass(frozen=True)
class Block:
    """One grid of a table, as a reader sees it."""

    caption: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()
    labels: int = 1  # leading columns of text; the rest are numbers


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[str]
    records: Sequence[dict[str, Any]]  # the CSV's rows, at full precision
    blocks: Sequence[Block]
    notes: Sequence[str] = field(default_factory=list)


def markdown_text(text: str) -> str:
    plain = re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))
    return f"**{plain}**" if isinstance(text, Best) else plain


def latex_text(text: str) -> str:
    plain = "".join(LATEX.get(letter, letter) for letter in " ".join(text.split()))
    return f"\\textbf{{{plain}}}" if isinstance(text, Best) else plain


def markdown(table: Table) -> str:
    parts = [f"# {markdown_text(table.title)}"]
    for block in table.blocks:
        rule = ["---" if column < block.labels else "---:" for column in range(len(block.headings))]
        head, *body = ([markdown_text(cell) for cell in row] for row in (block.headings, *block.rows))
        parts += [f"## {markdown_text(block.caption)}"] * bool(block.caption)
        parts += ["\n".join(f"| {' | '.join(row)} |" for row in (head, rule, *body))] * bool(body)
        parts += map(markdown_text, block.notes)
    return "\n\n".join([*parts, *map(markdown_text, table.notes)]) + "\n"


def latex(table: Table) -> str:
    lines = [r"% \input this in a document that has \usepackage{booktabs,graphicx}."]
    for number, block in enumerate(table.blocks, 1):
        head, *body = (" & ".join(map(latex_text, row)) + r" \\" for row in (block.headings, *block.rows))
        caption = ". ".join(part for part in (table.title, block.caption) if part)
        lines += [r"\begin{table*}[!htbp]", r"\centering\small", rf"\caption{{{latex_text(caption)}}}"]
        if body:
            lines += [
                r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
                rf"\begin{{tabular}}{{{'l' * block.labels}{'r' * (len(block.headings) - block.labels)}}}",
                *(r"\toprule", head, r"\midrule", *body, r"\bottomrule", r"\end{tabular}}"),
            ]
        notes = [*block.notes, *(table.notes if number == len(table.blocks) else ())]
        lines += [rf"\par\smallskip{{\footnotesize {latex_text(note)}\par}}" for note in notes] + [r"\end{table*}"]
    return "\n".join(lines) + "\n"


def write_table(name: str, table: Table) -> None:
    as_csv, as_markdown, as_latex = places.table(name)
    write_csv(as_csv, table.columns, table.records)
    write_text(as_markdown, markdown(table))
    write_text(as_latex, latex(table))
