"""`tables/differences`: the paired test of MAP for each pair of the config's models on each test set."""

import itertools
from pathlib import Path

import pandas as pd

from csi.corpus.tracks import grouped
from csi.metrics.chance import FEW_WORKS
from csi.metrics.intervals import Difference, difference
from csi.models.encoders import OUTSIDE, encoder_spec
from csi.planning import places
from csi.planning.plan import Cell, Plan
from csi.planning.schema import Config
from csi.report.captions import ONE_SEED, few_works, is_synthetic, model_notes, tested_on
from csi.report.columns import Column, change_columns, p_column, subtable
from csi.report.estimates import keyed, keys_of
from csi.report.frames import frame_of, rows_of, stacked
from csi.report.grids import Subtable
from csi.report.remarks import explanations, failed, remarks
from csi.report.results import Results, read_scores
from csi.report.tables import Table, write_table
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


def pair_record(results: Results, model: Cell, against: Cell, health: dict[Cell, Record]) -> Record:
    assert model.holdout
    own, other = (results.samples(cell.runs, model.holdout.name)["map"] for cell in (model, against))
    record = {"test": model.test, "synthetic": is_synthetic(results.config, model.test), "works": len(own.weights)}
    for name, prefix, cell, sample in (("model", "", model, own), ("against", "against_", against, other)):
        record |= {name: cell.model, f"{prefix}map": float(sample.by_seed.mean())}
        record |= {f"{prefix}remarks": remarks(health[cell]), f"{prefix}runs": " ".join(cell.runs)}
    record["finished"] = health[model]["finished"] and health[against]["finished"]
    return record | keyed("difference", difference(own, other))


def both_remarks(record: Record) -> str:
    sides = (record["model"], record["remarks"]), (record["against"], record["against_remarks"])
    return "\n".join(f"{name}: {text}." for name, text in sides if text)


def pairs_subtable(title: str, pairs: pd.DataFrame, health: dict[Cell, Record]) -> Subtable:
    notes = []
    if len(health) > ALL_PAIRS_UP_TO:
        first = next(iter(health)).model
        notes.append(f"Each model is compared with the first one listed. differences.csv has all {len(pairs):,} pairs.")
        pairs = pairs[pairs["against"] == first]
    if pairs["works"].iloc[0] < FEW_WORKS:
        notes.append(few_works(pairs["works"].iloc[0]))
    if void := [cell.model for cell in health if failed(health[cell])]:
        notes.append(f"A comparison with a model that failed says nothing of its method: {', '.join(void)}.")
    labels = [Column("Model", "model"), Column("Against", "against")]
    if any(map(both_remarks, rows_of(pairs))):
        labels.append(Column("Remarks", "model", write=both_remarks))
    return subtable(title, labels, NUMBERS, pairs.drop(columns="finished"), notes + explanations(health.values()))


def differences_table(results: Results) -> Table:
    plan, frames, shown = results.plan, [], []
    for cells in grouped(plan.scores, lambda cell: cell.test).values():
        scores = read_scores(cells[0].runs[0], cells[0])
        if len(cells) > 1 and "problem" not in scores:
            health = {cell: results.health(cell.runs, cell) for cell in cells}
            pairs = frame_of(
                pair_record(results, later, first, health) for first, later in itertools.combinations(cells, 2)
            )
            shown.append(pairs_subtable(tested_on(plan.config, cells[0], scores), pairs, health))
            frames.append(pairs)
    notes = [METHOD if frames else "No test set has the scores of two models."]
    if len(plan.config.seeds) == 1 and any(encoder_spec(cell.encoder).trainable for cell in plan.scores):
        notes.append(ONE_SEED)
    if any(cell.encoder == OUTSIDE for cell in plan.scores):
        notes.append(ONE_RUN)
    notes += [*plan.omitted, *model_notes(plan, plan.scores)]
    return Table("Paired differences", stacked(frames, COLUMNS), shown, notes)


def write_differences(config: Config, folder: Path = places.RESULTS) -> None:
    write_table("differences", differences_table(Results(Plan(config))), folder)
