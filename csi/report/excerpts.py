"""`tables/excerpts` and `figures/excerpts`: each model's retrieval by the length of the query."""

import math
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from csi.corpus.tracks import grouped
from csi.metrics.chance import beats_chance
from csi.metrics.intervals import Estimate, estimate, keyed, keys_of
from csi.models.encoders import FUSED, LYRICS, OUTSIDE
from csi.planning import places
from csi.planning.cells import Cell
from csi.planning.plan import Plan
from csi.planning.schema import Config
from csi.report import captions, figures
from csi.report.columns import Column, interval_column, mean_column, subtable
from csi.report.folds import folds_of, pooled
from csi.report.frames import frame_of
from csi.report.remarks import NOT_FINISHED, explanations, who_is_marked
from csi.report.results import HEALTH_COLUMNS, PER_QUERY, Results, by_test_set, files_of, read_rows, samples_of
from csi.report.scores import CHANCE, MAP, MR1, P10
from csi.report.tables import Table, write_table
from csi.storage.tables import Record

COLUMNS = ["model", "runs", "train", "split", "test", "synthetic", "train_synthetic", "seeds", "seconds", "queries"]
COLUMNS += [*(key for metric in PER_QUERY for key in keys_of(metric, Estimate)), *HEALTH_COLUMNS, "finished"]
LABELS = [
    Column("Model", "model"),
    Column("Query", "seconds", write=lambda row: f"{row['seconds']:g} s", missing="whole"),
]
MEANS = [mean_column(each.heading, each.key, each.form, each.best) for each in (MAP, P10, MR1)]
NUMBERS = [MEANS[0], interval_column("MAP", "map", ".3f", missing="none"), CHANCE, *MEANS[1:]]
METHOD = (
    "Each query is cut to the given length at a random place, which is the same for every model and seed. A longer "
    "excerpt holds the shorter ones, and a track that is shorter still is used whole. An excerpt searches the whole "
    "tracks, without the one that it was cut from."
)
READING = (
    "Mean ± standard deviation over seeds. 95%: the MAP's interval, from resampling works. Chance: the MAP of a random "
    "ranking. Bold is the best at each length."
)
BARS_UP_TO = 6  # models: more intervals than these would hide the lines
ACROSS, HEIGHT = 2, 2.7  # panels; inches


def length_records(results: Results, cell: Cell) -> list[Record]:
    """One for each length, then that of whole tracks, whose `seconds` is None."""
    whole: Record = results.record(cell, *PER_QUERY) | {"seconds": None}
    records = []
    if folds_of(cell)[0] in results.plan.excerpt_cells:
        seeds = [read_rows(files_of(places.excerpts, run, cell)) for run in cell.runs]
        for seconds in seeds[0]["seconds"].unique():
            record = whole | {"seconds": float(seconds)}
            for metric, sample in samples_of([seed[seed["seconds"] == seconds] for seed in seeds]).items():
                record |= keyed(metric, found := estimate(sample))
                if metric == "map":
                    record["beats_chance"] = beats_chance(found, whole["chance"], whole["query_works"])
            records.append(record)
    return [*records, whole]


def draw_panel(axes: Axes, records: list[Record], styles: dict[str, dict]) -> None:
    """Lengths stand on a logarithmic scale, and whole tracks, which have no one length, apart on the right."""
    lengths = sorted({record["seconds"] for record in records} - {None})
    place: dict[float | None, float] = {seconds: math.log(seconds) for seconds in lengths}
    span = (place[lengths[-1]] - place[lengths[0]] if lengths else 0) or 1
    place[None] = max(place.values(), default=0) + span / 3
    ticks: list[float | None] = []
    for seconds in place:  # without those whose labels would touch
        if not ticks or place[seconds] - place[ticks[-1]] > span / 9:
            ticks.append(seconds)
    axes.set_xticks([place[each] for each in ticks], [f"{each:g}" if each else "whole" for each in ticks])
    axes.axhline(records[0]["chance"], **figures.CHANCE_LINE)
    models = grouped(records, lambda record: record["model"])
    for number, (model, own) in enumerate(models.items()):
        aside = (number - (len(models) - 1) / 2) * span / 14 / len(models)  # so that intervals do not cover each other
        x, y = [place[each["seconds"]] + aside for each in own], [each["map"] for each in own]
        colour = styles[model]["color"]
        axes.plot(x[:-1], y[:-1], linewidth=1.5, **styles[model])
        axes.plot(x[-2:], y[-2:], linewidth=0.8, alpha=0.35, **styles[model])
        axes.plot(x, y, "o", color=colour, markersize=4, clip_on=False)
        if len(styles) <= BARS_UP_TO and own[0]["map_low"] is not None:
            low, high = ([each[key] for each in own] for key in ("map_low", "map_high"))
            axes.vlines(x, low, high, color=colour, linewidth=0.9, alpha=0.6)
    axes.set(xlabel="Length of the query (s)", ylabel="MAP")
    axes.grid(axis="y", linewidth=0.6)


def draw_curve(plan: Plan, panels: dict[str, list[Record]], notes: list[str]) -> Figure:
    chart, width = figures.new_chart(), 5.0 if len(panels) == 1 else 3.6
    models = dict.fromkeys(cell.model for cell in plan.scores)
    styles = {model: figures.line_style(number) for number, model in enumerate(models)}
    top = max((each["map_high"] or each["map"] for records in panels.values() for each in records), default=1)
    for number, (title, records) in enumerate(panels.items()):
        row, column = divmod(number, ACROSS)
        axes = figures.add_panel(chart, column * (width + 0.75), row * (HEIGHT + 1), width, HEIGHT, title)
        draw_panel(axes, records, styles)
        axes.set_ylim(0, min(1, 1.08 * max(top, records[0]["chance"])))
    key = [(style | {"marker": "o", "markersize": 4}, model) for model, style in styles.items()]
    bars = "Bars are 95% intervals, from resampling works."
    if len(styles) > BARS_UP_TO:
        bars = "The table has each point's interval."
    figures.add_foot(chart, [*key, (figures.CHANCE_LINE, "chance")], [bars, *notes])
    return chart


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
    whole = (record for record in records if not record["seconds"])
    drawn = [*who_is_marked(whole), *missing, *captions.reconstructions(plan.scores)]
    drawn += [note for note in plan.omitted if NOT_FINISHED in note]
    with figures.plain_text():
        figures.save_chart("excerpts", draw_curve(plan, panels, drawn), COLUMNS, records, folder)


def write_excerpts(config: Config, folder: Path = places.RESULTS) -> None:
    save_excerpts(Results(Plan(config)), folder)
