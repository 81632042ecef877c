"""What the workflow left for each run, whether the run worked, and whether the data supports each cell of a study."""

import json
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from csi.corpus.splits import seen_shortfall
from csi.corpus.tracks import Entry, grouped, read_catalogue
from csi.errors import Damaged
from csi.metrics.chance import beats_chance
from csi.metrics.intervals import Estimate, Sample, by_work, estimate, keyed
from csi.models.encoders import encoder_spec
from csi.objectives import clusters_needed
from csi.planning import places
from csi.planning.cells import Cell
from csi.planning.plan import Plan
from csi.planning.schema import Study
from csi.report.captions import description
from csi.report.folds import every_run, fold_runs, folds_of, pooled_scores, share_tracks
from csi.report.frames import read_frame
from csi.report.unfinished import progress_of
from csi.settings import Selection
from csi.storage.tables import Record

# How many tracks a set must list to be the one that the paper used, and the part of it that the paper scores.
PAPER_TRACKS = {"covers80": range(160, 161), "shs100k": range(100_000, 2**31)}
PAPER_PART = {"covers80": "all", "shs100k": "test"}
HEALTH_COLUMNS = ["chance", "collapsed", "collapsed_seeds", "beats_chance", "query_works", "fitted", "unfitted_seeds"]
SIZES = ("tracks", "queries", "coverage", "leaked_works")
FITTED_BELOW = 0.5  # of the task loss of guessing
PER_QUERY = {"map": "ap", "p10": "p10", "mr1": "first_rank"}  # in the order of a study's published figures


def files_of(place: Callable[..., Path], run: str, cell: Cell, *more: str) -> tuple[Path, ...]:
    """A run's file on a cell's test set, for each fold."""
    return tuple(place(name, fold.holdout.name, *more) for name, fold in fold_runs(run, cell) if fold.holdout)


def read_scores(run: str, cell: Cell) -> Record:
    files = files_of(places.scores, run, cell)
    return pooled_scores([json.loads(file.read_bytes()) for file in files], share_tracks(cell))


def read_rows(files: Iterable[Path]) -> pd.DataFrame:
    return pd.concat(map(read_frame, files), ignore_index=True)


def by_test_set(cells: Iterable[Cell], key: Callable[[Cell], Hashable]) -> Iterator[tuple[list[Cell], Record]]:
    """The cells that agree in `key`, with the first one's scores. A test set that cannot be scored is left out."""
    for alike in grouped(cells, key).values():
        if "problem" not in (scores := read_scores(alike[0].runs[0], alike[0])):
            yield alike, scores


def read_training(run: str) -> Record:
    path = places.training(run)
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        raise Damaged(f"{path} is missing or damaged. Run the workflow to rebuild it.") from None


def fitted(plan: Plan, run: str) -> bool | None:
    """Whether a run's last task loss is well below that of guessing. None if its record does not say."""
    training = read_training(run) if plan.runs[run].trains else {}
    if not (training.get("guessing") and training.get("history")):
        return None
    return training["history"][-1]["task"] <= FITTED_BELOW * training["guessing"]


def samples_of(seeds: list[pd.DataFrame]) -> dict[str, Sample]:
    """Each metric, from each seed's rows of the same queries."""
    works = seeds[0]["work"].tolist()
    return {key: by_work(np.array([seed[name] for seed in seeds], float), works) for key, name in PER_QUERY.items()}


def query_files(runs: tuple[str, ...], cell: Cell) -> tuple[tuple[Path, ...], ...]:
    return tuple(files_of(places.queries, run, cell) for run in runs)


