"""Learning curves: a chart for each training set, with a panel for each quantity and a line for each model."""

from dataclasses import dataclass, replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from csi.corpus.tracks import grouped
from csi.objectives import task_of
from csi.planning.plan import Plan
from csi.planning.transcribers import SingingPlan
from csi.report import figures
from csi.report.captions import dataset_label, model_label
from csi.report.results import read_training
from csi.report.scores import base_cell
from csi.storage.tables import Record

FIRST = ("validation", "task")  # the page shows these, and folds the others away
WIDTH, GAP, LARGE, SMALL = 9.0, 0.7, 2.5, 1.15  # inches: of a row, between panels, and their two heights


@dataclass(frozen=True)
class Curve:
    """One model's training."""

    model: str
    loss: str  # what its task loss is of
    runs: dict[str, Record]  # each seed's training.json, by the name of its run
    number: int  # of its style


@dataclass(frozen=True)
class Curves:
    """The models that were trained on the same data, and so share a validation set."""

    data: str
    score: str  # what validation measures
    models: list[Curve]

    @property
    def headings(self) -> dict[str, str]:
        """Of each quantity that some model has a value for."""
        rows = (row for curve in self.models for run in curve.runs.values() for row in run["history"])
        keys = dict.fromkeys(key for row in rows for key, value in row.items() if key != "epoch" and value is not None)
        first = {"validation": f"Validation {self.score}", "task": "Task loss"}
        return {key: first[key] for key in FIRST if key in keys} | {k: heading_of(k) for k in keys if k not in FIRST}


def heading_of(key: str) -> str:
    """The heading of a panel other than the validation score and the task loss."""
    if key == "cosine":
        return "Mean cosine between crops"
    if key.startswith("share_"):
        return f"Share of gradient: {key.removeprefix('share_')}"
    return f"Loss: {key}"


def draw_curve(axes: Axes, curve: Curve, key: str) -> None:
    """The mean over seeds, with each seed faint behind it and a dot on its kept epoch."""
    style, seeds = figures.line_style(curve.number), []
    for run in curve.runs.values():
        values = {row["epoch"]: row[key] for row in run["history"] if row.get(key) is not None}
        if values and len(curve.runs) > 1:
            axes.plot(list(values), list(values.values()), color=style["color"], linewidth=0.6, alpha=0.3)
        if (kept := run["best_epoch"]) in values:
            axes.plot(kept, values[kept], "o", color=style["color"], markersize=3.5, zorder=3)
        seeds.append(values)
    if epochs := [epoch for epoch in seeds[0] if all(epoch in values for values in seeds)]:
        axes.plot(epochs, np.mean([[values[epoch] for epoch in epochs] for values in seeds], 0), linewidth=1.4, **style)


def guessing_losses(curves: Curves) -> dict[float, str]:
    """The task losses of models that have learnt nothing, each with its objective."""
    return {run["guessing"]: each.loss for each in curves.models for run in each.runs.values() if run.get("guessing")}


def draw_curves(curves: Curves, keys: list[str]) -> Figure:
    """A panel for each of some quantities, over one legend."""
    chart, headings = figures.new_chart(), curves.headings
    across, height = (2, LARGE) if len(keys) <= 2 else (4, SMALL)
    step, guessing = (WIDTH + GAP) / across, guessing_losses(curves) if "task" in keys else {}
    for number, key in enumerate(keys):
        row, column = divmod(number, across)
        axes = figures.add_panel(chart, column * step, row * (height + 0.9), step - GAP, height, headings[key])
        if number:
            axes.sharex(chart.axes[0])
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_formatter("{x:.6g}")  # an offset would stand where the heading does
        axes.grid(axis="y", linewidth=0.6)
        axes.set_xlabel("Epoch", fontsize=8, labelpad=2, color=figures.FAINT)
        for curve in curves.models:
            draw_curve(axes, curve, key)
        for level in guessing if key == "task" else ():
            axes.axhline(level, **figures.CHANCE_LINE)
    legend = [(figures.line_style(curve.number), curve.model) for curve in curves.models]
    legend += [(figures.CHANCE_LINE, f"guessing, for {loss}: {level:.3g}") for level, loss in guessing.items()]
    figures.add_foot(chart, legend, [])
    return chart


def curve_notes(curves: Curves) -> list[str]:
    notes = ["A dot is the epoch whose weights were kept."]
    if any(len(curve.runs) > 1 for curve in curves.models):
        notes[0] += " A strong line is the mean over seeds, and the faint lines are the seeds."
    if len(losses := grouped(curves.models, lambda curve: curve.loss)) > 1:
        which = "; ".join(f"{loss} for {', '.join(each.model for each in own)}" for loss, own in losses.items())
        notes.append(f"Losses of different objectives are not comparable. The task loss is that of {which}.")
    elif len(curves.models) > 1:
        notes.append("Losses of different objectives or settings are not comparable. Compare models by validation.")
    return notes


def curve(model: str, loss: str, names: list[str], number: int) -> Curve:
    return Curve(model, loss, {name: read_training(name) for name in names}, number)


def cover_curves(plan: Plan) -> list[Curves]:
    """The config's models have the styles that they have in the curve of excerpts."""
    cells = plan.cells + [base_cell(plan, cell) for cell in plan.cells if cell.base]
    labels = {run: model_label(plan, cell) for cell in reversed(cells) for run in cell.runs}
    numbers = {model: number for number, model in enumerate(dict.fromkeys(cell.model for cell in plan.scores))}
    own = {run for cell in plan.scores for run in cell.runs}
    trained = (name for name, run in plan.runs.items() if run.trains and name in labels)
    found = []
    for (train, split), names in grouped(trained, lambda name: (plan.runs[name].train, plan.runs[name].split)).items():
        assert train
        models: list[Curve] = []
        for run, seeds in grouped(names, lambda name: replace(plan.runs[name], seed=0)).items():
            label = labels[seeds[0]]
            number = numbers[label] if seeds[0] in own else max((each.number + 1 for each in models), default=0)
            if any(each.model == label for each in models):  # two studies gave it to different runs
                label += f" ({seeds[0]})"
            models.append(curve(label, task_of(run).objective, seeds, number))
        found.append(Curves(f"{dataset_label(plan.config, train)}, {split} split", "MAP", models))
    return found


def singing_curves(plan: SingingPlan) -> list[Curves]:
    trained = (seeds for seeds in plan.models if plan.runs[seeds[0]].train)
    found = []
    for train, models in grouped(trained, lambda seeds: plan.runs[seeds[0]].train).items():
        titles = {plan.titled(plan.models[seeds], seeds): seeds for seeds in models}
        if len(titles) < len(models):
            titles = {f"{plan.titled(plan.models[seeds], seeds)} ({seeds[0]})": seeds for seeds in models}
        drawn = [curve(title, "notes", list(seeds), number) for number, (title, seeds) in enumerate(titles.items())]
        found.append(Curves(plan.labelled(*train), "COnPOff", drawn))
    return found
