"""`tables/singing`, whose CSV has a row for each run, and the singing studies, which have one for each setting.

A setting is a model with one value of each option that it sweeps, so its runs differ only in their seed. Every run or
setting has a record for each metric. U is utility and F is fairness, as `fairness.py` measures them.
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import pandas as pd

from csi.metrics.intervals import Difference, keys_of
from csi.metrics.transcription import METRICS
from csi.planning.transcribers import SingingPlan, SungCell, why_empty
from csi.report import columns
from csi.report.captions import ONE_SEED, TRUSTED_FROM
from csi.report.fairness import PUBLISHED, SungResults, group_key
from csi.report.frames import frame_of, rows_of
from csi.report.grids import Grid
from csi.report.remarks import NOT_FINISHED, explanations
from csi.report.summaries import LEVEL, SIGNIFICANT, differs, summary
from csi.report.tables import Table
from csi.singing.catalogue import SIMULATED
from csi.storage.tables import Record

# The CSV's columns before and after those of the groups.
LEADING = ["model", "run", "train", "test", "seed", "synthetic", "metric", "clips", "utility", "fairness"]
TRAILING = ["utility_low", "utility_high", "fairness_low", "fairness_high", "compared", "singers", "fewest_singers"]
TRAILING += ["coverage", "train_synthetic", "unseparated"]
TRAILING += ["encoder", "method", "lambda", "eta3", "pitch_shift", "chosen"]
STUDY_TRAILING = [*TRAILING, "seeds", "utility_sd", "fairness_sd"]
STUDY_TRAILING += [*keys_of("utility_change", Difference), *keys_of("fairness_change", Difference)]
STUDY_TRAILING += [*PUBLISHED, "utility_minus_published", "fairness_minus_published", "reason", "finished"]
METHOD = (
    "Scores are F-measures in percent, averaged over clips: mean ± standard deviation over seeds, and a 95% interval "
    "from resampling singers, or clips where singers are unknown. U is the mean over all groups. A change is from "
    "plain ERM on the same clips, and its interval allows for both singers and seeds."
)
BETTER = f"A higher U than plain ERM's, or an F nearer to 0, with p < {LEVEL} over singers and seeds."
CHOSEN = "Chosen: on validation clips, the fairest setting of a sweep whose COnPOff is near enough to ERM's."
UNREAL_VOICES = {  # by a data set's label
    "synthetic": "Synthetic voices are rendered from notes. Scores on them say nothing of how a model does on singers.",
    "simulated": f"Simulated groups come from Praat's voice change: {SIMULATED[0]} is a clip resynthesised as it was, "
    f"and {SIMULATED[1]} has its pitch and formants moved. They are no one's gender.",
}


def groups_in(frame: pd.DataFrame) -> list[str]:
    return frame["groups"].explode().dropna().unique().tolist() if "groups" in frame else []


def number_columns(groups: list[str]) -> list[columns.Column]:
    numbers = []
    for heading, key in [("U", "utility"), *((group, group_key(group)) for group in groups), ("F", "fairness")]:
        numbers += [columns.mean_column(heading, key, ".1f"), columns.interval_column(heading, key, ".1f")]
    return [
        *numbers,
        *columns.change_columns("Change in U", "utility_change", ".1f"),
        *columns.change_columns("Change in F", "fairness_change", ".1f"),
        *columns.paper_columns("U", "utility", ".2f", ".1f"),
        *columns.paper_columns("F", "fairness", ".2f", ".1f"),
        *(columns.Column(f"Paper {group}", f"published_{group}", ".2f") for group in ("female", "male")),
    ]


def fairness_notes(plan: SingingPlan, frame: pd.DataFrame) -> list[str]:
    """What F compares, and what to bear in mind. The rows are of the same clips, so the first speaks for all."""
    first = frame.iloc[0]
    if first["compared"]:
        notes, singers, where = [f"F is {first['compared']}."], first["fewest_singers"], "in the smaller group"
    else:
        wanted = " and ".join(plan.singing.compare) or "two groups, or two named in singing.compare"
        notes = [f"There is no F: it needs {wanted}, and these clips have: {', '.join(groups_in(frame)) or 'none'}."]
        singers, where = first["singers"], "in all"
    if singers < TRUSTED_FROM:
        notes.append(f"Singers are too few to trust the intervals: {singers} {where}.")
    if mixed := next(filter(None, frame["unseparated"]), None):
        unseparated = f"Not separated: clips of {mixed} keep their accompaniment"
        notes.append(f"{unseparated}, so no difference from the paper is shown.")
    if frame["chosen"].any():
        notes.append(CHOSEN)
    return notes


def voice_notes(plan: SingingPlan, datasets: Iterable[str]) -> list[str]:
    labels = set(map(plan.label, datasets))
    return [note for label, note in UNREAL_VOICES.items() if label in labels]


def setting_label(plan: SingingPlan, record: Record) -> str:
    title = plan.titled(record["model"], record["run"].split()) if record["run"] else record["model"]
    return f"{title}, chosen" if record["chosen"] else title


def holdout_label(plan: SingingPlan, test: str, part: str) -> str:
    return plan.labelled(test) if part in ("test", "own") else f"{plan.labelled(test)}:{part}"


def sung_subtable(plan: SingingPlan, train: tuple[str, ...], test: str, part: str, frame: pd.DataFrame) -> Grid:
    trained = f"Trained on {plan.labelled(*train)}; tested" if frame["train"].ne("").any() else "Tested"
    tested = holdout_label(plan, test, part)
    caption = f"{trained} on {tested}: {frame['clips'].iloc[0]:,} clips, coverage {frame['coverage'].iloc[0]:.1%}"
    labels = [columns.Column("Model", "model", write=partial(setting_label, plan)), columns.Column("Metric", "metric")]
    numbers = columns.filled(number_columns(groups_in(frame)), frame)
    by_metric = frame.sort_values("metric", key=lambda names: names.map(METRICS.index), kind="stable")
    notes = fairness_notes(plan, frame) + explanations(rows_of(frame))
    return columns.subtable(caption, labels, numbers, by_metric, notes, fold_at=("utility_change", "published_utility"))


def csv_layout(frame: pd.DataFrame, ends: list[str], trailing: list[str]) -> pd.DataFrame:
    """A group has a column for each of `ends`, under its own name unless that is another column's."""
    names = [group + end for group in groups_in(frame) for end in ends]
    keys = {group_key(name) if name in LEADING + trailing else name: group_key(name) for name in names}
    chosen = frame.reindex(columns=[*LEADING, *keys.values(), *trailing])
    return chosen.set_axis([*LEADING, *keys, *trailing], axis="columns")


