"""What studies of scores and of probes share: a record for each cell, and a subtable for each scenario and test set."""

from collections import defaultdict
from collections.abc import Callable

from csi.models.encoders import encoder_spec
from csi.planning.plan import Cell, PlannedStudy
from csi.report.captions import ONE_SEED, caption, is_synthetic, model_notes, training_record
from csi.report.columns import Column, filled, subtable
from csi.report.frames import frame_of
from csi.report.remarks import explanations, failed, remarks
from csi.report.results import HEALTH_COLUMNS, Results, read_scores
from csi.report.tables import Subtable, Table
from csi.storage.tables import Record

Measure = Callable[[Cell], Record]  # a study's own numbers and `notes`, or the `reason` why it has none

NAMES = ("encoder", "model", "train", "split", "test")
SIZES = ("tracks", "queries", "coverage", "leaked_works")
LEADING = (*NAMES, "synthetic", "train_synthetic", "seeds", "runs", *SIZES)
TRAILING = ("base_runs", "reason", "notes", *HEALTH_COLUMNS, "base")
FOLD_AT = ("published_map", "timbre_accuracy")
METHOD = (
    "Mean ± standard deviation over seeds. A score's 95% interval comes from resampling works. A difference is from "
    "the base, on the same works; its interval and p allow for both works and seeds. No p is corrected for "
    "the number of comparisons."
)


def cell_record(results: Results, planned: PlannedStudy, cell: Cell, measure: Measure) -> Record:
    reason, notes = results.shortfalls(planned.study, cell)
    encoder = encoder_spec(cell.encoder)
    record = {name: getattr(cell, name) for name in NAMES} | training_record(results.plan, cell)
    record |= {"base": cell.title, "reason": reason, "notes": notes, "runs": " ".join(cell.runs)}
    if cell.train:
        record["synthetic"] = is_synthetic(results.config, cell.test)
    if reason:
        return record
    scores, measured = read_scores(cell.runs[0], cell), measure(cell)
    record |= {name: scores[name] for name in SIZES} | results.health(cell.runs, cell) | measured
    record |= {"base_runs": " ".join(cell.base), "seeds": len(cell.runs) if encoder.trainable else None}
    if cell.base and not record["reason"] and failed(base := results.health(cell.base, cell)):
        marked = remarks(base)
        notes.append(f'A comparison with the base, {cell.title}, says nothing, since that is marked "{marked}".')
    return record | {"notes": notes + measured.get("notes", [])}


def scenario_subtable(results: Results, cells: list[Cell], records: list[Record], numbers: list[Column]) -> Subtable:
    """Of cells that share a scenario and a test set."""
    cell = cells[0]
    if cell.train:
        title = caption(results.plan, cells, next((record for record in records if "tracks" in record), None))
    else:
        title = f"{'Your collection' if cell.test == 'collection' else 'The training set'}, {cell.split} split"
    reasons = list(dict.fromkeys(record["reason"] for record in records if record["reason"]))
    if all(record["reason"] for record in records):
        return Subtable(title, [], [], [f"No numbers: {reason}." for reason in reasons])

    notes = [f"({number}) No numbers: {reason}." for number, reason in enumerate(reasons, 1)] + explanations(records)
    notes += dict.fromkeys(note for record in records for note in record["notes"])
    if leaked := max(record.get("leaked_works") or 0 for record in records):
        notes.append(f"Test works that training also saw: {leaked:,}.")
    labels, best_of_each = [Column("Model", "model")], None
    if any(record["base"] not in record["model"] for record in records):
        labels.insert(0, Column("Base", "base"))
    if len({record["model"] for record in records}) < len(records):
        best_of_each = "base"
        notes.append("Bold is the best for each base.")
    shown = subtable(title, labels, filled(numbers, frame_of(records)), frame_of(records), notes, FOLD_AT, best_of_each)
    for record, row in zip(records, shown.rows, strict=True):
        if record["reason"]:
            row[shown.labels] = f"none ({reasons.index(record['reason']) + 1})"
    return shown


def cell_table(
    results: Results, planned: PlannedStudy, measure: Measure, keys: list[str], numbers: list[Column], *notes: str
) -> Table:
    """Of what `measure` gives, the CSV has the `keys`, and readers see the `numbers`."""
    records = [cell_record(results, planned, cell, measure) for cell in planned.cells]
    scenarios, cells = defaultdict(list), defaultdict(list)
    for cell, record in zip(planned.cells, records, strict=True):
        scenarios[cell.train, cell.split, cell.test].append(record)
        cells[cell.train, cell.split, cell.test].append(cell)
    subtables = [scenario_subtable(results, cells[key], within, numbers) for key, within in scenarios.items()]
    footnotes = []
    if not all(record["reason"] for record in records):
        footnotes += [*notes, METHOD]
        if any(record.get("seeds") == 1 for record in records):
            footnotes.append(ONE_SEED)
        footnotes += model_notes(results.plan, planned.cells)
    rows = [record | {"notes": " ".join(record["notes"])} for record in records]
    header = [*LEADING, *keys, *TRAILING]
    return Table(planned.study.title, frame_of(rows, header)[header], subtables, footnotes)
