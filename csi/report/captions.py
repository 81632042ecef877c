"""The words around the numbers: what models and data sets are called, captions, and notes that several tables bear."""

import json
from collections.abc import Iterable
from operator import attrgetter
from statistics import fmean

from csi.corpus.sources import kind_of
from csi.corpus.tracks import grouped
from csi.metrics.chance import FEW_WORKS
from csi.models.encoders import FUSED, LYRICS, OUTSIDE, encoder_spec
from csi.objectives import settings_of, task_of
from csi.planning import places
from csi.planning.cells import Cell
from csi.planning.finished import has_model
from csi.planning.plan import Plan
from csi.planning.schema import Config
from csi.planning.variants import swept
from csi.report.folds import PooledCell, every_run, folds_of
from csi.storage.tables import Record
from csi.training.lengths import keeps_its_crops, trained_as_fixed

SYNTHETIC = "Synthetic data is audio rendered from notes. Scores on it say nothing of how a model does on recordings."
ONE_SEED = "There is one seed, so the intervals and p leave out the luck of training. List three or more seeds."
SWEPT = (
    "Choosing among the values of a sweep by their test scores flatters the winner. Add SET:val to `test`, choose on "
    "that, and report the chosen model's test score."
)
TRAIN_AGAIN = "For an even comparison, delete their folders and run again"
TRUSTED_FROM = 10  # works or singers: resampling fewer gives intervals that are too narrow


def is_synthetic(config: Config, dataset: str | None) -> bool:
    return bool(dataset and kind_of(config.datasets[dataset.partition(":")[0]]).rendered)


def dataset_label(config: Config, dataset: str, brief: bool = False) -> str:
    if is_synthetic(config, dataset):
        return f"{dataset} (synthetic)"
    works = config.datasets[dataset.partition(":")[0]].works
    return f"{dataset} ({'' if brief else 'a subset of '}{works:,} works)" if works else dataset


def few_works(count: int) -> list[str]:
    """A note if the works with queries are too few."""
    return [f"Works with queries: only {count}, too few to trust the intervals or p."] if count < FEW_WORKS else []


def is_own(plan: Plan, cell: Cell) -> bool:
    """Whether it is one of the config's models."""
    return folds_of(cell)[0] in plan.scores


def model_label(plan: Plan, cell: Cell) -> str:
    """A study's label, such as "w/o KDM", with its base. The config's own models keep their names."""
    return cell.model if is_own(plan, cell) or cell.title in cell.model else f"{cell.title}: {cell.model}"


def trained_on(plan: Plan, cell: Cell) -> str | None:
    """The set that a cell's model learnt from here. `cell.train` says only which models it stands beside."""
    run = plan.runs[cell.runs[0]] if cell.runs else None
    return run.train if run and run.trains else None


def description(plan: Plan, cell: Cell) -> Record:
    """What a cell's row says before it has scores. `training` is for readers, and `train` for a CSV."""
    run = plan.runs[cell.runs[0]] if cell.runs else None
    if not run:
        words, synthetic = "", None
    elif run.train and run.trains:
        split = cell.split if isinstance(cell, PooledCell) else run.split
        words, synthetic = f"{dataset_label(plan.config, run.train)}, {split} split", run.synthetic
    elif run.encoder == OUTSIDE:
        words, synthetic = "unknown", None
    elif run.encoder == FUSED:
        words, synthetic = "as its rows", None
    elif run.release or run.init or run.encoder == LYRICS:
        words, synthetic = "pretrained", run.synthetic if run.release else None
    else:
        words, synthetic = "none", False
    return {
        "cell": cell,
        "encoder": cell.encoder,
        "model": cell.model,
        "base": cell.title,
        "runs": " ".join(every_run(cell.runs, cell)),
        "train": trained_on(plan, cell),
        "train_synthetic": synthetic,
        "training": words,
        "split": cell.split,
        "test": cell.test,
        "synthetic": is_synthetic(plan.config, cell.test) if cell.train or cell.holdout else None,
    }


def holdout_label(config: Config, cell: Cell) -> str:
    """A cell's test set, with the split that cut it from a larger set."""
    name = dataset_label(config, cell.test)
    is_part = cell.holdout and cell.holdout.selection.part != "all"
    return f"{name}, {cell.holdout.selection.split} split" if cell.holdout and is_part else name


def size(scores: Record | None) -> str:
    if not scores:
        return ""
    return f": {scores['tracks']:,} tracks, {scores['queries']:,} queries, coverage {scores['coverage']:.1%}"


