"""`tables/audit`: MAP for each value of a manifest's column, and its gap from the commonest value."""

from collections import Counter

import numpy as np
import pandas as pd

from csi.errors import CsiError
from csi.metrics.intervals import Estimate, by_work, estimate, gap, keyed, keys_of
from csi.planning import places
from csi.planning.cells import Cell
from csi.report.captions import TRUSTED_FROM, caption, model_label, model_notes
from csi.report.columns import Column, change_columns, interval_column, mean_column, subtable
from csi.report.folds import pooled
from csi.report.frames import frame_of, rows_of
from csi.report.grids import Grid
from csi.report.remarks import explanations
from csi.report.results import HEALTH_COLUMNS, Results, by_test_set, files_of, read_rows
from csi.report.tables import Table
from csi.storage.tables import Record

COLUMNS = ["model", "runs", "train", "split", "test", "synthetic", "column", "value", "queries", "works"]
COLUMNS += [*keys_of("map", Estimate), "against", *keys_of("gap", Estimate)]
COLUMNS += [*HEALTH_COLUMNS, "finished"]  # of the model on the whole test set
SHOWN = 12  # values for a reader; the CSV has them all
METHOD = (
    "A query counts under its own value, and searches the whole test set. A gap is from the value with most queries. "
    "Intervals resample works, and are not corrected for the number of comparisons; a value with one work has none."
)


def value_records(results: Results, cell: Cell, column: str) -> list[Record]:
    """One for each value, the commonest first. Values that differ only in letter case or spacing are one."""
    seeds = [read_rows(files_of(places.queries, run, cell)) for run in cell.runs]
    precisions, works = np.array([seed["ap"] for seed in seeds], float), seeds[0]["work"].to_numpy()
    texts = {entry.track.track: entry.track.texts.get(column, "") for entry in results.scored(cell)}
    values = np.array([" ".join(texts[track].casefold().split()) for track in seeds[0]["track"]])
    counts = Counter(sorted(filter(None, values.tolist()))).most_common()  # ties stay in the alphabet's order
    shared = results.record(cell) | {"model": model_label(results.plan, cell), "column": column}
    records = []
    for value, queries in counts:
        own, commonest = values == value, counts[0][0]
        sample = by_work(precisions[:, own], works[own].tolist())
        record = {"value": value, "queries": queries, "works": len(sample.weights)} | keyed("map", estimate(sample))
        if value != commonest:
            contrast = gap(precisions, works.tolist(), values == commonest, own)
            record |= {"against": commonest} | keyed("gap", estimate(contrast))
        records.append(shared | record)
    return records


def audit_subtable(title: str, column: str, frame: pd.DataFrame) -> Grid:
    """The models share a test set, so each has a row for the same values."""
    values, shown = frame.drop_duplicates("value"), frame.groupby("runs", sort=False).head(SHOWN)
    notes = explanations(rows_of(shown))
    if frame.empty:
        notes.append(f"No query has a column {column}.")
    if few := values.head(SHOWN).query(f"works < {TRUSTED_FROM}")["value"].tolist():
        notes.append(f"Fewer than {TRUSTED_FROM} works, too few to trust the intervals: {', '.join(few)}.")
    if len(values) > SHOWN:
        notes.append(f"The {SHOWN} commonest values are shown; audit.csv has them all.")
    numbers = [Column("Queries", "queries", ","), mean_column("MAP", "map", ".3f")]
    numbers += [interval_column("MAP", "map", ".3f"), *change_columns("Gap", "gap", ".3f")]
    return subtable(title, [Column("Model", "model"), Column(column, "value")], numbers, shown, notes)


def audit_table(results: Results) -> Table:
    plan, column = results.plan, (results.config.evaluation.audit or "").strip()
    cells: dict[tuple, Cell] = {}  # the first for each set of runs on each test set
    for cell in pooled(plan.config, plan.cells):
        if cell.runs:
            cells.setdefault((cell.runs, cell.split, cell.holdout), cell)
    records, shown = [], []
    for within, scores in by_test_set(cells.values(), lambda cell: (cell.train, cell.split, cell.test)):
        own = [record for cell in within for record in value_records(results, cell, column)]
        shown.append(audit_subtable(caption(plan, within, scores), column, frame_of(own, COLUMNS)))
        records += own
    if not records:
        known = {name for cell in cells.values() for entry in results.scored(cell) for name in entry.track.columns}
        theirs = ", ".join(sorted(known)) or "none"
        raise CsiError(f"evaluation.audit: no query has a column {column}. Theirs are: {theirs}.")
    notes = [METHOD, *plan.omitted, *model_notes(plan, plan.cells)]
    return Table(f"Audit by {column}", frame_of(records, COLUMNS)[COLUMNS], shown, notes)
