"""What the tables and curves of altered queries share, whether those are excerpts or degraded."""

from collections.abc import Sequence

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from csi.metrics.chance import beats_chance
from csi.metrics.intervals import Estimate, estimate, keyed, keys_of
from csi.planning.plan import Plan
from csi.report import captions, figures
from csi.report.columns import interval_column, mean_column
from csi.report.remarks import NOT_FINISHED, who_is_marked
from csi.report.results import HEALTH_COLUMNS, PER_QUERY, samples_of
from csi.report.scores import CHANCE, MAP, MR1, P10
from csi.storage.tables import Record

MEANS = [mean_column(each.heading, each.key, each.form, each.best) for each in (MAP, P10, MR1)]
NUMBERS = [MEANS[0], interval_column("MAP", "map", ".3f", missing="none"), CHANCE, *MEANS[1:]]
READING = (
    "Mean ± standard deviation over seeds. 95%: the MAP's interval, from resampling works. Chance: the MAP of a random "
    "ranking. Bold is the best model for each kind of query."
)
BARS_UP_TO = 6  # models: more intervals than these would hide the lines
ACROSS, HEIGHT = 2, 2.7  # panels; inches


def columns_with(*alteration: str) -> list[str]:
    """Of the CSV file."""
    model = "model", "runs", "train", "split", "test", "synthetic", "train_synthetic", "seeds"
    estimates = (key for metric in PER_QUERY for key in keys_of(metric, Estimate))
    return [*model, *alteration, "queries", *estimates, *HEALTH_COLUMNS, "finished"]


def altered_record(plain: Record, seeds: list[pd.DataFrame]) -> Record:
    """A cell's record, with the estimates from each seed's rows of altered queries."""
    record = dict(plain)
    for metric, sample in samples_of(seeds).items():
        record |= keyed(metric, found := estimate(sample))
        if metric == "map":
            record["beats_chance"] = beats_chance(found, plain["chance"], plain["query_works"])
    return record


class Chart:
    """MAP in several panels, with a line for each of the config's models."""

    def __init__(self, plan: Plan, records: Sequence[Record], panels: int) -> None:
        self.plan, self.figure, self.width = plan, figures.new_chart(), 5.0 if panels == 1 else 3.6
        models = dict.fromkeys(cell.model for cell in plan.scores)
        self.styles = {model: figures.line_style(number) for number, model in enumerate(models)}
        self.top = max((each["map_high"] or each["map"] for each in records), default=1)

    def panel(self, title: str, across: str, chance: float) -> Axes:
        row, column = divmod(len(self.figure.axes), ACROSS)
        axes = figures.add_panel(
            self.figure, column * (self.width + 0.75), row * (HEIGHT + 1), self.width, HEIGHT, title
        )
        axes.axhline(chance, **figures.CHANCE_LINE)
        axes.set(xlabel=across, ylabel="MAP", ylim=(0, min(1, 1.08 * max(self.top, chance))))
        axes.grid(axis="y", linewidth=0.6)
        return axes

    def points(self, axes: Axes, places: Sequence[float], records: Sequence[Record]) -> None:
        """One model's, with their intervals."""
        colour = self.styles[records[0]["model"]]["color"]
        axes.plot(places, [each["map"] for each in records], "o", color=colour, markersize=4, clip_on=False)
        if len(self.styles) <= BARS_UP_TO and records[0]["map_low"] is not None:
            low, high = ([each[key] for each in records] for key in ("map_low", "map_high"))
            axes.vlines(places, low, high, color=colour, linewidth=0.9, alpha=0.6)

    def finished(self, notes: Sequence[str]) -> Figure:
        key = [(style | {"marker": "o", "markersize": 4}, model) for model, style in self.styles.items()]
        bars = "Bars are 95% intervals, from resampling works."
        if len(self.styles) > BARS_UP_TO:
            bars = "The table has each point's interval."
        figures.add_foot(self.figure, [*key, (figures.CHANCE_LINE, "chance")], [bars, *notes])
        return self.figure


def chart_notes(plan: Plan, plain: Sequence[Record], missing: Sequence[str]) -> list[str]:
    unfinished = (note for note in plan.omitted if NOT_FINISHED in note)
    return [*who_is_marked(plain), *missing, *captions.reconstructions(plan.scores), *unfinished]
