"""What tables of scores and of probes share: a record for each cell, and a block for each scenario and test set."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from csi.metrics.intervals import Sample, difference, estimate
from csi.models.encoders import encoder_spec
from csi.planning.plan import Cell, PlannedStudy
from csi.report.health import HEALTH_COLUMNS, health
from csi.report.remarks import explanations, failed, remarks
from csi.report.results import Results
from csi.report.scores import caption, is_synthetic, labelled, model_notes, read_scores
from csi.report.tables import Best, Block, Table

Record = dict[str, Any]
SIZES = ("tracks", "queries", "coverage", "leaked_works")
FIRST = ("encoder", "model", "train", "split", "test", "synthetic", "train_synthetic", "seeds", "runs", *SIZES)
LAST = ("base_runs", "reason", "notes", *HEALTH_COLUMNS)
FOLD_AT = ("published_map", "timbre_accuracy")
METHOD = (
    "Mean ± standard deviation over seeds. A score's 95% interval comes from resampling works. A difference is from "
    "the plain encoder, on the same works; its interval and p allow for both works and seeds. No p is corrected for "
    "the number of comparisons."
)
FEW = 10  # works or singers: resampling fewer gives intervals that are too narrow
ONE_SEED = "There is one seed, so the intervals and p leave out the luck of training. List three or more seeds."


@dataclass(frozen=True)
class Column:
    """A column for readers. One that no record of a block fills is left out of it."""

    heading: str
    key: str
    text: Callable[[Record], str]
    best: Callable | None = None  # max or min
    decimals: int = 3


def plain_column(heading: str, key: str, form: str) -> Column:
    return Column(heading, key, lambda record: format(record[key], form))


def mean_column(heading: str, key: str, best: Callable, decimals: int = 3) -> Column:
    def text(record: Record) -> str:
        return " ± ".join(f"{each:.{decimals}f}" for each in (record[key], record[f"{key}_sd"]) if each is not None)

    return Column(heading, key, text, best, decimals)


def interval_column(key: str, form: str = ".3f") -> Column:
    return Column("95%", f"{key}_low", lambda each: f"({each[f'{key}_low']:{form}}, {each[f'{key}_high']:{form}})")


def difference_columns(heading: str, key: str) -> list[Column]:
    p = Column("p", f"{key}_p", lambda each: "<0.001" if each[f"{key}_p"] < 0.001 else f"{each[f'{key}_p']:.3f}")
    return [plain_column(heading, key, "+.3f"), interval_column(key, "+.3f"), p]


def estimate_keys(key: str) -> list[str]:
    return [key, f"{key}_sd", f"{key}_low", f"{key}_high"]


def difference_keys(key: str) -> list[str]:
    return [key, f"{key}_low", f"{key}_high", f"{key}_p"]


def estimated(key: str, sample: Sample) -> Record:
    return dict(zip(estimate_keys(key), vars(estimate(sample)).values(), strict=True))


def compared(key: str, sample: Sample, base: Sample) -> Record:
    return dict(zip(difference_keys(key), vars(difference(sample, base)).values(), strict=True))


def failed_base_notes(cell: Cell) -> list[str]:
    if not (cell.base and failed(base := health(cell.base, cell))):
        return []
    title = encoder_spec(cell.encoder).title
    return [f'A comparison with the plain {title} says nothing, since that is marked "{remarks(base)}".']


def cell_record(results: Results, planned: PlannedStudy, cell: Cell, measure: Callable[[Cell], Record]) -> Record:
    reason, notes = results.verdict(planned.study, cell)
    spec = encoder_spec(cell.encoder)
    record: Record = {name: getattr(cell, name) for name in ("encoder", "model", "train", "split", "test")}
    record |= {"reason": reason, "notes": notes, "runs": " ".join(cell.runs)}
    if cell.train:
        record["synthetic"] = is_synthetic(results.config, cell.test)
        record["train_synthetic"] = spec.trainable and is_synthetic(results.config, cell.train)
    if reason:
        return record
    scores = read_scores(cell.runs[0], cell)
    record |= {name: scores[name] for name in SIZES} | {"base_runs": " ".join(cell.base)}
    record |= health(cell.runs, cell)
    record |= {"seeds": len(cell.runs) if spec.trainable else None} | (measured := measure(cell))
    if not record["reason"]:
        notes += failed_base_notes(cell)
    return record | {"notes": notes + measured.get("notes", [])}


def heading(results: Results, cell: Cell, records: list[Record]) -> str:
    if sized := next((record for record in records if "tracks" in record), None):
        return caption(results.config, cell, sized)
    if not cell.train:
        return f"{'Your collection' if cell.test == 'collection' else 'The training set'}, {cell.split} split"
    train, test = (labelled(results.config, name) for name in (cell.train, cell.test))
    return f"Trained on {train}, {cell.split} split; tested on {test}"


def shown(column: Column, record: Record, rivals: list[Record]) -> str:
    """A cell's text, in bold if its runs worked and none of several rivals prints better."""
    if record.get(column.key) is None:
        return ""
    if column.best and not failed(record):
        values = [round(rival[column.key], column.decimals) for rival in rivals if column.key in rival]
        if len(values) > 1 and round(record[column.key], column.decimals) == column.best(values):
            return Best(column.text(record))
    return column.text(record)


