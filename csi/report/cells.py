"""What studies of scores and of probes share: a row for each cell, a summary, and the details of each scenario."""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from csi.models.encoders import encoder_spec
from csi.planning.cells import Cell
from csi.planning.plan import PlannedStudy
from csi.planning.schema import Config
from csi.report.captions import ONE_SEED, caption, dataset_label, description, few_works, model_notes
from csi.report.columns import Best, Column, filled, subtable
from csi.report.folds import every_run, pooled
from csi.report.frames import frame_of, rows_of
from csi.report.grids import Box, Grid
from csi.report.remarks import NOT_FINISHED, explanations, failed, remarks
from csi.report.results import HEALTH_COLUMNS, SIZES, Results
from csi.report.summaries import FAILED, LEVEL, SIGNIFICANT, UNFITTED, differs, summary
from csi.report.tables import Table
from csi.report.unfinished import progress_of
from csi.storage.tables import Record

Measure = Callable[[Cell], Record]  # `Results.record` with a study's own numbers and `notes`, or the `reason` for none

LEADING = ("encoder", "model", "train", "split", "test", "synthetic", "train_synthetic", "seeds", "runs", *SIZES)
TRAILING = ("base_runs", "reason", "notes", *HEALTH_COLUMNS, "base", "finished")
SCENARIO = ["scenario_train", "split", "test"]
FOLD_AT = ("published_map", "timbre_accuracy")
METHOD = (
    "Mean ± standard deviation over seeds. A score's 95% interval comes from resampling works. A difference is from "
    "the base, on the same works; its interval and p allow for both works and seeds. No p is corrected for "
    "the number of comparisons."
)
MARKS = {
    SIGNIFICANT: f"Better than its base model, with p < {LEVEL} in a paired t test over works and seeds.",
    FAILED: "A failed run: it collapsed, or cannot be told from chance.",
    UNFITTED: "It did not fit its training set.",
}


@dataclass(frozen=True)
class Layout:
    """Where the numbers of a `Measure` are shown."""

    keys: list[str]  # in the CSV
    details: list[Column]
    summary: list[Column]
    changes: dict[str, str]  # for a key of the summary, that of its difference from the base


def cell_record(results: Results, planned: PlannedStudy, cell: Cell, measure: Measure) -> Record:
    reason, notes = results.shortfalls(planned.study, cell)
    record: Record = {"reason": reason, "notes": notes, "scenario_train": cell.train}
    if reason:
        return record | description(results.plan, cell) | progress_of(cell)
    measured, seeds = measure(cell), len(cell.runs) if encoder_spec(cell.encoder).trainable else None
    record |= measured | {"base_runs": " ".join(every_run(cell.base, cell)), "seeds": seeds}
    if cell.base and (other := results.plan.runs[cell.base[0]].train) not in (None, cell.train):
        trained_on = dataset_label(results.config, str(other))
        notes.append(f"The row {cell.model} is compared with {cell.title} as trained on {trained_on}.")
    if cell.base and not record["reason"] and failed(base := results.health(cell.base, cell)):
        record["base_failed"], marked = True, remarks(base | {"finished": True})
        notes.append(f'A comparison with the base, {cell.title}, says nothing, since that is marked "{marked}".')
    return record | {"notes": notes + measured.get("notes", [])}


def scenario_subtable(results: Results, frame: pd.DataFrame, numbers: list[Column]) -> Grid:
    """Of cells that share a scenario and a test set."""
    cells, rows = frame["cell"].tolist(), rows_of(frame)
    if (cell := cells[0]).train:
        title = caption(results.plan, cells, next((row for row in rows if row["tracks"] is not None), None))
    else:
        title = f"{'Your collection' if cell.test == 'collection' else 'The training set'}, {cell.split} split"
    reasons = list(filter(None, frame["reason"].unique()))
    if frame["reason"].ne("").all():
        return Grid(title, [], [], [f"No numbers: {reason}." for reason in reasons])

    reasons = [reason for reason in reasons if reason != NOT_FINISHED]
    notes = [f"({number}) No numbers: {reason}." for number, reason in enumerate(reasons, 1)] + explanations(rows)
    notes += frame["notes"].explode().dropna().unique().tolist()
    if len(leaked := frame["leaked_works"].dropna()) and leaked.max():
        notes.append(f"Test works that training also saw: {leaked.max():,}.")
    labels, best_of_each = [Column("Model", "model")], None
    if not names_its_base(frame).all():
        labels.insert(0, Column("Base", "base"))
    if frame["model"].duplicated().any():
        best_of_each = "base"
        notes.append("Bold is the best for each base.")
    shown = subtable(title, labels, filled(numbers, frame), frame, notes, FOLD_AT, best_of_each)
    for reason, row in zip(frame["reason"], shown.blocks[0].rows, strict=True):
        if reason in reasons:
            row[shown.labels] = Box(f"none ({reasons.index(reason) + 1})")
    return shown


