"""`tables/scores`: one row for each run on each test set."""

from collections import Counter
from collections.abc import Container, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import pandas as pd

from csi.errors import CsiError
from csi.models.encoders import encoder_spec
from csi.objectives import clusters_needed
from csi.planning import places
from csi.planning.cells import Cell
from csi.planning.plan import Plan
from csi.report.captions import caption, description, model_label, model_notes
from csi.report.columns import Column, interval_column, subtable
from csi.report.folds import PooledCell, pool
from csi.report.frames import frame_of, rows_of
from csi.report.grids import Grid
from csi.report.remarks import explanations, marks
from csi.report.results import fitted, read_scores, read_training
from csi.report.tables import Table
from csi.storage.tables import Record

COLUMNS = ["model", "run", "train", "split", "test", "seed", "matching", "synthetic", "train_synthetic"]
COLUMNS += ["tracks", "queries", "coverage", "leaked_works", "map", "p10", "mr1", "nar"]
COLUMNS += ["chance", "collapsed", "map_low", "map_high", "beats_chance", "query_works", "fitted", "finished"]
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


def base_cell(plan: Plan, cell: Cell) -> Cell:
    """The base that a study's cell is compared with. It may have been trained on another set."""
    if isinstance(cell, PooledCell):
        return pool([base_cell(plan, fold) for fold in cell.folds])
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


def score_record(plan: Plan, cell: Cell, name: str, finished: bool) -> Record:
    run = plan.runs[name]
    record = description(plan, cell) | {"model": model_label(plan, cell), "run": name, "finished": finished}
    parts = plan.fusions[name].runs if name in plan.fusions else [name]
    record["seed"] = run.seed if any(encoder_spec(plan.runs[each].encoder).trainable for each in parts) else None
    return record | {"fitted": fitted(plan, name)} | read_scores(name, cell) if finished else record


def cluster_notes(plan: Plan, names: Iterable[str]) -> list[str]:
    wanted = {name: clusters_needed(plan.runs[name]) for name in names}
    counts = {(asked, read_training(name)["clusters"]) for name, asked in wanted.items() if asked}
    lowered = ", ".join(f"{asked:,} to {used:,}" for asked, used in sorted(counts) if used < asked)
    return [f"Timbre clusters were lowered for want of training tracks: {lowered}."] if lowered else []


def scores_subtable(plan: Plan, frame: pd.DataFrame) -> Grid:
    rows = rows_of(frame)
    title = caption(plan, frame["cell"], next((row for row in rows if row["finished"]), None))
    numbers = NUMBERS if frame["finished"].any() else []
    return subtable(title, LABELS, numbers, frame, explanations(rows))


def scores_table(plan: Plan, done: Container[Path] | None = None) -> Table:
    """With `done`, a run whose scores are not among those files has a row that says so."""
    records = []
    for cell, run in listed_runs(plan):
        assert cell.holdout
        record = score_record(plan, cell, run, done is None or places.scores(run, cell.holdout.name) in done)
        if "problem" not in record:
            records.append(record | {"scenario": (cell.train, cell.split, cell.holdout.name)})
        elif cell in plan.scores:
            raise CsiError(f"The test set {cell.test} cannot be scored: {record['problem']}. See `csi status`.")
    frame = frame_of(records, [*COLUMNS, "scenario"])
    scenario = pd.factorize(frame["scenario"])[0]
    shown = [scores_subtable(plan, within) for _, within in frame.groupby(scenario)]
    counts = Counter(mark for row in rows_of(frame) for mark in marks(row))
    failures = [f'Rows of the Scores table marked "{mark}": {rows} of {len(frame)}.' for mark, rows in counts.items()]
    caveats = [*plan.omitted, *model_notes(plan, plan.cells)]
    notes = [INTERVAL, *cluster_notes(plan, frame.loc[frame["finished"].astype(bool), "run"]), *caveats]
    return Table("Scores", frame[COLUMNS].iloc[scenario.argsort(kind="stable")], shown, notes, failures + caveats)
