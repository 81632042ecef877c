"""A plan cut down to the runs that have finished, in which each cell knows what it still waits for."""

import copy
from collections.abc import Callable, Container
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from csi.planning import places
from csi.planning.cells import Cell
from csi.planning.plan import Plan
from csi.planning.transcribers import Seeds, SingingPlan, SungCell
from csi.report.folds import PooledCell
from csi.report.remarks import NOT_FINISHED
from csi.storage.tables import Record


@dataclass(frozen=True)
class UnfinishedCell(Cell):
    """Its `runs` and `base` are only those that have finished."""

    planned_seeds: int = 0


@dataclass(frozen=True)
class UnfinishedSungCell(SungCell):
    """It has only the seeds that have finished for all its settings and its base."""

    planned_seeds: int = 0

    @property
    def reason(self) -> str:
        return "" if self.settings else NOT_FINISHED


def progress_of(cell: Cell | SungCell) -> Record:
    if isinstance(cell, PooledCell):
        return min(map(progress_of, cell.folds), key=lambda progress: progress["finished"])
    if isinstance(cell, UnfinishedCell | UnfinishedSungCell):
        return {"finished": False, "planned_seeds": cell.planned_seeds}
    return {"finished": True}


def cell_so_far(cell: Cell, done: Container[Path], more: Callable[[Cell, str], list[Path]] = lambda *_: []) -> Cell:
    """A run must have its scores, and the files that `more` gives for it."""
    if not (holdout := cell.holdout):
        return cell

    def finished(runs: tuple[str, ...]) -> tuple[str, ...]:
        needed = {run: [places.scores(run, holdout.name), *more(cell, run)] for run in runs}
        return tuple(run for run in runs if all(path in done for path in needed[run]))

    runs, base = finished(cell.runs), finished(cell.base)
    if (runs, base) == (cell.runs, cell.base):
        return cell
    left = {"runs": runs, "base": base} if runs else {"runs": (), "base": (), "reason": NOT_FINISHED}
    return UnfinishedCell(**vars(cell) | left, planned_seeds=len(cell.runs))


def sung_cell_so_far(cell: SungCell, done: Container[Path]) -> SungCell:
    if cell.reason:
        return cell
    parts = [(cell.test, cell.part)] + [(name, "val") for name in cell.train if len(cell.settings) > 1]
    by_seed = list(zip(*filter(None, (*cell.settings, cell.base)), strict=False))
    ready = [all(places.clip_scores(run, *part) in done for run in runs for part in parts) for runs in by_seed]
    if all(ready):
        return cell

    def finished(seeds: Seeds) -> Seeds:
        return tuple(run for run, is_ready in zip(seeds, ready, strict=False) if is_ready)

    left = replace(cell, settings=tuple(filter(None, map(finished, cell.settings))), base=finished(cell.base))
    return UnfinishedSungCell(**vars(left), planned_seeds=len(ready))


def singing_so_far(plan: SingingPlan, done: Container[Path]) -> SingingPlan:
    part = copy.copy(plan)
    part.scores = [sung_cell_so_far(cell, done) for cell in plan.scores]
    part.studies = {
        name: (study, [sung_cell_so_far(cell, done) for cell in cells]) for name, (study, cells) in plan.studies.items()
    }
    names = {run: name for seeds, name in plan.models.items() for run in seeds}
    part.models = {seeds: names[seeds[0]] for cell in part.cells for seeds in (*cell.settings, cell.base) if seeds}
    return part


def plan_so_far(plan: Plan, done: Container[Path], table: str = "scores") -> Plan:
    """For one table. A study keeps a cell that has no run yet. One of the config's models is left out, with a note."""
    part = copy.copy(plan)
    own = [cell_so_far(cell, done, partial(plan.altered_files, table=table)) for cell in plan.scores]
    part.scores = [cell for cell in own if cell.runs]
    waiting = dict.fromkeys(f"{cell.model} on {cell.test} is {NOT_FINISHED}." for cell in own if not cell.runs)
    part.omitted = [*plan.omitted, *waiting]
    part.studies = {
        name: replace(planned, cells=[cell_so_far(cell, done) for cell in planned.cells])
        for name, planned in plan.studies.items()
    }
    part.singing = singing_so_far(plan.singing, done)
    return part
