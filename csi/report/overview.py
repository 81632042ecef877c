"""`figures/scores`: the MAP of every model with its interval, against chance, with a panel for each test set."""

import itertools
import textwrap
from dataclasses import replace
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from csi.corpus.tracks import grouped
from csi.metrics.chance import FEW_WORKS
from csi.metrics.intervals import Estimate, keys_of
from csi.planning import places
from csi.planning.cells import Cell
from csi.planning.plan import Plan
from csi.planning.schema import Config
from csi.report import figures
from csi.report.captions import holdout_label, model_label, reconstructions
from csi.report.folds import pooled
from csi.report.remarks import failed, who_is_marked
from csi.report.results import HEALTH_COLUMNS, Results, read_scores
from csi.report.scores import base_cell
from csi.storage.tables import Record

COLUMNS = ["model", "runs", "train", "split", "test", "synthetic", "train_synthetic", "seeds", "queries"]
COLUMNS += [*keys_of("map", Estimate), *HEALTH_COLUMNS, "finished"]
MOST_ROWS = 40  # beyond these, the studies' models are left to their tables
ACROSS = 3  # panels
LINE, BETWEEN = 0.14, 0.1  # inches: a line of a name, and the space between two names
TRAINED: dict[str, Any] = {"marker": "o", "color": figures.COLOURS[0], "markersize": 5.5}
UNTRAINED = TRAINED | {"color": figures.FAINT, "markerfacecolor": "white"}
FAILED = TRAINED | {"marker": "x", "color": figures.COLOURS[4], "markeredgewidth": 1.4}


def scenario(cell: Cell) -> tuple:
    return cell.train, cell.split


def labelled_cells(results: Results) -> list[Cell]:
    """The config's models, then once each those that only studies have, under names that differ within a panel."""
    plan = results.plan
    cells = pooled(plan.config, plan.scores)
    for name, planned in plan.studies.items():
        for cell in (
            each for each in pooled(plan.config, planned.cells) if not results.shortfalls(planned.study, each)[0]
        ):
            for each in [base_cell(plan, cell), cell] if cell.base else [cell]:
                beside = [one for one in cells if (scenario(one), one.holdout) == (scenario(each), each.holdout)]
                if all(one.runs != each.runs for one in beside):
                    label = model_label(plan, each)
                    taken = any(one.model == label for one in beside)
                    cells.append(replace(each, model=f"{label} ({name})" if taken else label))
    return cells


def point(results: Results, cell: Cell) -> Record:
    return results.record(cell, "map") | {"panel": holdout_label(results.config, cell), "scenario": scenario(cell)}


def chart_points(results: Results) -> tuple[list[Record], list[str]]:
    """With the notes that they need."""
    cells, own, notes = labelled_cells(results), pooled(results.config, results.plan.scores), []
    if own and cells != own and len({(scenario(cell), cell.model) for cell in cells}) > MOST_ROWS:
        cells, notes = own, ["The studies' models are too many to draw. Their tables have them."]
    cells = [cell for cell in cells if "problem" not in read_scores(cell.runs[0], cell)]
    return [point(results, cell) for cell in cells], notes + reconstructions(cells)


def look(point: Record) -> dict[str, Any]:
    return FAILED if failed(point) else TRAINED if point["train"] else UNTRAINED


def draw_panel(axes: Axes, points: list[Record], rows: dict[str, float], reach: float) -> None:
    """`rows` has each model's place, in inches from the top."""
    axes.set(xlim=(0, reach), yticks=[], xlabel="MAP")
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x", linewidth=0.6)
    axes.axvline(points[0]["chance"], **figures.CHANCE_LINE)
    by_model, beside = {each["model"]: each for each in points}, axes.get_yaxis_transform()
    for model, place in rows.items():
        axes.axhline(place, color=figures.RULE, linewidth=0.4, zorder=0)
        value = "none"
        if each := by_model.get(model):
            if each["map_low"] is not None:
                axes.plot([each["map_low"], each["map_high"]], [place, place], color=look(each)["color"], linewidth=1.4)
            axes.plot(each["map"], place, clip_on=False, zorder=3, **look(each))
            value = f"{each['map']:.3f}"
        axes.annotate(value, (1, place), (7, 0), beside, "offset points", va="center", fontsize=8, color=figures.FAINT)


