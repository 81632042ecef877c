"""A study's summary: models down, test sets across, and under each test set a few measured numbers."""

from collections.abc import Sequence
from itertools import groupby

import pandas as pd

from csi.report.columns import Column
from csi.report.frames import rows_of
from csi.report.grids import Block, Box, Grid
from csi.report.remarks import NOT_FINISHED, failed
from csi.storage.tables import Record

SIGNIFICANT, FAILED, UNFITTED = "*", "†", "‡"
LEVEL = 0.05  # of p
NOTHING = "\N{EN DASH}"
MOST_ACROSS = 3  # test sets times scenarios, which fit the width of a page; more scenarios stand below each other
BEST = "Bold: the best of its column{within}."
WARNING = "Not finished: numbers in italics may change."
SEEDS_DONE = "A raised fraction counts the seeds that are done."


def differs(row: Record, change: str) -> bool:
    """Whether a row surely differs from its base. Both must have finished and worked."""
    if row.get(f"{change}_p") is None or failed(row) or row.get("base_failed") or not row["finished"]:
        return False
    return row[f"{change}_p"] < LEVEL


def boxes_of(row: Record, numbers: list[Column], bold: Sequence[bool]) -> list[Box]:
    """A row's numbers on one test set. A number's marks are in the column `KEY_marks`."""
    if row["reason"] == NOT_FINISHED:
        return [Box(NOT_FINISHED, len(numbers), unfinished=True)]
    boxes, unfinished = [], row.get("finished") is False
    for column, best in zip(numbers, bold, strict=True):
        marks = row.get(f"{column.key}_marks") or ""
        if unfinished and column is numbers[0] and 0 < (row["seeds"] or 0) < row["planned_seeds"]:
            marks += f"{row['seeds']}/{row['planned_seeds']}"
        text = column.text(row)
        boxes.append(Box(text, 1, best, marks, unfinished) if text else Box(NOTHING))
    return boxes


def spanning(titles: Sequence, width: int, labels: int) -> list[Box]:
    """A heading over each run of equal titles. A title is a tuple, whose last item is shown."""
    return [*[Box("")] * labels, *(Box(title[-1], width * len(list(run))) for title, run in groupby(titles))]


def blocks_of(frame: pd.DataFrame, labels: list[Column], groups: int, width: int, title: str) -> list[Block]:
    """A block for each section of the rows. The first of several labels is given once in each."""
    wide = frame.pivot(index="row", columns="group", values="boxes").reindex(columns=range(groups))
    blocks: list[Block] = []
    for _, section in frame.drop_duplicates("row").sort_values("row").groupby("section", sort=False):
        rows, above = [], None
        for row in rows_of(section):
            names = [column.text(row) for column in labels]
            shown = ["", *names[1:]] if len(names) > 1 and names[0] == above else names
            found = (each if isinstance(each, list) else [Box(NOTHING)] * width for each in wide.loc[row["row"]])
            rows.append([*map(Box, shown), *(box for boxes in found for box in boxes)])
            above = names[0]
        blocks.append(Block(rows, "" if blocks else title))
    return blocks


def summary(frame: pd.DataFrame, labels: list[Column], numbers: list[Column], meanings: dict[str, str]) -> Grid:
    """`frame` has a row for each model on each test set, in the order in which models are to stand.

    Beside the `labels` and `numbers`, it has `across`, the heading of the test set; `scenario`, which tells apart
    the rows of one model on one test set; `section`, within which models compete for bold; and the `reason` why a row
    has no numbers. `meanings` explains the marks.
    """
    headings = [Box(column.heading) for column in labels]
    if frame.empty:
        return Grid("", [headings], [], labels=len(labels))
    reasons = [reason for reason in frame["reason"].dropna().unique() if reason not in ("", NOT_FINISHED)]
    possible = ~frame["reason"].isin(reasons)
    if possible.any():  # leave out what no model can have numbers for
        frame = frame[possible.groupby([frame["across"], frame["scenario"]]).transform("any")]
    names = ["section", *(column.key for column in labels)]
    frame = frame.assign(namesake=frame.groupby([*names, "across", "scenario"], dropna=False).cumcount())
    bold = zip(*(column.winners(frame, ["across", "scenario", "section"]) for column in numbers), strict=True)
    frame = frame.assign(
        row=frame.groupby([*names, "namesake"], sort=False, dropna=False).ngroup(),
        boxes=[boxes_of(row, numbers, best) for row, best in zip(rows_of(frame), bold, strict=True)],
    )

    order = {test: number for number, test in enumerate(frame["across"].unique())}
    groups = frame[["across", "scenario"]].drop_duplicates()
    groups = groups.sort_values("across", key=lambda tests: tests.map(order), kind="stable")
    stacked = len(groups) > max(MOST_ACROSS, len(order))
    if stacked:
        groups = groups[["across"]].drop_duplicates()
    frame = frame.merge(groups.assign(group=range(len(groups))), how="left")
    parts = frame.groupby("scenario", sort=False) if stacked else [("", frame)]
    blocks = [block for title, part in parts for block in blocks_of(part, labels, len(groups), len(numbers), title)]

    titles = list(groups.itertuples(index=False, name=None))
    levels = 2 if not stacked and groups["scenario"].ne("").any() else 1
    above = [spanning([each[: level + 1] for each in titles], len(numbers), len(labels)) for level in range(levels)]
    headings += [Box(column.heading) for column in numbers] * len(groups)

    boxes = [box for block in blocks for row in block.rows for box in row[len(labels) :]]
    used = "".join(box.marks for box in boxes)
    legend = [f"{mark} {meaning}" for mark, meaning in meanings.items() if mark in used]
    if any(box.bold for box in boxes):
        legend.insert(0, BEST.format(within=" between two rules" if len(blocks) > 1 else ""))
    if "/" in used:
        legend.append(SEEDS_DONE)
    legend += [f"No numbers: {reason}." for reason in reasons]
    warning = WARNING if any(box.unfinished for box in boxes) else ""
    return Grid("", [*above, headings], blocks, [" ".join(legend)] if legend else [], len(labels), warning=warning)
