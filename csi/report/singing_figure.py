"""The poster's figures, pitch by group and the gap by encoder, and fairness against utility."""

import textwrap
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from csi.planning import places
from csi.planning.transcribers import SingingPlan
from csi.report.fairness import SungResults
from csi.report.figures import plain_text, save_figure
from csi.report.frames import frame_of, rows_of
from csi.report.singing_tables import voice_notes
from csi.singing.catalogue import stored_clips
from csi.storage.tables import Record

COLUMNS = ["panel", "test", "synthetic", "group", "pitch", "share", "model", "run", "train", "lambda", "eta3", "chosen"]
COLUMNS += [f"{key}{end}" for key in ("utility", "fairness") for end in ("", "_low", "_high")]
COLUMNS += ["published_utility", "published_fairness"]
MARKS = "Bars are 95% intervals over singers. Small dots are the settings of a sweep that were not chosen."


def pitch_points(plan: SingingPlan, name: str) -> pd.DataFrame:
    """Each group's share of sung time at each semitone, over the whole set."""
    rate = dict(plan.prepared)[name]
    seconds: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(140))
    features = places.features(plan.config, places.sung(name))
    for clip in stored_clips(places.sung_catalogue(name, rate), features, rate, "all"):
        onsets, offsets, pitches = clip.notes.T
        np.add.at(seconds[clip.group], np.rint(pitches).astype(int), offsets - onsets)
    shares = frame_of(
        {"group": group, "pitch": pitch, "share": float(times[pitch] / times.sum())}
        for group, times in sorted(seconds.items())
        for pitch in range(np.flatnonzero(times)[0], np.flatnonzero(times)[-1] + 1)
    )
    return shares.assign(panel="pitch", test=name, synthetic=bool(plan.label(name)))


def error_bar(record: Record, key: str) -> list[list[float]] | None:
    if record[f"{key}_low"] is None:
        return None
    return [[max(0, record[key] - record[f"{key}_low"])], [max(0, record[f"{key}_high"] - record[key])]]


def draw_pitches(axes: Axes, points: pd.DataFrame) -> None:
    bars = {
        group: axes.bar(own["pitch"].tolist(), (100 * own["share"]).tolist(), 1, alpha=0.55)
        for group, own in points.groupby("group", sort=False)
    }
    axes.set(xlabel="MIDI pitch", ylabel="% of sung time")
    axes.legend(bars.values(), [group or "no group" for group in bars], fontsize=8)


def draw_gaps(axes: Axes, scores: pd.DataFrame) -> None:
    plain = rows_of(scores[scores["method"].eq("erm") & scores["pitch_shift"].eq(0)])
    for place, row in enumerate(plain):
        measured = axes.barh(place, row["fairness"], 0.6, xerr=error_bar(row, "fairness"), color="tab:blue")
        if row.get("published_fairness") is not None:
            [published] = axes.plot(row["published_fairness"], place, "D", color="tab:red", fillstyle="none")
            axes.legend([published, measured], ["published", "measured"], fontsize=8)
    axes.set_yticks(range(len(plain)), [textwrap.fill(row["model"], 18) for row in plain], fontsize=8)
    axes.axvline(0, color="grey", linewidth=0.8)
    axes.set_ylim(len(plain), -1)
    axes.set_xlabel(f"F under ERM: {plain[0]['compared']}" if plain else "No model was trained by ERM")


def draw_tradeoff(axes: Axes, scores: pd.DataFrame) -> None:
    named: dict = {}  # what the legend shows
    for number, (model, own) in enumerate(scores.groupby("model", sort=False)):
        colour = f"C{number}"
        for row in rows_of(own):
            point = row["utility"], row["fairness"]
            if row["chosen"] is False:
                axes.plot(*point, ".", color=colour, alpha=0.5)
                continue
            across, up = error_bar(row, "utility"), error_bar(row, "fairness")
            named[model] = axes.errorbar(*point, xerr=across, yerr=up, fmt="o", color=colour, elinewidth=0.6)
            if row.get("published_utility") is not None:
                where = row["published_utility"], row["published_fairness"]
                [named[f"{model}, published"]] = axes.plot(*where, "D", color=colour, fillstyle="none")
    axes.axhline(0, color="grey", linewidth=0.8)
    axes.set(xlabel="U (COnPOff)", ylabel="F")
    axes.legend(named.values(), named, fontsize=7, loc="upper left", bbox_to_anchor=(1, 1))


def draw_poster(plan: SingingPlan, pitches: dict[str, pd.DataFrame], scores: pd.DataFrame) -> Figure:
    """A row for each test set."""
    figure = Figure((14, 1.2 + 3.6 * len(pitches)), layout="constrained")
    for row, (name, points) in enumerate(pitches.items()):
        panels = [figure.add_subplot(len(pitches), 3, 3 * row + column) for column in (1, 2, 3)]
        for axes, what in zip(panels, ("pitch by group", "gap by encoder", "fairness against utility"), strict=True):
            axes.set_title(f"{plan.labelled(name)}: {what}", fontsize=10)
        draw_pitches(panels[0], points)
        if len(with_gap := scores[scores["test"].eq(name) & scores["compared"].ne("")]):
            draw_gaps(panels[1], with_gap)
            draw_tradeoff(panels[2], with_gap)
        else:
            for axes in panels[1:]:
                axes.text(0.5, 0.5, "No points: the clips have no two groups.", ha="center", fontsize=9)
    return figure


def save_poster(plan: SingingPlan, name: str, folder: Path, *warnings: str) -> None:
    study, cells = plan.studies[name]
    every = SungResults(plan).by_setting(cells, whole_sweep=True)
    scores = every[every["metric"].eq("COnPOff")].assign(panel="scores")
    pitches = {test: pitch_points(plan, test) for test in scores["test"].unique()}
    notes = [*warnings, MARKS, *voice_notes(plan, pitches)]
    notes += [f"Not separated: {mixed}." for mixed in scores["unseparated"].unique() if mixed]
    if why := next((cell.reason for cell in cells if cell.reason), None):
        notes.append(f"Some of the poster's points are missing: {why}.")
    with plain_text():
        figure = draw_poster(plan, pitches, scores)
        figure.suptitle(study.title)
        figure.supxlabel(textwrap.fill(" ".join(notes), 210), fontsize=8)
        points = [row for each in (*pitches.values(), scores) for row in rows_of(each)]
        save_figure(name, figure, COLUMNS, points, folder)