def significance(row: Record) -> Record:
    """The marks of a U that is surely above plain ERM's, and of an F that is surely nearer to 0."""
    better = differs(row, "utility_change") and row["utility_change"] > 0
    fairer = differs(row, "fairness_change") and abs(row["fairness"]) < abs(row["fairness"] - row["fairness_change"])
    return {"utility_marks": SIGNIFICANT if better else "", "fairness_marks": SIGNIFICANT if fairer else ""}


def sung_summary(plan: SingingPlan, frame: pd.DataFrame) -> Grid:
    """A section for each training set. Models that the config has no data for are left to the notes."""
    frame = frame[frame["scenario"].notna() | frame["reason"].eq(NOT_FINISHED)]
    frame = frame.assign(metric=[[each] if each in METRICS else list(METRICS) for each in frame["metric"].fillna("")])
    shown = frame_of(
        row
        | significance(row)
        | {"label": setting_label(plan, row), "across": holdout_label(plan, row["test"], row["part"])}
        | {"scenario": row["metric"], "section": plan.labelled(*row["train"].split()) or "not trained here"}
        for row in rows_of(frame.explode("metric"))
    )
    labels = [columns.Column("Model", "label")]
    if len(shown) and shown["section"].nunique() > 1:
        labels.insert(0, columns.Column("Training", "section"))
    numbers = [
        columns.Column("U", "utility", ".1f", "max"),
        *columns.filled([columns.Column("F", "fairness", ".1f")], shown),
    ]
    return summary(shown, labels, numbers, {SIGNIFICANT: BETTER})


def settings_table(results: SungResults, title: str, cells: list[SungCell], whole_sweep: bool) -> Table:
    plan, frame = results.plan, results.by_setting(cells, whole_sweep)
    scenarios = dict(iter(frame.groupby("scenario", sort=False)))
    subtables = [sung_subtable(plan, train, test, part, within) for (train, test, part), within in scenarios.items()]
    notes = [f"No numbers for some rows: {why}." for why in why_empty(cells)]
    waiting = (cell for cell in cells if cell.reason == NOT_FINISHED)
    notes += dict.fromkeys(f"{cell.model} on {cell.test} is {NOT_FINISHED}." for cell in waiting)
    if subtables:
        notes.append(METHOD)
    notes += voice_notes(plan, [name for train, test, _ in scenarios for name in (*train, test)])
    if len(plan.config.seeds) == 1 and (frame["seeds"].eq(1) & frame["train"].ne("")).any():
        notes.append(ONE_SEED)
    details = csv_layout(frame, ["", "_sd", "_low", "_high"], STUDY_TRAILING).drop(columns="seed")
    caveats = [note for note in notes if note != METHOD]
    return Table(title, details, subtables, notes, summary=sung_summary(plan, frame), caveats=caveats)


def sung_study_table(plan: SingingPlan, name: str) -> Table:
    study, cells = plan.studies[name]
    return settings_table(SungResults(plan), study.title, cells, whole_sweep=study.kind == "tradeoff")


def distinct_cells(plan: SingingPlan) -> list[SungCell]:
    """The config's models first, then the runs that only its studies, or a comparison with plain ERM, need."""
    needed = []
    for cell in plan.cells:
        if not cell.reason:
            needed.append(cell)
        if cell.base:
            needed.append(replace(cell, model=plan.models[cell.base], settings=(cell.base,), base=()))
    cells = list(plan.scores)
    for cell in needed:
        if not any((each.settings, each.test, each.part) == (cell.settings, cell.test, cell.part) for each in cells):
            cells.append(replace(cell, published={}))
    return cells


def singing_table(plan: SingingPlan) -> Table:
    """Readers see each model's chosen setting over its seeds. The CSV has every run."""
    results, cells = SungResults(plan), distinct_cells(plan)
    runs = csv_layout(results.by_run(cells), ["", "_low", "_high"], [*TRAILING, "finished"])
    return replace(settings_table(results, "Singing transcription", cells, whole_sweep=False), frame=runs, summary=None)
