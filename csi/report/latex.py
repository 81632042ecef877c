"""Tables for LaTeX: a study's summary as a bare `tabular`, and any other table as floats. Text stays text."""

import re
from collections.abc import Sequence
from dataclasses import replace
from unicodedata import normalize

from csi.report.grids import Block, Box, Grid, bands

LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "†": r"\dag{}",
    "‡": r"\ddag{}",
    "↑": r"$\uparrow$",
    "↓": r"$\downarrow$",
    "±": r"$\pm$",
    "[": "{[}",  # or a row that starts with one would be an argument of the \\ before it
    "]": "{]}",
    "*": "{*}",
    "`": "{`}",  # after ! or ? it would make a ligature
} | {sign: f"\\{sign}" for sign in "&%$#_{}"}
# What pdflatex can set with its default fonts. Other letters need LuaLaTeX or XeLaTeX, and show their number without.
PDFLATEX = re.compile("(?![ÐÞðþĄąĐđĘęĦħĮįĸĿŀŉŊŋŦŧŲų])[ -~²À-ž\u2013\u2014\u2018\u2019“”…]")
ROWS_A_PAGE = 40
SHRUNK = r"\par\smallskip\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}"


def latex_letter(letter: str) -> str:
    if letter in LATEX or PDFLATEX.match(letter):
        return LATEX.get(letter, letter)
    number = f"{{[}}U+{ord(letter):04X}{{]}}"
    return rf"\ifdefined\Umathchar{{{letter}}}\else{number}\fi{{}}" if letter.isprintable() else number


def latex_text(text: str) -> str:
    letters = " ".join(normalize("NFC", text).split())
    return re.sub("-(?=-)", "-{}", "".join(map(latex_letter, letters)))  # two hyphens would make a dash


def latex_box(box: Box) -> str:
    text = re.sub(r"^-(?=[\d.]+$)", "$-$", latex_text(box.text))
    text = rf"\textbf{{{text}}}" if box.bold else rf"\textit{{{text}}}" if box.unfinished else text
    if box.marks:  # they take no room, so that digits stay below each other
        raised = box.marks.replace("†", r"\dagger ").replace("‡", r"\ddagger ").strip()
        text += rf"\rlap{{$^{{{raised}}}$}}"
    return rf"\multicolumn{{{box.span}}}{{c}}{{{text}}}" if box.span > 1 else text


def latex_row(boxes: list[Box]) -> str:
    return " & ".join(map(latex_box, boxes)) + r" \\"


def rules_under(headings: list[Box]) -> str:
    rules, start = [], 1
    for box in headings:
        if box.text:
            rules.append(rf"\cmidrule(lr){{{start}-{start + box.span - 1}}}")
        start += box.span
    return " ".join(rules)


def tabular(grid: Grid, band: slice) -> str:
    """Of the labels and one band of the numbers."""

    def cut(row: list[Box]) -> list[Box]:
        return row[: grid.labels] + row[band]

    def across(text: str) -> list[str]:
        return [rf"\multicolumn{{{len(headings)}}}{{l}}{{\textit{{{latex_text(text)}}}}} \\"] if text else []

    *above, headings = map(cut, grid.headings)
    lines = [rf"\begin{{tabular}}{{{'l' * grid.labels}{'r' * (len(headings) - grid.labels)}}}", r"\toprule"]
    for row in above:
        lines += [latex_row(row), rules_under(row)]
    lines.append(latex_row(headings))
    for block in grid.blocks:
        lines += [r"\midrule", *across(block.title), *(latex_row(cut(row)) for row in block.rows)]
    return "\n".join([*lines, r"\bottomrule", *across(grid.warning), r"\end{tabular}"])


def bare_tabular(summary: Grid, caption: Sequence[str]) -> str:
    """No float, caption or note is set. Comments above it have the sentences for a `caption`."""
    lines = [r"% \input this in a table of a document that has \usepackage{booktabs}. For its caption:"]
    lines += [f"% {latex_text(words)}" for words in caption]
    return "\n".join([*lines, tabular(summary, slice(summary.labels, None))]) + "%\n"


def pages(grid: Grid) -> list[Grid]:
    """Pieces that each fit a page, since a float cannot break. The last has the notes."""
    rows = [row for block in grid.blocks for row in block.rows]
    most, pieces = max(1, ROWS_A_PAGE // (1 + len(grid.folds))), []
    for start in range(0, max(1, len(rows)), most):
        caption = f"{grid.caption} (continued)" if start else grid.caption
        pieces.append(replace(grid, caption=caption, blocks=[Block(rows[start : start + most])], notes=()))
    return [*pieces[:-1], replace(pieces[-1], notes=grid.notes)]


def floats(title: str, grids: Sequence[Grid], notes: Sequence[str]) -> str:
    """A grid that has only notes stands as plain text. One that is wider than the page is shrunk."""
    pieces = [page for grid in grids for page in pages(grid)] or [Grid("", [], [])]
    lines = [r"% \input this in a document that has \usepackage{booktabs,graphicx}."]
    for page in pieces:
        caption = latex_text(". ".join(part for part in (title, page.caption) if part))
        own = [*page.notes, *notes] if page is pieces[-1] else page.notes
        foot = [rf"\par\smallskip{{\footnotesize {latex_text(note)}\par}}" for note in own]
        if page.headings:
            lines += [r"\begin{table*}[!htbp]", r"\centering\small", rf"\caption{{{caption}}}"]
            lines += [f"{SHRUNK}{{%\n{tabular(page, band)}}}" for band in bands(page.labels, page.folds)]
            lines += [*foot, r"\end{table*}"]
        else:
            lines += [rf"\par\noindent\textbf{{{caption}}}", *foot]
    return "\n".join(lines) + "\n"
