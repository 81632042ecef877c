"""`tables/audit`: MAP for each value of a manifest's column, and its gap from the commonest value."""

from collections import Counter, defaultdict

import numpy as np

from csi.errors import CsiError
from csi.metrics.intervals import by_work, gap
from csi.planning import places
from csi.planning.plan import Cell, Plan
from csi.planning.schema import Config
from csi.report.cells import FEW, Record, estimate_keys, estimated, interval_column, mean_column, plain_column
from csi.report.health import HEALTH_COLUMNS, health
from csi.report.remarks import explanations, remarks
from csi.report.results import Results, read_rows
from csi.report.scores import caption, is_synthetic, model_name, model_notes, read_scores
from csi.report.tables import Block, Table, write_table

COLUMNS = ["model", "runs", "train", "split", "test", "synthetic", "column", "value", "queries", "works"]
COLUMNS += [*estimate_keys("map"), "against", *estimate_keys("gap")]
COLUMNS += HEALTH_COLUMNS  # of the model on the whole test set
SHOWN = 12  # values for a reader; the CSV has them all
METHOD = (
    "A query counts under its own value, and searches the whole test set. A gap is from the value with most queries. "
    "Intervals resample works, and are not corrected for the number of comparisons; a value with one work has none."
)


def column_values(results: Results, cell: Cell, column: str) -> dict[str, str]:
    """Each track's value. Those that differ only in letter case or spacing are one."""
    tracks = [entry.track for entry in results.scored(cell)]
    return {track.track: " ".join(track.texts.get(column, "").casefold().split()) for track in tracks}


def cell_records(results: Results, cell: Cell, column: str) -> list[Record]:
    assert cell.holdout
    seeds = [list(read_rows(places.queries(run, cell.holdout.name))) for run in cell.runs]
    precisions = np.array([[float(row["ap"]) for row in rows] for rows in seeds])
    of_track = column_values(results, cell, column)
    values, works = np.array([of_track[row["track"]] for row in seeds[0]]), np.array([row["work"] for row in seeds[0]])
    counts = sorted(Counter(filter(None, values.tolist())).items(), key=lambda each: (-each[1], each[0]))
    start = {"model": model_name(results.plan, cell), "runs": " ".join(cell.runs), "column": column}
    start |= {name: getattr(cell, name) for name in ("train", "split", "test")}
    start |= health(cell.runs, cell)
    records: list[Record] = []
    for value, queries in counts:
        sample = by_work(precisions[:, values == value], works[values == value].tolist())
        record = start | {"synthetic": is_synthetic(results.config, cell.test), "value": value, "queries": queries}
        records.append(record | {"works": len(sample.weights)} | estimated("map", sample))
        if value != (commonest := counts[0][0]):
            contrast = gap(precisions, works.tolist(), values == commonest, values == value)
            records[-1] |= {"against": commonest} | estimated("gap", contrast)
    return records


def write_audit(config: Config) -> None:
    results, column = Results(Plan(config)), (config.evaluation.audit or "").strip()
    cells = {(cell.runs, cell.split, cell.holdout): cell for cell in reversed(results.plan.cells) if cell.runs}
    groups: dict[str, list[list[Record]]] = defaultdict(list)
    for cell in sorted(cells.values(), key=results.plan.cells.index):
        if "problem" not in (scores := read_scores(cell.runs[0], cell)):
            groups[caption(config, cell, scores)].append(cell_records(results, cell, column))
    records = [record for models in groups.values() for found in models for record in found]
    if not records:
        known = {name for cell in cells.values() for entry in results.scored(cell) for name in entry.track.columns}
        raise CsiError(
            f"evaluation.audit: no query has a column {column}. Theirs are: {', '.join(sorted(known)) or 'none'}."
        )
    shown = [plain_column("Queries", "queries", ","), mean_column("MAP", "map", max), interval_column("map")]
    shown += [plain_column("Gap", "gap", "+.3f"), interval_column("gap", "+.3f")]
    blocks = []
    for title, models in groups.items():
        within = [each for found in models for each in found[:SHOWN]]
        notes = explanations(within)
        labels = ["Model", column, "Remarks"] if notes else ["Model", column]
        rows = []
        for each in within:
            texts = [each["model"], each["value"], remarks(each)][: len(labels)]
            rows.append(texts + ["" if each.get(c.key) is None else c.text(each) for c in shown])
        if not rows:
            notes.append(f"No query has a column {column}.")
        if rows and (few := [each["value"] for each in models[0][:SHOWN] if each["works"] < FEW]):
            notes.append(f"Fewer than {FEW} works, too few to trust the intervals: {', '.join(few)}.")
        notes += [f"The {SHOWN} commonest values are shown; audit.csv has them all."] * (len(models[0]) > SHOWN)
        blocks.append(Block(title, [*labels, *(each.heading for each in shown)], rows, notes, len(labels)))
    write_table(
        "audit",
        Table(f"Audit by {column}", COLUMNS, records, blocks, [METHOD, *model_notes(results.plan, results.plan.cells)]),
    )
