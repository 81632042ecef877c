"""`tables/scores`: one row for each run on each test set."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

from csi.errors import CsiError
from csi.models.encoders import encoder_spec
from csi.objectives import clusters_needed
from csi.planning.plan import Cell, Plan
from csi.planning.schema import Config
from csi.report.captions import caption, is_synthetic, model_label, model_notes, training_record
from csi.report.columns import Column, interval_column, subtable
from csi.report.frames import frame_of
from csi.report.remarks import explanations, marks
from csi.report.results import fitted, read_scores, read_training
from csi.report.tables import Table, markdown, write_table
from csi.storage.tables import Record

COLUMNS = ["model", "run", "train", "split", "test", "seed", "matching", "synthetic", "train_synthetic"]
COLUMNS += ["tracks", "queries", "coverage", "leaked_works", "map", "p10", "mr1", "nar"]
COLUMNS += ["chance", "collapsed", "map_low", "map_high", "beats_chance", "query_works", "fitted"]
MAP, P10, MR1 = (
    Column("MAP", "map", ".3f", "max"),
    Column("P@10", "p10", ".3f", "max"),
    Column("MR1", "mr1", ".2f", "min"),
)
CHANCE = Column("Chance", "chance", ".3f")
LABELS = [Column("Model", "model"), Column("Seed", "seed"), Column("Matching", "matching")]
NUMBERS = [
    Column("Queries", "queries", ","),
    MAP,
    interval_column("MAP", "map", ".3f", missing="none"),
    CHANCE,
    P10,
    MR1,
]
NUMBERS += [Column("NAR", "nar", ".2f", "min"), Column("Leaked works", "leaked_works")]
INTERVAL = "95%: the MAP's interval, from resampling works. Chance: the MAP of a random ranking."

log = logging.getLogger(__name__)


def base_cell(plan: Plan, cell: Cell) -> Cell:
    """The base that a study's cell is compared with. It may have been trained on another set."""
    base = replace(cell, model=cell.title, runs=cell.base, base=())
    run = plan.runs[cell.base[0]]
    return replace(base, train=run.train, split=run.split) if run.train else base


def listed_runs(plan: Plan) -> Iterator[tuple[Cell, str]]:
    """All those of the config's own models, then once each those that only its studies need."""
    listed = set()
    for cell in plan.cells:
        for owner in [cell, base_cell(plan, cell)] if cell.base else [cell]:
            for run in owner.runs:
                if any(owner is own for own in plan.scores) or (run, owner.split, owner.holdout) not in listed:
                    listed.add((run, owner.split, owner.holdout))
                    yield owner, run


def score_record(plan: Plan, cell: Cell, name: str) -> Record:
    run = plan.runs[name]
    return (
        {
            "model": model_label(plan, cell),
            "run": name,
            "split": cell.split,
            "test": cell.test,
            "seed": run.seed if encoder_spec(run.encoder).trainable else None,
            "synthetic": is_synthetic(plan.config, cell.test),
            "fitted": fitted(plan, name),
        }
        | training_record(plan, cell)
        | read_scores(name, cell)
    )


def cluster_notes(plan: Plan) -> list[str]:
    wanted = {name: clusters_needed(run) for name, run in plan.runs.items()}
    counts = {(asked, read_training(name)["clusters"]) for name, asked in wanted.items() if asked}
    lowered = ", ".join(f"{asked:,} to {used:,}" for asked, used in sorted(counts) if used < asked)
    return [f"Timbre clusters were lowered for want of training tracks: {lowered}."] if lowered else []


def scores_table(plan: Plan) -> Table:
    scenarios, cells = defaultdict(list), defaultdict(list)
    for cell, run in listed_runs(plan):
        record, scenario = score_record(plan, cell, run), (cell.train, cell.split, cell.holdout)
        if "problem" not in record:
            scenarios[scenario].append(record)
            cells[scenario].append(cell)
        elif cell in plan.scores:
            raise CsiError(f"The test set {cell.test} cannot be scored: {record['problem']}. See `csi status`.")
    shown = [
        subtable(caption(plan, cells[key], rows[0]), LABELS, NUMBERS, frame_of(rows), explanations(rows))
        for key, rows in scenarios.items()
    ]
    records = [record for rows in scenarios.values() for record in rows]
    counts = Counter(mark for record in records for mark in marks(record))
    failures = [f'Rows of the Scores table marked "{mark}": {rows} of {len(records)}.' for mark, rows in counts.items()]
    caveats = [*plan.omitted, *model_notes(plan, plan.cells)]
    return Table(
        "Scores",
        frame_of(records, COLUMNS)[COLUMNS],
        shown,
        [INTERVAL, *cluster_notes(plan), *caveats],
        failures + caveats,
    )


def write_scores(config: Config) -> None:
    table = scores_table(Plan(config))
    write_table("scores", table)
    log.info("\n%s", markdown(table))