def draw_band(chart: Figure, top: float, panels: list[list[Record]], width: float, reach: float) -> float:
    """Panels side by side, which share their models' names. Gives the height."""
    points = list(itertools.chain(*panels))
    names = {each["model"]: textwrap.fill(each["model"], 40) for each in sorted(points, key=lambda each: each["order"])}
    heights = [LINE * len(name.splitlines()) + BETWEEN for name in names.values()]
    ends = itertools.accumulate(heights)
    rows = {model: end - height / 2 for model, end, height in zip(names, ends, heights, strict=True)}
    for number, panel in enumerate(panels):
        axes = figures.add_panel(chart, number * (width + 0.75), top, width, sum(heights), panel[0]["panel"])
        axes.set_ylim(sum(heights), 0)
        draw_panel(axes, panel, rows, reach)
    for model, place in rows.items():
        chart.text(-0.12, -top - place, names[model], ha="right", va="center")
    return sum(heights)


def key_of(points: list[Record]) -> list[tuple[dict[str, Any], str]]:
    sets = {each["training"] for each in points if each["train"]}
    trained = f"trained on {sets.pop()}" if len(sets) == 1 else "trained here"
    looks = [(TRAINED, trained), (UNTRAINED, "not trained here"), (FAILED, "failed")]
    key = [(style | {"linewidth": 1.4}, words) for style, words in looks if style in map(look, points)]
    return [*key, (figures.CHANCE_LINE, "chance")]


def chart_notes(points: list[Record]) -> list[str]:
    seeds = max(each["seeds"] for each in points)
    notes = ["Lines are 95% intervals, from resampling works."]
    if seeds > 1:
        notes[0] += f" A trained model is shown by its mean over {seeds} seeds."
    if (works := min(each["query_works"] for each in points)) < FEW_WORKS:
        notes.append(f"A test set has queries from only {works} of its works, too few to trust the intervals.")
    return notes + who_is_marked(points)


def draw_chart(points: list[Record], notes: list[str]) -> Figure:
    chart, top = figures.new_chart(), 0.0
    if not points:
        chart.text(0, 0, "No model has scores. The tables say why.")
        return chart
    points = [each | {"order": number} for number, each in enumerate(points)]
    scenarios = grouped(points, lambda each: each["scenario"])
    bands = [list(grouped(within, lambda each: each["test"]).values()) for within in scenarios.values()]
    width = {1: 4.2, 2: 2.7}.get(max(map(len, bands)), 2.1)
    reach = min(1, 1.08 * max(max(each["map_high"] or each["map"], each["chance"]) for each in points))
    for within, panels in zip(scenarios.values(), bands, strict=True):
        if len(bands) > 1 and (trained := next((each["training"] for each in within if each["train"]), None)):
            chart.text(0, -top, f"Filled dots were trained on {trained}", color=figures.COLOURS[0], va="top")
            top += 0.15
        for start in range(0, len(panels), ACROSS):
            across = panels[start : start + ACROSS]
            top += 0.1 + 0.17 * max(len(textwrap.wrap(each[0]["panel"], round(width * 13))) for each in across)
            top += draw_band(chart, top, across, width, reach) + 0.65
    figures.add_foot(chart, key_of(points), chart_notes(points) + notes)
    return chart


def save_overview(results: Results, folder: Path, *warnings: str) -> None:
    points, notes = chart_points(results)
    with figures.plain_text():
        figures.save_chart("scores", draw_chart(points, [*warnings, *notes]), COLUMNS, points, folder)


def write_chart(config: Config, folder: Path = places.RESULTS) -> None:
    save_overview(Results(Plan(config)), folder)