def block(title: str, records: list[Record], columns: list[Column]) -> Block:
    reasons = list(dict.fromkeys(record["reason"] for record in records))
    if all(reasons):
        return Block(title, [], [], [f"No numbers: {reason}." for reason in reasons])
    reasons = [reason for reason in reasons if reason]
    columns = [column for column in columns if any(record.get(column.key) is not None for record in records)]
    named = all(encoder_spec(record["encoder"]).title in record["model"] for record in records)
    grouped = len({record["model"] for record in records}) < len(records)
    labels = ["Model"] if named else ["Encoder", "Model"]
    if meanings := explanations(records):
        labels.append("Remarks")
    rows = []
    for record in records:
        rivals = [each for each in records if not grouped or each["encoder"] == record["encoder"]]
        cells = [shown(column, record, rivals) for column in columns]
        if record["reason"]:
            cells[0] = f"none ({reasons.index(record['reason']) + 1})"
        texts = {"Encoder": encoder_spec(record["encoder"]).title, "Model": record["model"], "Remarks": remarks(record)}
        rows.append([texts[label] for label in labels] + cells)
    notes = [f"({number}) No numbers: {reason}." for number, reason in enumerate(reasons, 1)]
    notes += meanings
    notes += dict.fromkeys(note for record in records for note in record["notes"])
    if leaked := max(record.get("leaked_works", 0) for record in records):
        notes.append(f"Test works that training also saw: {leaked:,}.")
    notes += ["Bold is the best for each encoder."] * grouped
    fold = next((at for at, column in enumerate(columns, len(labels)) if column.key in FOLD_AT), None)
    return Block(title, labels + [column.heading for column in columns], rows, notes, len(labels), fold)


def cell_table(
    results: Results,
    planned: PlannedStudy,
    measure: Callable[[Cell], Record],
    keys: list[str],
    columns: list[Column],
    notes: list[str],
) -> Table:
    """`measure` gives a supported cell's `keys`; or a `reason`; and perhaps `notes`."""
    records = [cell_record(results, planned, cell, measure) for cell in planned.cells]
    groups: dict[tuple, list[tuple[Cell, Record]]] = defaultdict(list)
    for cell, record in zip(planned.cells, records, strict=True):
        groups[cell.train, cell.split, cell.test].append((cell, record))
    blocks = []
    for members in groups.values():
        within = [record for _, record in members]
        blocks.append(block(heading(results, members[0][0], within), within, columns))
    if any(not record["reason"] for record in records):
        notes = [*notes, METHOD] + [ONE_SEED] * any(record.get("seeds") == 1 for record in records)
        notes += model_notes(results.plan, planned.cells)
    else:
        notes = []
    flat = [record | {"notes": " ".join(record["notes"])} for record in records]
    return Table(planned.study.title, [*FIRST, *keys, *LAST], flat, blocks, notes)
