"""The poster's figures, pitch by group and the gap by encoder, and fairness against utility."""

import textwrap
from collections import defaultdict
from typing import TYPE_CHECKING, Any

import numpy as np

from csi.planning import places
from csi.planning.plan import Plan
from csi.planning.schema import Config
from csi.planning.singing_plan import SingingPlan
from csi.report.cells import Record
from csi.report.fairness import SungResults
from csi.report.figures import save_figure
from csi.report.singing_tables import LABELS, cell_records
from csi.singing.catalogue import stored_clips

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COLUMNS = ["panel", "test", "synthetic", "group", "pitch", "share", "model", "run", "train", "lambda", "eta3", "chosen"]
COLUMNS += [f"{key}{end}" for key in ("utility", "fairness") for end in ("", "_low", "_high")]
COLUMNS += ["published_utility", "published_fairness"]


def pitch_points(plan: SingingPlan, name: str) -> list[Record]:
    """Each group's share of sung time at each semitone, over the whole set."""
    rate = dict(plan.prepared)[name]
    seconds: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(140))
    features = places.features(plan.config, places.sung(name))
    for clip in stored_clips(places.sung_catalogue(name, rate), features, rate, "all"):
        np.add.at(seconds[clip.group], np.rint(clip.notes[:, 2]).astype(int), clip.notes[:, 1] - clip.notes[:, 0])
    start = {"panel": "pitch", "test": name, "synthetic": bool(plan.label(name))}
    return [
        start | {"group": group, "pitch": pitch, "share": float(times[pitch] / times.sum())}
        for group, times in sorted(seconds.items())
        for pitch in range(np.flatnonzero(times)[0], np.flatnonzero(times)[-1] + 1)
    ]


def reach(record: Record, key: str) -> list[list[float]] | None:
    if record[f"{key}_low"] is None:
        return None
    return [[max(0, record[key] - record[f"{key}_low"])], [max(0, record[f"{key}_high"] - record[key])]]


def draw_pitches(axes: Any, points: list[Record]) -> None:
    groups = list(dict.fromkeys(point["group"] for point in points))
    shapes = []
    for group in groups:
        pitches, shares = zip(
            *((each["pitch"], 100 * each["share"]) for each in points if each["group"] == group), strict=True
        )
        shapes.append(axes.bar(pitches, shares, 1, alpha=0.55))
    axes.set(xlabel="MIDI pitch", ylabel="% of sung time")
    axes.legend(shapes, [group or "no group" for group in groups], fontsize=8)


def draw_gaps(axes: Any, records: list[Record]) -> None:
    for row, record in enumerate(records):
        axes.barh(row, record["fairness"], 0.6, xerr=reach(record, "fairness"), color="tab:blue", label="measured")
        if "published_fairness" in record:
            axes.plot(record["published_fairness"], row, "D", color="tab:red", fillstyle="none", label="published")
    axes.set_yticks(range(len(records)), [textwrap.fill(record["model"], 18) for record in records], fontsize=8)
    axes.axvline(0, color="grey", linewidth=0.8)
    axes.set_ylim(len(records), -1)
    axes.set_xlabel(f"F under ERM: {records[0]['compared']}" if records else "No model was trained by ERM")
    if any("published_fairness" in record for record in records):
        named = dict(zip(*axes.get_legend_handles_labels()[::-1], strict=True))
        axes.legend(named.values(), named, fontsize=8)


def draw_tradeoff(axes: Any, records: list[Record]) -> None:
    named = {}
    for number, model in enumerate(dict.fromkeys(record["model"] for record in records)):
        colour = f"C{number}"
        for record in (each for each in records if each["model"] == model):
            if record["chosen"] is False:
                axes.plot(record["utility"], record["fairness"], ".", color=colour, alpha=0.5)
                continue
            bars = {"xerr": reach(record, "utility"), "yerr": reach(record, "fairness"), "elinewidth": 0.6}
            named[model] = axes.errorbar(record["utility"], record["fairness"], fmt="o", color=colour, **bars)
            if "published_utility" in record:
                where = record["published_utility"], record["published_fairness"]
                [named[f"{model}, published"]] = axes.plot(*where, "D", color=colour, fillstyle="none")
    axes.axhline(0, color="grey", linewidth=0.8)
    axes.set(xlabel="U (COnPOff)", ylabel="F")
    axes.legend(named.values(), named, fontsize=7, loc="upper left", bbox_to_anchor=(1, 1))


def draw(
    plan: SingingPlan, title: str, pitches: dict[str, list[Record]], records: list[Record], notes: list[str]
) -> "Figure":
    """A row for each test set."""
    from matplotlib.figure import Figure

    figure = Figure((14, 1.2 + 3.6 * len(pitches)), layout="constrained")
    figure.suptitle(title)
    for row, (name, points) in enumerate(pitches.items()):
        panels = [figure.add_subplot(len(pitches), 3, 3 * row + column) for column in (1, 2, 3)]
        for axes, what in zip(panels, ("pitch by group", "gap by encoder", "fairness against utility"), strict=True):
            axes.set_title(f"{plan.labelled(name)}: {what}", fontsize=10)
        draw_pitches(panels[0], points)
        if scored := [record for record in records if record["test"] == name and "fairness" in record]:
            draw_gaps(panels[1], [each for each in scored if each["method"] == "erm" and not each["pitch_shift"]])
            draw_tradeoff(panels[2], scored)
        for axes in () if scored else panels[1:]:
            axes.text(0.5, 0.5, "No points: the clips have no two groups.", ha="center", fontsize=9)
    figure.supxlabel(textwrap.fill(" ".join(notes), 210), fontsize=8)
    return figure


def write_figure(config: Config, name: str) -> None:
    plan = Plan(config).singing
    (study, cells), results = plan.studies[name], SungResults(plan)
    every = (record for cell in cells for record in cell_records(results, cell, whole_sweep=True))
    records = [record | {"panel": "scores"} for record in every if record.get("metric") == "COnPOff"]
    pitches = {test: pitch_points(plan, test) for test in dict.fromkeys(record["test"] for record in records)}
    notes = ["Bars are 95% intervals over singers. Small dots are the settings of a sweep that were not chosen."]
    notes += [text for label, text in LABELS.items() if label in map(plan.label, pitches)]
    notes += [f"Not separated: {mixed}." for mixed in dict.fromkeys(each["unseparated"] for each in records) if mixed]
    notes += [
        f"Some of the poster's points are missing: {why}." for why in dict.fromkeys(c.reason for c in cells) if why
    ][:1]
    points = [point for each in pitches.values() for point in each] + records
    save_figure(name, lambda: draw(plan, study.title, pitches, records, notes), COLUMNS, points)
