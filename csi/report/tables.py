"""A table as CSV for programs, and as Markdown and LaTeX for readers. Whatever text it holds stays text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any
from unicodedata import normalize

from csi.planning import places
from csi.storage.atomic import write_text
from csi.storage.tables import write_csv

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
    fold: int | None = None  # on paper, the columns from this one on go in a second grid below


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[str]
    records: Sequence[dict[str, Any]]  # the CSV's rows, at full precision
    blocks: Sequence[Block]
    notes: Sequence[str] = field(default_factory=list)


def markdown_text(text: str) -> str:
    plain = re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])|^#", r"\\\g<0>", " ".join(text.split()))
    return f"**{plain}**" if isinstance(text, Best) else plain


def latex_letter(letter: str) -> str:
    if letter in LATEX or PDFLATEX.match(letter):
        return LATEX.get(letter, letter)
    number = f"{{[}}U+{ord(letter):04X}{{]}}"
    return rf"\ifdefined\Umathchar{{{letter}}}\else{number}\fi{{}}" if letter.isprintable() else number


def latex_text(text: str) -> str:
    plain = re.sub("-(?=-)", "-{}", "".join(map(latex_letter, " ".join(normalize("NFC", text).split()))))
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


def pages(block: Block) -> list[Block]:
    """A block in pieces that each fit a page, since a float cannot break."""
    most = ROWS_A_PAGE // 2 if block.fold else ROWS_A_PAGE
    *earlier, last = (
        replace(block, caption=block.caption + " (continued)" * bool(at), rows=block.rows[at : at + most])
        for at in range(0, max(1, len(block.rows)), most)
    )
    return [*(replace(each, notes=()) for each in earlier), last]


def tabular(block: Block, start: int, stop: int | None) -> list[str]:
    """The labels and some columns of numbers, shrunk if they are wider than the page."""
    rows = [[*row[: block.labels], *row[start:stop]] for row in (block.headings, *block.rows)]
    head, *body = (" & ".join(map(latex_text, row)) + r" \\" for row in rows)
    return [
        r"\par\smallskip\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{'l' * block.labels}{'r' * (len(rows[0]) - block.labels)}}}",
        *(r"\toprule", head, r"\midrule", *body, r"\bottomrule", r"\end{tabular}}"),
    ]


def latex(table: Table) -> str:
    blocks = [page for block in table.blocks for page in pages(block)]
    lines = [r"% \input this in a document that has \usepackage{booktabs,graphicx}."]
    for number, block in enumerate(blocks, 1):
        caption = ". ".join(part for part in (table.title, block.caption) if part)
        lines += [r"\begin{table*}[!htbp]", r"\centering\small", rf"\caption{{{latex_text(caption)}}}"]
        if block.rows:
            lines += tabular(block, block.labels, block.fold) + (tabular(block, block.fold, None) if block.fold else [])
        notes = [*block.notes, *(table.notes if number == len(blocks) else ())]
        lines += [rf"\par\smallskip{{\footnotesize {latex_text(note)}\par}}" for note in notes] + [r"\end{table*}"]
    return "\n".join(lines) + "\n"


def write_table(name: str, table: Table) -> None:
    as_csv, as_markdown, as_latex = places.table(name)
    write_csv(as_csv, table.columns, table.records)
    write_text(as_markdown, markdown(table))
    write_text(as_latex, latex(table))


def read_table(name: str) -> Table:
    """What a reader sees of a written table, from its Markdown. It has no records, and its notes end its last block."""

    def text(cell: str) -> str:
        bold = cell.startswith("**")
        return (Best if bold else str)(re.sub(r"\\(.)", r"\1", cell[2:-2] if bold else cell))

    title, *parts = places.table(name)[1].read_text(encoding="utf-8").rstrip("\n").split("\n\n")
    blocks: list[Block] = []
    for part in parts:
        if part.startswith("## "):
            blocks.append(Block(text(part[3:]), [], []))
            continue
        last = blocks.pop() if blocks else Block("", [], [])
        if part.startswith("| "):
            head, rule, *body = ([text(cell) for cell in line[2:-2].split(" | ")] for line in part.split("\n"))
            blocks.append(replace(last, headings=head, rows=body, labels=rule.count("---")))
        else:
            blocks.append(replace(last, notes=[*last.notes, text(part)]))
    return Table(text(title[2:]), [], [], blocks)
