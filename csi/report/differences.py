"""`tables/differences`: the paired test of MAP for each pair of the config's models on each test set."""

import glob
import itertools
from dataclasses import asdict

import pandas as pd

from csi.errors import CsiError
from csi.metrics.intervals import Difference, difference, keyed, keys_of
from csi.models.encoders import OUTSIDE, encoder_spec
from csi.planning import places
from csi.report.captions import ONE_SEED, few_works, model_notes, tested_on
from csi.report.columns import Column, change_columns, p_column, subtable
from csi.report.folds import pooled
from csi.report.frames import frame_of, read_frame, rows_of
from csi.report.grids import Grid
from csi.report.remarks import explanations, failed, remarks
from csi.report.results import Results, by_test_set, samples_of
from csi.report.tables import Table
from csi.storage.tables import Record

ALL_PAIRS_UP_TO = 6  # models, for a reader; the CSV has every pair
COLUMNS = ["model", "against", "test", "synthetic", "map", "against_map", *keys_of("difference", Difference)]
COLUMNS += ["works", "remarks", "against_remarks", "runs", "against_runs", "finished"]
NUMBERS = [Column("Model's MAP", "map", ".3f"), Column("Other's MAP", "against_map", ".3f")]
NUMBERS += [*change_columns("Difference", "difference", ".3f"), p_column("difference")]
METHOD = (
    "Difference: the model's MAP minus the other's, on the same queries, each as a mean over seeds. Its 95% interval "
    "and p come from a paired t test that allows for both works and seeds. An interval that holds 0 does not show "
    "which model is better. No p is corrected for the number of comparisons."
)
ONE_RUN = "Another system's results count as one seed, so the luck of its training is left out."


def pair_record(results: Results, model: Record, against: Record) -> Record:
    own, other = (results.samples(each["cell"].runs, each["cell"])["map"] for each in (model, against))
    record = {name: model[name] for name in ("model", "test", "synthetic", "map", "runs")}
    record |= {"against": against["model"], "against_map": against["map"], "against_runs": against["runs"]}
    record |= {"remarks": remarks(model), "against_remarks": remarks(against), "works": len(own.weights)}
    record["finished"] = model["finished"] and against["finished"]
    return record | keyed("difference", difference(own, other))


def between_runs(runs: list[str], against: list[str], holdout: str) -> dict[str, Record]:
    """Each metric's difference, for runs that a user names."""
    if not (runs and against):
        raise CsiError("A difference needs at least one run on each side.")
    files = [places.queries(run, holdout) for run in runs + against]
    for file in files:
        if not file.is_file():
            longer = sorted(each.name for each in file.parents[2].glob(f"{glob.escape(file.parents[1].name)}.*"))
            hint = f" These runs' names begin so: {', '.join(longer)}." if longer else ""
            raise CsiError(f"There is no {file.absolute()}. Name a run and its test set as their folders do.{hint}")
    frames = list(map(read_frame, files))
    for file, frame in zip(files, frames, strict=True):
        if not frame["work"].equals(frames[0]["work"]):
            raise CsiError(f"{file} has other queries than {files[0]}. Run the workflow, to score both on one set.")
    own, others = samples_of(frames[: len(runs)]), samples_of(frames[len(runs) :])
    return {metric: asdict(difference(own[metric], others[metric])) for metric in own}


def both_remarks(record: Record) -> str:
    sides = (record["model"], record["remarks"]), (record["against"], record["against_remarks"])
    return "\n".join(f"{name}: {text}." for name, text in sides if text)


def pairs_subtable(title: str, pairs: pd.DataFrame, models: list[Record]) -> Grid:
    notes = []
    if len(models) > ALL_PAIRS_UP_TO:
        notes.append(f"Each model is compared with the first one listed. differences.csv has all {len(pairs):,} pairs.")
        pairs = pairs[pairs["against"] == models[0]["model"]]
    notes += few_works(pairs["works"].iloc[0])
    if void := [each["model"] for each in models if failed(each)]:
        notes.append(f"A comparison with a model that failed says nothing of its method: {', '.join(void)}.")
    labels = [Column("Model", "model"), Column("Against", "against")]
    if any(map(both_remarks, rows_of(pairs))):
        labels.append(Column("Remarks", "model", write=both_remarks))
    return subtable(title, labels, NUMBERS, pairs.drop(columns="finished"), notes + explanations(models))


def differences_table(results: Results) -> Table:
    plan, records, shown = results.plan, [], []
    for cells, scores in by_test_set(pooled(plan.config, plan.scores), lambda cell: cell.test):
        if len(cells) > 1:
            models = [results.record(cell, "map") for cell in cells]
            pairs = [pair_record(results, later, first) for first, later in itertools.combinations(models, 2)]
            shown.append(pairs_subtable(tested_on(plan.config, cells[0], scores), frame_of(pairs), models))
            records += pairs
    notes = [METHOD if records else "No test set has the scores of two models."]
    if len(plan.config.seeds) == 1 and any(encoder_spec(cell.encoder).trainable for cell in plan.scores):
        notes.append(ONE_SEED)
    if any(cell.encoder == OUTSIDE for cell in plan.scores):
        notes.append(ONE_RUN)
    notes += [*plan.omitted, *model_notes(plan, plan.scores)]
    return Table("Paired differences", frame_of(records, COLUMNS)[COLUMNS], shown, notes)
