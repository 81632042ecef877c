"""A study of kind `projection`: t-SNE of a few unseen works, with a panel for each model's first seed.

The works and versions are drawn by a hash of their names, so every panel of a test set shows the same tracks.
"""

import math
import textwrap
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from csi.corpus.tracks import grouped
from csi.metrics.ranking import unit_rows
from csi.planning.cells import Cell
from csi.planning.plan import Plan
from csi.planning.schema import Study
from csi.report.captions import dataset_label, model_label, model_notes
from csi.report.figures import plain_text, save_figure
from csi.report.remarks import explanations, remarks
from csi.report.results import Results
from csi.settings import stable_hash
from csi.storage.tables import Record

WORKS, VERSIONS = 20, 3
PERPLEXITY = 5.0  # a work has only two other points
INCHES = 3.4  # of a panel
COLUMNS = ["encoder", "model", "run", "train", "split", "test", "synthetic", "track", "work", "x", "y"]
COLUMNS += ["chance", "collapsed", "beats_chance", "query_works", "fitted", "base"]


@dataclass(frozen=True)
class Panel:
    cell: Cell
    note: str  # what it shows, or why it shows nothing
    points: list[Record] = field(default_factory=list)


def chosen_rows(works: dict[int, str]) -> list[int]:
    """Works with three versions first, then those with two."""
    members = grouped(works, works.__getitem__)
    ranked = sorted(members, key=lambda work: (-min(VERSIONS, len(members[work])), stable_hash(work)))
    return [row for work in ranked[:WORKS] if len(members[work]) > 1 for row in members[work][:VERSIONS]]


def project(vectors: np.ndarray) -> np.ndarray:
    """Unit vectors, so that distance follows the cosine by which tracks are ranked."""
    from sklearn.manifold import TSNE

    perplexity = min(PERPLEXITY, (len(vectors) - 1) / 2)
    return TSNE(perplexity=perplexity, method="exact", init="random", random_state=0).fit_transform(unit_rows(vectors))


def panel(results: Results, study: Study, cell: Cell) -> Panel:
    if reason := results.shortfalls(study, cell)[0]:
        return Panel(cell, f"No points: {reason}.")
    tracks = {row: entry.track for row, entry in results.unseen(cell).items()}
    drawn = sorted(tracks, key=lambda row: stable_hash(tracks[row].track))
    rows = chosen_rows({row: tracks[row].work for row in drawn})
    works = len({tracks[row].work for row in rows})
    if works < 2:
        return Panel(cell, f"No points: {cell.test} has fewer than two unseen works with two versions.")
    first_seed = replace(cell, runs=cell.runs[:1])
    start = results.record(first_seed) | {"run": cell.runs[0], "finished": True}  # a panel needs no other seed
    points = [
        start | {"track": tracks[row].track, "work": tracks[row].work, "x": x, "y": y}
        for row, (x, y) in zip(rows, project(results.embeddings(cell.runs[0], cell)[rows]).tolist(), strict=True)
    ]
    note = f"{dataset_label(results.config, cell.test)}, {cell.split} split: {works} works, {len(rows)} tracks"
    if len(rows) < WORKS * VERSIONS:
        note += f", short of {WORKS} works of {VERSIONS} versions"
    return Panel(cell, note, points)


def draw_panel(axes: Axes, shown: Panel) -> None:
    if not shown.points:
        axes.text(0.5, 0.5, textwrap.fill(shown.note, 40), ha="center", va="center", fontsize=9)
        return
    axes.set_xlabel(textwrap.fill(shown.note, 55), fontsize=8)
    axes.set_ylabel(textwrap.fill(remarks(shown.points[0]), 36), color="darkred")
    for index, work in enumerate(sorted({point["work"] for point in shown.points})):
        x, y = zip(*((point["x"], point["y"]) for point in shown.points if point["work"] == work), strict=True)
        colour = colormaps["tab10"](index % 10)
        axes.fill(x, y, fill=False, color=colour, linewidth=0.5, alpha=0.4)
        axes.scatter(x, y, 26, color=colour, marker="o^"[index // 10], zorder=2)


def draw_projections(plan: Plan, title: str, panels: list[Panel]) -> Figure:
    """A column for each base, if there are several."""
    bases = len({each.cell.title for each in panels})
    columns = bases if bases > 1 else max(1, min(3, len(panels)))
    rows = max(1, math.ceil(len(panels) / columns))
    figure = Figure((INCHES * max(2, columns), INCHES * rows + 1), layout="constrained")
    figure.suptitle(textwrap.fill(title, 36 * max(2, columns)))
    for number, each in enumerate(panels):
        place = (number % rows) * columns + number // rows if bases > 1 else number
        axes = figure.add_subplot(rows, columns, place + 1, xticks=[], yticks=[])
        axes.set_title(textwrap.fill(model_label(plan, each.cell), 36), fontsize=11)
        draw_panel(axes, each)
    notes = ["A work has one colour and shape, and lines join its versions. First seed."]
    notes += explanations(each.points[0] for each in panels if each.points)
    notes += model_notes(plan, [each.cell for each in panels])
    figure.supxlabel(textwrap.fill(" ".join(notes), 56 * max(2, columns)), fontsize=8)
    return figure


def save_projections(results: Results, name: str, folder: Path) -> None:
    planned = results.plan.studies[name]
    panels = [panel(results, planned.study, cell) for cell in planned.cells]
    points = [point for each in panels for point in each.points]
    with plain_text():
        save_figure(name, draw_projections(results.plan, planned.study.title, panels), COLUMNS, points, folder)
