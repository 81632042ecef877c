"""Learning curves as the points of small charts: a card for each model, a line for each seed."""

from dataclasses import dataclass, replace
from typing import Any

from csi.models.catalog import encoder_spec
from csi.report.scores import labelled, model_name, read_training
from csi.settings import Run
from csi.studies.plan import Plan

WIDTH, HEIGHT = 200, 80
HEADINGS = {"validation": "Validation MAP", "task": "Task loss"}

Point = tuple[float, float]


@dataclass(frozen=True)
class Chart:
    heading: str
    epochs: int
    low: float
    high: float
    lines: list[list[Point]]
    kept: list[Point]  # on each line, the epoch whose weights the model has


def chart(key: str, trainings: list[dict[str, Any]]) -> Chart | None:
    series = [[row[key] for row in each["history"] if row.get(key) is not None] for each in trainings]
    if not all(series):
        return None
    epochs, low, high = max(map(len, series)), min(map(min, series)), max(map(max, series))

    def point(at: int, value: float) -> Point:
        return round(WIDTH * at / max(1, epochs - 1), 1), round(HEIGHT * (high - value) / (high - low or 1), 1)

    lines = [[point(*each) for each in enumerate(values)] for values in series]
    kept = [line[each["best_epoch"] - 1] for line, each in zip(lines, trainings, strict=True)]
    return Chart(HEADINGS.get(key, f"Loss: {key}"), epochs, low, high, lines, kept)


def curves(plan: Plan) -> list[dict[str, Any]]:
    labels = {run: model_name(plan, cell) for cell in reversed(plan.cells) for run in cell.runs}
    seeds: dict[Run, list[str]] = {}
    for name, run in plan.runs.items():
        if run.train and run.training.epochs:
            seeds.setdefault(replace(run, seed=0), []).append(name)
    cards = []
    for run, names in seeds.items():
        assert run.train
        trainings = [read_training(name) for name in names]
        charts = [chart(key, trainings) for key in trainings[0]["history"][0] if key != "epoch"]
        cards.append(
            {
                "model": labels.get(names[0], encoder_spec(run.encoder).title),
                "data": f"{labelled(plan.config, run.train)}, {run.split} split",
                "runs": dict(zip(names, trainings, strict=True)),
                "charts": [each for each in charts if each and each.heading in HEADINGS.values()],
                "others": [each for each in charts if each and each.heading not in HEADINGS.values()],
            }
        )
    return cards
