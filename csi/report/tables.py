"""A table as CSV for programs, as Markdown and LaTeX for readers, and as JSON for the page. Text stays text."""

import json
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from csi.planning import places
from csi.report.frames import rows_of
from csi.report.grids import Bold, Box, Subtable, Summary
from csi.report.latex import floats, tabular
from csi.storage.atomic import check_format, write_json, write_text
from csi.storage.tables import write_csv

FORMAT = 1  # of the JSON


@dataclass(frozen=True)
class Table:
    title: str
    frame: pd.DataFrame  # the CSV
    subtables: Sequence[Subtable]
    notes: Sequence[str] = ()
    notices: Sequence[str] = ()  # for the top of the page, since the table may stand far down
    summary: Summary | None = None  # of a study


def markdown_text(text: str | Bold) -> str:
    if isinstance(text, Bold):
        return f"**{markdown_text(text.text)}**"
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])|^#", r"\\\g<0>", " ".join(text.split()))


def markdown_grid(head: list[str], body: list[list[str]], labels: int) -> str:
    rule = ["---" if column < labels else "---:" for column in range(len(head))]
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, rule, *body))


def markdown_box(box: Box) -> str:
    text = markdown_text(box.text)
    text = f"**{text}**" if box.bold else f"*{text}*" if box.unfinished else text
    return f"{text} {markdown_text(box.marks)}".strip()


def markdown_summary(summary: Summary) -> list[str]:
    """Markdown has one row of headings and no spans, so each column's heading is whole."""
    levels = ([box.text for box in row for _ in range(box.span)] for row in summary.headings)
    head, body = [markdown_text(" ".join(words)) for words in zip(*levels, strict=True)], []
    for block in summary.blocks:
        titled = [[Box(block.title, len(head), bold=True)]] if block.title else []
        for row in titled + block.rows:
            body.append([text for box in row for text in (markdown_box(box), *[""] * (box.span - 1))])
    notes = filter(None, (summary.warning, " ".join(summary.legend)))
    return [markdown_grid(head, body, summary.labels), *map(markdown_text, notes)]


def markdown(table: Table) -> str:
    parts = [f"# {markdown_text(table.title)}"]
    if table.summary:
        parts += markdown_summary(table.summary)
    for subtable in table.subtables:
        if subtable.caption:
            parts.append(f"## {markdown_text(subtable.caption)}")
        if subtable.rows:
            head, *body = ([markdown_text(text) for text in row] for row in (subtable.headings, *subtable.rows))
            parts.append(markdown_grid(head, body, subtable.labels))
        parts += map(markdown_text, subtable.notes)
    return "\n\n".join([*parts, *map(markdown_text, table.notes)]) + "\n"


def latex(table: Table) -> str:
    if not table.summary:
        return floats(table.title, table.subtables, table.notes)
    captions = [f"{subtable.caption}." for subtable in table.subtables if subtable.rows]
    return tabular(table.title, table.summary, [*captions, *table.summary.caveats])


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
