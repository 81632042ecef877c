"""Cross-validation. A plan has a cell for each fold, and a table pools them, so that each work is tested once.

A fold's queries search only that fold's test part. On any other test set, a work's score is its mean over the folds.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from csi.corpus.splits import is_fold
from csi.corpus.tracks import grouped
from csi.planning.cells import Cell
from csi.planning.schema import Config
from csi.settings import Selection
from csi.storage.tables import Record


@dataclass(frozen=True)
class PooledCell(Cell):
    """Its `runs` and `base` are the first fold's. Each stands for one run in every fold."""

    folds: tuple[Cell, ...] = ()


def folds_of(cell: Cell) -> tuple[Cell, ...]:
    """Any other cell is its own one fold."""
    return cell.folds if isinstance(cell, PooledCell) else (cell,)


def fold_runs(run: str, cell: Cell) -> list[tuple[str, Cell]]:
    """The runs that one of a cell's stands for, each with its fold."""
    if not isinstance(cell, PooledCell):
        return [(run, cell)]
    if run in cell.runs:
        return [(fold.runs[cell.runs.index(run)], fold) for fold in cell.folds]
    return [(fold.base[cell.base.index(run)], fold) for fold in cell.folds]


def every_run(runs: Iterable[str], cell: Cell) -> list[str]:
    return list(dict.fromkeys(name for run in runs for name, _ in fold_runs(run, cell)))


def pool(folds: Sequence[Cell]) -> PooledCell:
    """While runs are still to come, it has as many seeds as the fold with fewest."""
    first, split = folds[0], f"{len(folds)}-fold"
    seeds, of_base = (min(len(getattr(fold, name)) for fold in folds) for name in ("runs", "base"))
    holdout = first.holdout
    if holdout and is_fold(holdout.selection.split):
        holdout = replace(holdout, selection=Selection(split, holdout.selection.part))
    own = {name: getattr(first, name) for name in Cell.__dataclass_fields__}
    cell = PooledCell(**own, folds=tuple(folds))
    reason = max(fold.reason for fold in folds)
    return replace(
        cell, split=split, holdout=holdout, runs=first.runs[:seeds], base=first.base[:of_base], reason=reason
    )


def pooled(config: Config, cells: Iterable[Cell]) -> list[Cell]:
    """In their order. A model that lacks a fold, as it may in a report during a run, is left out."""
    met: Counter[tuple] = Counter()

    def model_of(cell: Cell) -> tuple:
        named = cell.model, cell.title, cell.train, cell.test
        met[named, cell.split] += 1  # two rows may have one label
        return named, met[named, cell.split], None if is_fold(cell.split) else cell.split

    found: list[Cell] = []
    for alike in grouped(cells, model_of).values():
        if not is_fold(alike[0].split):
            found += alike
        elif len(alike) == config.datasets[alike[0].train or ""].folds:
            found.append(pool(alike))
    return found


def pooled_scores(scores: Sequence[Record], share_tracks: bool) -> Record:
    """One run's `scores.json`, from those of its folds. They `share_tracks` if all were tested on one set."""
    if len(scores) == 1 or any("problem" in each for each in scores):
        return next((each for each in scores if "problem" in each), scores[0])
    apart, queries = scores[:1] if share_tracks else scores, sum(each["queries"] for each in scores)
    means = ("map", "p10", "mr1", "nar", "chance")
    found = {name: sum(each[name] * each["queries"] for each in scores) / queries for name in means}
    found |= {name: sum(each[name] for each in apart) for name in ("tracks", "queries", "query_works")}
    leaked = [each["leaked_works"] for each in scores]
    return found | {
        "coverage": found["tracks"] / sum(each["tracks"] / each["coverage"] for each in apart),
        "leaked_works": None if None in leaked else (max if share_tracks else sum)(leaked),
        "collapsed": any(each["collapsed"] for each in scores),
    }


def share_tracks(cell: Cell) -> bool:
    return len({fold.holdout for fold in folds_of(cell)}) == 1
