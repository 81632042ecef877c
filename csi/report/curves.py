"""Learning curves as the points of small charts: a card for each model, a line for each seed."""

from dataclasses import dataclass, replace

from csi.corpus.tracks import grouped
from csi.models.encoders import encoder_spec
from csi.planning.plan import Plan
from csi.planning.singing_plan import SingingPlan
from csi.report.captions import dataset_label, model_label
from csi.report.results import read_training
from csi.report.tables import Record

WIDTH, HEIGHT = 200, 80

Point = tuple[float, float]


@dataclass(frozen=True)
class Chart:
    heading: str
    epochs: int
    low: float
    high: float
    lines: list[list[Point]]
    kept: list[Point | None]  # on each line, the epoch whose weights the model has, if it has a value


def chart(key: str, heading: str, trainings: list[Record]) -> Chart | None:
    series = [{row["epoch"]: row[key] for row in each["history"] if row.get(key) is not None} for each in trainings]
    if not all(series):
        return None
    values = [value for each in series for value in each.values()]
    epochs, low, high = max(map(max, series)), min(values), max(values)

    def point(epoch: int, value: float) -> Point:
        return round(WIDTH * (epoch - 1) / max(1, epochs - 1), 1), round(HEIGHT * (high - value) / (high - low or 1), 1)

    lines = [[point(*each) for each in line.items()] for line in series]
    best = [each["best_epoch"] for each in trainings]
    kept = [point(epoch, line[epoch]) if epoch in line else None for line, epoch in zip(series, best, strict=True)]
    return Chart(heading, epochs, low, high, lines, kept)


def heading_of(key: str) -> str:
    """The heading of a chart other than the validation score and the task loss."""
    if key == "cosine":
        return "Mean cosine between crops"
    if key.startswith("share_"):
        return f"Share of gradient: {key.removeprefix('share_')}"
    return f"Loss: {key}"


def card(model: str, data: str, names: list[str], score: str) -> Record:
    trainings = [read_training(name) for name in names]
    guessing = trainings[0].get("guessing")
    task = f"Task loss (guessing: {guessing:.3g})" if guessing else "Task loss"
    main = {"validation": f"Validation {score}", "task": task}
    others = {key: heading_of(key) for row in trainings[0]["history"] for key in row if key not in ("epoch", *main)}
    found: Record = {"model": model, "data": data, "runs": dict(zip(names, trainings, strict=True))}
    for place, headings in (("charts", main), ("others", others)):
        found[place] = [drawn for key, heading in headings.items() if (drawn := chart(key, heading, trainings))]
    return found


def curves(plan: Plan) -> list[Record]:
    labels = {run: model_label(plan, cell) for cell in reversed(plan.cells) for run in cell.runs}
    trained = (name for name, run in plan.runs.items() if run.trains)
    seeds = grouped(trained, lambda name: replace(plan.runs[name], seed=0))
    cards = []
    for run, names in seeds.items():
        assert run.train
        model = labels.get(names[0], encoder_spec(run.encoder).title)
        cards.append(card(model, f"{dataset_label(plan.config, run.train)}, {run.split} split", names, "MAP"))
    return cards


def singing_curves(plan: SingingPlan) -> list[Record]:
    return [
        card(plan.titled(model, names), plan.labelled(*plan.runs[names[0]].train), list(names), "COnPOff")
        for names, model in plan.models.items()
        if plan.runs[names[0]].train
    ]
