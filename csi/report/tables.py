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
from csi.report.grids import Box, Grid
from csi.report.latex import bare_tabular, floats
from csi.storage.atomic import check_format, write_json, write_text
from csi.storage.tables import write_csv

FORMAT = 2  # of the JSON


@dataclass(frozen=True)
class Table:
    title: str
    frame: pd.DataFrame  # the CSV
    subtables: Sequence[Grid]
    notes: Sequence[str] = ()
    notices: Sequence[str] = ()  # for the top of the page, since the table may stand far down
    summary: Grid | None = None  # of a study
    caveats: Sequence[str] = ()  # for the summary's caption in a paper, which has no details to give them


def markdown_text(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])|^#", r"\\\g<0>", " ".join(text.split()))


def markdown_box(box: Box) -> str:
    text = markdown_text(box.text)
    text = f"**{text}**" if box.bold else f"*{text}*" if box.unfinished else text
    return f"{text} {markdown_text(box.marks)}".strip()


def markdown_grid(grid: Grid) -> str:
    """Markdown has one row of headings and no spans, so each column's heading is whole."""
    levels = ([box.text for box in row for _ in range(box.span)] for row in grid.headings)
    head = [markdown_text(" ".join(words)) for words in zip(*levels, strict=True)]
    rows = [head, ["---" if column < grid.labels else "---:" for column in range(len(head))]]
    for block in grid.blocks:
        titled = [[Box(block.title, len(head), bold=True)]] if block.title else []
        for row in titled + block.rows:
            rows.append([text for box in row for text in (markdown_box(box), *[""] * (box.span - 1))])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def markdown(table: Table) -> str:
    parts = [f"# {markdown_text(table.title)}"]
    for grid in filter(None, [table.summary, *table.subtables]):
        if grid.caption:
            parts.append(f"## {markdown_text(grid.caption)}")
        if grid.headings:
            parts.append(markdown_grid(grid))
        parts += map(markdown_text, filter(None, [grid.warning, *grid.notes]))
    return "\n\n".join([*parts, *map(markdown_text, table.notes)]) + "\n"


def latex(table: Table) -> str:
    if not table.summary:
        return floats(table.title, table.subtables, table.notes)
    captions = [f"{grid.caption}." for grid in table.subtables if grid.headings]
    return bare_tabular(table.summary, [table.title, *table.summary.notes, *captions, *table.caveats])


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