def tested_on(config: Config, cell: Cell, scores: Record | None) -> str:
    return f"Tested on {holdout_label(config, cell)}{size(scores)}"


def caption(plan: Plan, cells: Iterable[Cell], scores: Record | None) -> str:
    """Of cells that share a test set, with its size if it has scores. It names a training set only if all had it."""
    cells = list(cells)
    ran = [cell for cell in cells if cell.runs]
    if not (ran and all(trained_on(plan, cell) for cell in ran)):
        return tested_on(plan.config, cells[0], scores)
    trained = description(plan, ran[0])["training"]
    return f"Trained on {trained}; tested on {dataset_label(plan.config, ran[0].test)}{size(scores)}"


def chooses_on_test(plan: Plan, cells: list[Cell]) -> bool:
    """Whether the cells invite a choice among a sweep's values on a part that is not for choosing."""
    tested = [cell for cell in cells if cell.holdout and cell.holdout.selection.part != "val"]
    shown = {cell.base_name or cell.model for cell in tested}
    return any(sum(each.name in shown for each in swept(model, "")) > 1 for model in plan.config.models)


def reconstructions(cells: Iterable[Cell]) -> list[str]:
    encoders = (encoder_spec(cell.encoder) for cell in cells)
    rebuilt = dict.fromkeys(encoder.title for encoder in encoders if encoder.reconstruction)
    return [f"{title} is a reconstruction: the original's layers are not public." for title in rebuilt]


def unequal_trainings(plan: Plan, cells: list[Cell]) -> list[str]:
    """A finished model is kept if it left out more leaks than a new one does, or began before crops were fitted."""
    names = sorted({name for cell in cells for name in (*cell.runs, *cell.base) if plan.runs[name].trains})
    runs = {name: plan.runs[name] for name in names if places.training(name).exists() and has_model(plan, name)}
    notes = []
    data_of = attrgetter("train", "split", "training.input")
    for (train, *_), alike in grouped(runs, lambda name: data_of(runs[name])).items():
        counts = {name: json.loads(places.training(name).read_bytes()).get("tracks") or 0 for name in alike}
        if fewer := [name for name in alike if 0 < counts[name] < max(counts.values())]:
            why = "learnt from fewer tracks than the others, having left out the leaks of other test sets"
            notes.append(f"Some runs on {train} {why}. {TRAIN_AGAIN}: {', '.join(fewer)}.")
        padded = [name for name in alike if keeps_its_crops(places.run(name))]
        if padded and any(False in trained_as_fixed(places.run(name)) for name in alike):
            notes.append(f"Some runs on {train} have longer crops than the others. {TRAIN_AGAIN}: {', '.join(padded)}.")
    return notes


def fused_weights(plan: Plan, cells: list[Cell]) -> list[str]:
    """Each row's share, as a mean over the runs that have finished."""
    notes = []
    for model, own in grouped((cell for cell in cells if cell.encoder == FUSED), attrgetter("model")).items():
        files = (places.weights(run, cell.holdout.name) for cell in own if cell.holdout for run in cell.runs)
        if found := [json.loads(file.read_bytes())["rows"] for file in files if file.exists()]:
            held = plan.fusions[next(run for cell in own for run in cell.runs)].validation
            shares = ", ".join(f"{row} {fmean(each[row]['share'] for each in found):.0%}" for row in found[0])
            notes.append(f"{model} adds up scores, with weights chosen on {held.name}: {shares}.")
    return notes


def model_notes(plan: Plan, cells: list[Cell]) -> list[str]:
    notes = reconstructions(cells) + unequal_trainings(plan, cells) + fused_weights(plan, cells)
    notes += plan.learnt_tests(cells)
    runs = {model_label(plan, cell): plan.runs[cell.runs[0]] for cell in cells if cell.runs}
    caveats = {name: {settings_of(run).caveat, settings_of(task_of(run)).caveat} for name, run in runs.items()}
    for caveat in sorted(set().union(*caveats.values()) - {""}):
        notes.append(f"These models use {caveat}: {', '.join(name for name in caveats if caveat in caveats[name])}.")
    if chooses_on_test(plan, cells):
        notes.append(SWEPT)
    used = (name for cell in cells if cell.holdout for name in (trained_on(plan, cell), cell.test))
    if any(is_synthetic(plan.config, name) for name in used):
        notes.append(SYNTHETIC)
    return notes
