"""`tables/excerpts` and `figures/excerpts`: each model's retrieval by the length of the query."""

import math
from pathlib import Path

from matplotlib.figure import Figure

from csi.corpus.tracks import grouped
from csi.models.encoders import FUSED, LYRICS, OUTSIDE
from csi.planning import places
from csi.planning.cells import Cell
from csi.planning.plan import Plan
from csi.planning.schema import Config
from csi.report import captions, figures
from csi.report.altered import NUMBERS, READING, Chart, altered_record, chart_notes, columns_with
from csi.report.columns import Column, subtable
from csi.report.folds import folds_of, pooled
from csi.report.frames import frame_of
from csi.report.remarks import explanations
from csi.report.results import PER_QUERY, Results, by_test_set, files_of, read_rows
from csi.report.tables import Table, write_table
from csi.storage.tables import Record

COLUMNS = columns_with("seconds")
LABELS = [
    Column("Model", "model"),
    Column("Query", "seconds", write=lambda row: f"{row['seconds']:g} s", missing="whole"),
]
METHOD = (
    "Each query is cut to the given length at a random place, which is the same for every model and seed. A longer "
    "excerpt holds the shorter ones, and a track that is shorter still is used whole. An excerpt searches the whole "
    "tracks, without the one that it was cut from."
)


def length_records(results: Results, cell: Cell) -> list[Record]:
    """One for each length, then that of whole tracks, whose `seconds` is None."""
    whole: Record = results.record(cell, *PER_QUERY) | {"seconds": None}
    records = []
    if folds_of(cell)[0] in results.plan.excerpt_cells:
        seeds = [read_rows(files_of(places.excerpts, run, cell)) for run in cell.runs]
        for seconds in seeds[0]["seconds"].unique():
            cut = [seed[seed["seconds"] == seconds] for seed in seeds]
            records.append(altered_record(whole, cut) | {"seconds": float(seconds)})
    return [*records, whole]


def draw_panel(chart: Chart, title: str, records: list[Record]) -> None:
    """Lengths stand on a logarithmic scale, and whole tracks, which have no one length, apart on the right."""
    lengths = sorted({record["seconds"] for record in records} - {None})
    place: dict[float | None, float] = {seconds: math.log(seconds) for seconds in lengths}
    span = (place[lengths[-1]] - place[lengths[0]] if lengths else 0) or 1
    place[None] = max(place.values(), default=0) + span / 3
    ticks: list[float | None] = []
    for seconds in place:  # without those whose labels would touch
        if not ticks or place[seconds] - place[ticks[-1]] > span / 9:
            ticks.append(seconds)
    axes = chart.panel(title, "Length of the query (s)", records[0]["chance"])
    axes.set_xticks([place[each] for each in ticks], [f"{each:g}" if each else "whole" for each in ticks])
    models = grouped(records, lambda record: record["model"])
    for number, (model, own) in enumerate(models.items()):
        aside = (number - (len(models) - 1) / 2) * span / 14 / len(models)  # so that intervals do not cover each other
        x, y = [place[each["seconds"]] + aside for each in own], [each["map"] for each in own]
        axes.plot(x[:-1], y[:-1], linewidth=1.5, **chart.styles[model])
        axes.plot(x[-2:], y[-2:], linewidth=0.8, alpha=0.35, **chart.styles[model])
        chart.points(axes, x, own)


def draw_curve(plan: Plan, panels: dict[str, list[Record]], notes: list[str]) -> Figure:
    chart = Chart(plan, [record for records in panels.values() for record in records], len(panels))
    for title, records in panels.items():
        draw_panel(chart, title, records)
    return chart.finished(notes)


def save_excerpts(results: Results, folder: Path) -> None:
    plan, panels, shown = results.plan, {}, []
    for cells, scores in by_test_set(pooled(plan.config, plan.scores), lambda cell: cell.test):
        rows = [record for cell in cells for record in length_records(results, cell)]
        notes = explanations(rows) + captions.few_works(scores["query_works"])
        title = captions.caption(plan, cells, scores)
        shown.append(subtable(title, LABELS, NUMBERS, frame_of(rows), notes, best_of_each="seconds"))
        panels[captions.holdout_label(plan.config, cells[0])] = rows
    records = [record for rows in panels.values() for record in rows]
    frame, missing = frame_of(records, COLUMNS)[COLUMNS], []
    if outside := dict.fromkeys(cell.model for cell in plan.scores if cell.encoder == OUTSIDE):
        missing.append(
            f"Another system's results are of whole tracks, so these have no excerpts: {', '.join(outside)}."
        )
    if others := dict.fromkeys(cell.model for cell in plan.scores if cell.encoder in (LYRICS, FUSED)):
        missing.append(f"Lyrics and fused rows are scored on whole tracks alone: {', '.join(others)}.")
    notes = [METHOD, READING, *missing, *plan.omitted, *captions.model_notes(plan, plan.scores)]
    write_table("excerpts", Table("Excerpts as queries", frame, shown, notes), folder)
    drawn = chart_notes(plan, [record for record in records if not record["seconds"]], missing)
    with figures.plain_text():
        figures.save_chart("excerpts", draw_curve(plan, panels, drawn), COLUMNS, records, folder)


def write_excerpts(config: Config, folder: Path = places.RESULTS) -> None:
    save_excerpts(Results(Plan(config)), folder)
