"""Tables for LaTeX: a study's summary as a bare `tabular`, and any other table as floats. Text stays text."""

import re
from collections.abc import Sequence
from dataclasses import replace
from unicodedata import normalize

from csi.report.grids import Bold, Box, Subtable, Summary, bands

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
    most = max(1, ROWS_A_PAGE // (1 + len(subtable.folds)))
    pieces = []
    for start in range(0, max(1, len(subtable.rows)), most):
        caption = f"{subtable.caption} (continued)" if start else subtable.caption
        pieces.append(replace(subtable, caption=caption, rows=subtable.rows[start : start + most], notes=()))
    return [*pieces[:-1], replace(pieces[-1], notes=subtable.notes)]


def shrunk(page: Subtable, band: list[int]) -> list[str]:
    """The labels and some columns of numbers, shrunk if they are wider than the page."""
    rows = [[row[column] for column in band] for row in (page.headings, *page.rows)]
    head, *body = (" & ".join(map(latex_text, row)) + r" \\" for row in rows)
    return [
        r"\par\smallskip\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{'l' * page.labels}{'r' * (len(rows[0]) - page.labels)}}}",
        *(r"\toprule", head, r"\midrule", *body, r"\bottomrule", r"\end{tabular}}"),
    ]


def floats(title: str, subtables: Sequence[Subtable], notes: Sequence[str]) -> str:
    """A subtable with no rows has only its notes, which stand as plain text."""
    pieces = [page for subtable in subtables for page in pages(subtable)] or [Subtable("", [], [])]
    lines = [r"% \input this in a document that has \usepackage{booktabs,graphicx}."]
    for page in pieces:
        caption = latex_text(". ".join(part for part in (title, page.caption) if part))
        own = [*page.notes, *notes] if page is pieces[-1] else page.notes
        foot = [rf"\par\smallskip{{\footnotesize {latex_text(note)}\par}}" for note in own]
        if page.rows:
            grids = [line for band in bands(page.labels, page.folds, len(page.headings)) for line in shrunk(page, band)]
            lines += [r"\begin{table*}[!htbp]", r"\centering\small", rf"\caption{{{caption}}}"]
            lines += [*grids, *foot, r"\end{table*}"]
        else:
            lines += [rf"\par\noindent\textbf{{{caption}}}", *foot]
    return "\n".join(lines) + "\n"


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


def tabular(title: str, summary: Summary, notes: Sequence[str]) -> str:
    """No float, caption or note is set. Comments above it have the words for a caption."""
    *above, headings = summary.headings

    def across(text: str) -> str:
        return rf"\multicolumn{{{len(headings)}}}{{l}}{{\textit{{{latex_text(text)}}}}} \\"

    lines = [r"% \input this in a table of a document that has \usepackage{booktabs}. For its caption:"]
    lines += [f"% {latex_text(words)}" for words in (title, *summary.legend, *notes)]
    lines += [rf"\begin{{tabular}}{{{'l' * summary.labels}{'r' * (len(headings) - summary.labels)}}}", r"\toprule"]
    for row in above:
        lines += [latex_row(row), rules_under(row)]
    lines.append(latex_row(headings))
    for block in summary.blocks:
        lines += [r"\midrule", *([across(block.title)] if block.title else []), *map(latex_row, block.rows)]
    lines.append(r"\bottomrule")
    if summary.warning:
        lines.append(across(summary.warning))
    return "\n".join([*lines, r"\end{tabular}%"]) + "\n"
