"""The poster's figures, pitch by group and the gap by encoder, and fairness against utility."""

import textwrap
from collections import defaultdict
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from csi.planning import places
from csi.planning.plan import Plan
from csi.planning.schema import Config
from csi.planning.singing_plan import SingingPlan
from csi.report.fairness import SungResults
from csi.report.figures import plain_text, save_figure
from csi.report.frames import frame_of
from csi.report.singing_tables import UNREAL_VOICES
from csi.singing.catalogue import stored_clips
from csi.storage.tables import Record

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


def error_bar(record: Record, key: str) -> list[list[float]] | None:
    if record[f"{key}_low"] is None:
        return None
    return [[max(0, record[key] - record[f"{key}_low"])], [max(0, record[f"{key}_high"] - record[key])]]


def draw_pitches(axes: Axes, points: list[Record]) -> None:
    groups = list(dict.fromkeys(point["group"] for point in points))
    shapes = []
    for group in groups:
        own = [point for point in points if point["group"] == group]
        shapes.append(axes.bar([each["pitch"] for each in own], [100 * each["share"] for each in own], 1, alpha=0.55))
    axes.set(xlabel="MIDI pitch", ylabel="% of sung time")
    axes.legend(shapes, [group or "no group" for group in groups], fontsize=8)


def draw_gaps(axes: Axes, records: list[Record]) -> None:
    for row, record in enumerate(records):
        measured = axes.barh(row, record["fairness"], 0.6, xerr=error_bar(record, "fairness"), color="tab:blue")
        if "published_fairness" in record:
            [published] = axes.plot(record["published_fairness"], row, "D", color="tab:red", fillstyle="none")
            axes.legend([published, measured], ["published", "measured"], fontsize=8)
    axes.set_yticks(range(len(records)), [textwrap.fill(record["model"], 18) for record in records], fontsize=8)
    axes.axvline(0, color="grey", linewidth=0.8)
    axes.set_ylim(len(records), -1)
    axes.set_xlabel(f"F under ERM: {records[0]['compared']}" if records else "No model was trained by ERM")


def draw_tradeoff(axes: Axes, records: list[Record]) -> None:
    named: dict = {}  # what the legend shows
    for number, model in enumerate(dict.fromkeys(record["model"] for record in records)):
        colour = f"C{number}"
        for record in (each for each in records if each["model"] == model):
            point = record["utility"], record["fairness"]
            if record["chosen"] is False:
                axes.plot(*point, ".", color=colour, alpha=0.5)
                continue
            across, up = error_bar(record, "utility"), error_bar(record, "fairness")
            named[model] = axes.errorbar(*point, xerr=across, yerr=up, fmt="o", color=colour, elinewidth=0.6)
            if "published_utility" in record:
                where = record["published_utility"], record["published_fairness"]
                [named[f"{model}, published"]] = axes.plot(*where, "D", color=colour, fillstyle="none")
    axes.axhline(0, color="grey", linewidth=0.8)
    axes.set(xlabel="U (COnPOff)", ylabel="F")
    axes.legend(named.values(), named, fontsize=7, loc="upper left", bbox_to_anchor=(1, 1))


def draw_poster(plan: SingingPlan, pitches: dict[str, list[Record]], records: list[Record]) -> Figure:
    """A row for each test set."""
    figure = Figure((14, 1.2 + 3.6 * len(pitches)), layout="constrained")
    for row, (name, points) in enumerate(pitches.items()):
        panels = [figure.add_subplot(len(pitches), 3, 3 * row + column) for column in (1, 2, 3)]
        for axes, what in zip(panels, ("pitch by group", "gap by encoder", "fairness against utility"), strict=True):
            axes.set_title(f"{plan.labelled(name)}: {what}", fontsize=10)
        draw_pitches(panels[0], points)
        if scored := [record for record in records if record["test"] == name and "fairness" in record]:
            draw_gaps(panels[1], [each for each in scored if each["method"] == "erm" and not each["pitch_shift"]])
            draw_tradeoff(panels[2], scored)
        else:
            for axes in panels[1:]:
                axes.text(0.5, 0.5, "No points: the clips have no two groups.", ha="center", fontsize=9)
    return figure


def save_poster(plan: SingingPlan, name: str, folder: Path, *warnings: str) -> None:
    (study, cells), results = plan.studies[name], SungResults(plan)
    every = (record for cell in cells for record in results.setting_records(cell, whole_sweep=True))
    records = [record | {"panel": "scores"} for record in every if record.get("metric") == "COnPOff"]
    pitches = {test: pitch_points(plan, test) for test in dict.fromkeys(record["test"] for record in records)}
    notes = [
        *warnings,
        "Bars are 95% intervals over singers. Small dots are the settings of a sweep that were not chosen.",
    ]
    notes += [note for label, note in UNREAL_VOICES.items() if label in map(plan.label, pitches)]
    notes += [f"Not separated: {mixed}." for mixed in dict.fromkeys(each["unseparated"] for each in records) if mixed]
    if why := next((cell.reason for cell in cells if cell.reason), None):
        notes.append(f"Some of the poster's points are missing: {why}.")
    with plain_text():
        figure = draw_poster(plan, pitches, records)
        figure.suptitle(study.title)
        figure.supxlabel(textwrap.fill(" ".join(notes), 210), fontsize=8)
        points = frame_of([point for each in pitches.values() for point in each] + records, COLUMNS)
        save_figure(name, figure, points[COLUMNS], folder)


def write_figure(config: Config, name: str, folder: Path = places.RESULTS) -> None:
    save_poster(Plan(config).singing, name, folder)