def names_its_base(frame: pd.DataFrame) -> pd.Series:
    return pd.Series([base in model for base, model in zip(frame["base"], frame["model"], strict=True)], frame.index)


def scenario_names(config: Config, frame: pd.DataFrame) -> list[str]:
    """Only what tells apart the scenarios of one test set."""
    differ = frame.groupby("test")[["scenario_train", "split"]].transform("nunique") > 1
    names = []
    for cell, (trains, splits) in zip(frame["cell"], differ.itertuples(index=False), strict=True):
        trained = f"trained on {dataset_label(config, cell.train)}" if trains and cell.train else ""
        names.append(", ".join(filter(None, [trained, f"{cell.split} split" if splits else ""])))
    return names


def is_significant(row: Record, change: str, better: Best | None) -> bool:
    return differs(row, change) and (row[change] < 0 if better == "min" else row[change] > 0)


def cell_summary(config: Config, frame: pd.DataFrame, numbers: list[Column], changes: dict[str, str]) -> Grid:
    """As in the paper, rows whose labels come again for each base stand in a section for each."""
    if frame.empty:
        return summary(frame, [Column("Model", "model")], numbers, {})
    frame = frame.drop_duplicates(["base", "model", "runs", *SCENARIO])
    rows = rows_of(frame)
    for column in numbers:
        gained = [column.key in changes and is_significant(row, changes[column.key], column.best) for row in rows]
        marks = [SIGNIFICANT if each else "" for each in gained]
        if column is numbers[0]:
            health = [FAILED if failed(row) else UNFITTED if row["fitted"] is False else "" for row in rows]
            marks = [first + second for first, second in zip(marks, health, strict=True)]
        frame = frame.assign(**{f"{column.key}_marks": marks})
    frame = frame.assign(
        across=[dataset_label(config, cell.test, brief=True) if cell.train else cell.test for cell in frame["cell"]],
        scenario=scenario_names(config, frame),
        section=frame["base"] if (frame.groupby("model")["base"].nunique() > 1).any() else "",
    )
    labels = [Column("Model", "model")]
    if not names_its_base(frame).groupby(frame["base"]).any().all():
        labels = [Column("Model", "base"), Column("Variant", "model")]
    elif names_its_base(frame).all():  # all the plain models first, then all of each other kind
        kind = frame.groupby(["base", *SCENARIO], dropna=False).cumcount()
        frame = frame.loc[kind.sort_values(kind="stable").index]
    return summary(frame, labels, numbers, MARKS)


def cell_table(results: Results, planned: PlannedStudy, measure: Measure, layout: Layout, *notes: str) -> Table:
    header = [*LEADING, *layout.keys, *TRAILING]
    records = (cell_record(results, planned, cell, measure) for cell in pooled(results.config, planned.cells))
    frame = frame_of(records, [*header, "cell", "scenario_train", "base_failed"])
    scenarios = frame.groupby(SCENARIO, sort=False, dropna=False)
    subtables = [scenario_subtable(results, within, layout.details) for _, within in scenarios]
    footnotes, caveats, seeds = [], [], len(results.config.seeds)
    if frame["reason"].eq("").any():
        caveats = model_notes(results.plan, planned.cells)
        if frame["seeds"].notna().any() and seeds == 1:
            caveats.insert(0, ONE_SEED)
        footnotes = [*notes, METHOD, *caveats]
        if frame["seeds"].notna().any() and seeds > 1:
            caveats.insert(0, f"A trained model's numbers are means over {seeds} seeds.")
        caveats += few_works(frame["query_works"].min())
    details = frame[header].assign(notes=frame["notes"].map(" ".join))
    short = cell_summary(results.config, frame, layout.summary, layout.changes)
    return Table(planned.study.title, details, subtables, footnotes, summary=short, caveats=caveats)