class Results:
    """Reads each catalogue and each run's queries once, and resamples them once."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.config = plan, plan.config
        self.entries = cache(lambda dataset: list(read_catalogue(places.catalogue(dataset))))
        self._samples = cache(lambda seeds: samples_of(list(map(read_rows, seeds))))
        self._estimate = cache(lambda seeds, metric: estimate(self._samples(seeds)[metric]))
        self.seen_split = cache(self._seen_split)

    def samples(self, runs: tuple[str, ...], cell: Cell) -> dict[str, Sample]:
        """Each metric of a cell's runs, or of its base's."""
        return self._samples(query_files(runs, cell))

    def estimate(self, runs: tuple[str, ...], cell: Cell, metric: str) -> Estimate:
        return self._estimate(query_files(runs, cell), metric)

    def health(self, runs: tuple[str, ...], cell: Cell) -> Record:
        """Of some runs on a cell's test set. One bad seed marks them all, but only their mean must beat chance."""
        assert cell.holdout
        scores = [read_scores(run, cell) for run in runs]
        chance, works = scores[0]["chance"], scores[0]["query_works"]
        collapsed = [each["collapsed"] for each in scores]
        by_seed = ([fitted(self.plan, name) for name in every_run([run], cell)] for run in runs)
        fits = [all(each) for each in by_seed if None not in each]
        return {
            "seeds": len(runs),
            "chance": chance,
            "collapsed": any(collapsed),
            "collapsed_seeds": collapsed.count(True),
            "beats_chance": beats_chance(self.estimate(runs, cell, "map"), chance, works),
            "query_works": works,
            "fitted": all(fits) if fits else None,
            "unfitted_seeds": fits.count(False) if fits else None,
        } | progress_of(cell)

    def record(self, cell: Cell, *metrics: str) -> Record:
        """The row of a cell that has scores: its description, its test set's size, its health and some estimates."""
        assert cell.holdout
        scores = read_scores(cell.runs[0], cell)
        record = description(self.plan, cell) | {name: scores[name] for name in SIZES} | self.health(cell.runs, cell)
        for metric in metrics:
            record |= keyed(metric, self.estimate(cell.runs, cell, metric))
        return record

    def is_papers(self, dataset: str) -> bool:
        settings = self.config.datasets[dataset]
        return not settings.works and len(self.entries(dataset)) in PAPER_TRACKS.get(settings.kind, ())

    def published(self, cell: Cell) -> tuple[float, ...]:
        """The paper's figures for a cell, if it was trained and tested on the paper's sets."""
        if not (cell.published and cell.holdout):
            return ()
        tested, part = cell.holdout.dataset, cell.holdout.selection.part
        sets = {tested, *(self.plan.runs[run].train for run in cell.runs)}
        same = part == PAPER_PART.get(self.config.datasets[tested].kind)
        return cell.published if same and all(self.is_papers(each) for each in sets if each) else ()

    def scored(self, cell: Cell) -> list[Entry]:
        """The tracks of a cell's embeddings, in their order."""
        assert cell.holdout
        parts = [fold.holdout.selection for fold in folds_of(cell) if fold.holdout]
        return [entry for entry in self.entries(cell.holdout.dataset) if entry.key and entry.within(*parts)]

    def unseen(self, cell: Cell) -> dict[int, Entry]:
        """Those of them whose work is not in the train part, by row."""
        assert cell.holdout and cell.split
        own = self.entries(cell.train) if cell.train == cell.holdout.dataset else []
        trained = {entry.track.work for entry in own if entry.within(Selection(cell.split, "train"))}
        return {row: entry for row, entry in enumerate(self.scored(cell)) if entry.track.work not in trained}

    def embeddings(self, run: str, cell: Cell) -> np.ndarray:
        assert cell.holdout
        path = places.embeddings(run, cell.holdout.name)
        vectors = np.load(path)
        if len(vectors) != len(self.scored(cell)):
            raise Damaged(f"{path} does not belong to its catalogue. Delete it and run again to rebuild it.")
        return vectors

    def _seen_split(self, dataset: str) -> tuple[str, str]:
        """Why a set's `seen` split can have no numbers, and a note if it falls short. Either may be empty."""
        entries = self.entries(dataset)
        had = Counter((entry.track.work, entry.parts.get("seen")) for entry in entries if not entry.problem)
        if any(part == "test" and count > 1 and had[work, "train"] for (work, part), count in had.items()):
            return "", seen_shortfall(entries)
        needs = "a work needs audio of three versions, to give one to train and keep two in test"
        return f"no test work of {dataset} is seen in training: {needs}", ""

    def shortfalls(self, study: Study, cell: Cell) -> tuple[str, list[str]]:
        """Why a cell has no numbers, empty if it has; and what to bear in mind about them."""
        if cell.reason:
            return cell.reason, []
        assert cell.holdout
        if study.kind in ("probes", "projection") and not encoder_spec(cell.encoder).embeds:
            return f"{cell.title} has no embeddings, only a score for each pair of tracks", []
        if problem := read_scores(cell.runs[0], cell).get("problem"):
            return f"{cell.test} cannot be scored: {problem}", []
        run, notes = self.plan.runs[cell.runs[0]], []
        if cell.split == "seen" and cell.train in self.plan.needs and (run.train or cell.holdout.dataset == cell.train):
            reason, note = self.seen_split(cell.train)
            if reason:
                return reason, []
            if note:
                notes.append(note)
        asked = clusters_needed(run)
        if asked and (training := read_training(cell.runs[0]))["clusters"] < asked:
            too_few = f"{training['tracks']:,} training tracks are too few for {asked:,} timbre clusters"
            rows = (row for row in study.rows if row.label.replace("{encoder}", cell.title) == cell.model)
            if any("clusters" in block for row in rows for block in row.objectives.values()):
                return too_few, []
            notes.append(f"{too_few}, so models with the trade-off used {training['clusters']:,}.")
        return "", notes
