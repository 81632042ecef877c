"""How long the downloads, extraction and trainings that remain will take.

A pace that this project has shown is preferred to an estimate. Embedding, scoring and waits in a queue are left out.
"""

import re
import shutil
import time
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import NamedTuple

from csi.cores import cores
from csi.corpus.downloading.ledger import seconds_a_video
from csi.planning import costs, places
from csi.planning.card_speeds import CardKind
from csi.planning.cluster.cards import visible_cards
from csi.planning.finished import has_model
from csi.planning.jobs.training import train
from csi.planning.plan import Plan
from csi.planning.supply import Supply, training_tracks
from csi.settings import Training
from csi.singing.settings import SungTraining
from csi.storage.tables import Record

_EPOCH = re.compile(r"(?m)^(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d,\d+) (?:Epoch (\d+)/|Continuing after epoch (\d+))")
_GRACE = 600  # seconds by which an epoch may be late, before its training is taken to have stopped


class Pace(NamedTuple):
    """What the log of a training's latest attempt shows."""

    epochs_done: int = 0
    hours_an_epoch: float | None = None
    running: bool = False


class Cost(NamedTuple):
    """A training's, by estimate."""

    epochs: int
    gpu_hours: float
    core_hours: float
    on_gpu: bool
    threads: int
    family: tuple[object, ...]  # trainings of one family differ little in how far their estimates are out

    @property
    def hours(self) -> float:
        return self.gpu_hours if self.on_gpu else self.core_hours / self.threads


def pace_of(run: str) -> Pace:
    """From the ends of whole epochs, since the first also loads the data."""
    log = places.training_log(run)
    text = log.read_text(encoding="utf-8", errors="replace") if log.exists() else ""
    marks = _EPOCH.findall(text)
    done = max((int(ended or resumed) for _, ended, resumed in marks), default=0)
    ends = [datetime.strptime(when, "%Y-%m-%d %H:%M:%S,%f").timestamp() for when, ended, _ in marks if ended]
    if len(ends) < 2:
        return Pace(done)
    seconds = max(0, ends[-1] - ends[0]) / (len(ends) - 1)
    is_fresh = time.time() - log.stat().st_mtime < seconds + _GRACE
    return Pace(done, seconds / 3600, is_fresh and " csi: " not in text and not places.model(run).exists())


def _on_cluster() -> bool:
    return bool(shutil.which("sbatch"))


def estimated_costs(plan: Plan, supplies: dict[str, Supply], card: CardKind) -> dict[str, Cost]:
    """Of each run that trains. With neither a card nor a cluster at hand, it trains on the CPU."""
    has_card, singing = bool(visible_cards()) or _on_cluster(), plan.config.singing

    def placed(training: Training | SungTraining) -> tuple[bool, int]:
        return has_card and training.device != "cpu", min(training.threads, cores())

    found = {}
    for name, tracks in training_tracks(plan, supplies).items():
        run = plan.runs[name]
        hours = costs.gpu_hours(run, tracks, card), costs.core_hours(run, tracks)
        found[name] = Cost(run.training.epochs, *hours, *placed(run.training), (run.encoder, run.objective, run.train))
    for name, run in plan.contours.items():  # on the CPU alone
        found[name] = Cost(run.training.epochs, 0, train(plan, name).need().seconds / 3600, False, 1, (run.encoder,))
    for name, sung in plan.singing.runs.items():
        if sung.train:
            hours = costs.sung_gpu_hours(sung, singing, card), costs.sung_core_hours(sung, singing)
            found[name] = Cost(sung.training.all_epochs, *hours, *placed(sung.training), (sung.encoder, sung.train))
    return found


def _correction(names: Iterable[str], estimates: Mapping[str, Cost], paces: Mapping[str, Pace]) -> float | None:
    """The measured time of these trainings over their estimate, if any of them has a pace."""
    timed = {name: hours for name in names if (hours := paces[name].hours_an_epoch)}
    pairs = [(hours * estimates[name].epochs, estimates[name].hours) for name, hours in timed.items()]
    estimate = sum(estimated for _, estimated in pairs)
    return sum(measured for measured, _ in pairs) / estimate if estimate else None


def hours_of_runs(plan: Plan, estimates: Mapping[str, Cost], paces: Mapping[str, Pace]) -> dict[str, float]:
    """What is left of each training, at its own pace, else its family's, else the others', else as estimated."""
    left = {}
    for name, cost in estimates.items():
        if not has_model(plan, name):
            family = [other for other, its in estimates.items() if its.family == cost.family]
            alike = [other for other, its in estimates.items() if its.on_gpu == cost.on_gpu]
            corrections = (_correction(each, estimates, paces) for each in ([name], family, alike))
            starts_again = places.model(name).exists()
            share = 1 if starts_again else max(0, 1 - paces[name].epochs_done / cost.epochs)
            left[name] = share * cost.hours * next(filter(None, corrections), 1)
    return left


def stage(name: str, left: int, unit: str, hours: float, basis: str) -> Record:
    return {"stage": name, "left": left, "unit": unit, "hours": round(hours, 4), "basis": basis}


def download_stage(plan: Plan, name: str, supply: Supply) -> Record:
    videos = supply.videos_to_download(*plan.wanted(name))
    measured = seconds_a_video(places.audio(plan.config, name)) if videos else None
    hours = videos / costs.VIDEOS_AN_HOUR if measured is None else videos * measured / 3600
    return stage(f"download {name}", videos, "videos", hours, "estimated" if measured is None else "measured")


def extraction_core_hours(plan: Plan, name: str, tracks: Mapping[str, int]) -> float:
    """From the tracks that lack each feature."""
    audio = {feature: count * track_seconds(plan, name) for feature, count in tracks.items()}
    return costs.extraction_core_seconds(plan.recipe, audio) / 3600


def track_seconds(plan: Plan, name: str) -> float:
    dataset = plan.config.datasets[name]
    return dataset.seconds or (95 if dataset.kind == "demo" else costs.TRACK_SECONDS)


def extraction_stage(plan: Plan, name: str, supply: Supply, done: Record) -> Record:
    """`done` is the set's row of `csi status`."""
    due = {feature: len(supply.within(*plan.wanted(name, feature))) for feature in plan.needs[name]}
    left = {feature: max(0, count - done.get(feature, 0) - done.get("lost", 0)) for feature, count in due.items()}
    hours, basis = extraction_core_hours(plan, name, left) / cores(), f"estimated for {cores()} cores"
    return stage(f"extract {name}", max(left.values(), default=0), "tracks", hours, basis)


def training_stage(
    left: Mapping[str, float], estimates: Mapping[str, Cost], paces: Mapping[str, Pace], card: CardKind
) -> Record:
    """As many run at once as this machine has room for, or as are running now, which is all that tells of a cluster."""
    on_gpu = any(estimates[name].on_gpu for name in left)
    room = len(visible_cards()) if on_gpu else cores() // max((estimates[name].threads for name in left), default=1)
    at_once = max(1, min(len(left), max(room, sum(paces[name].running for name in left))))
    hours = max(sum(left.values()) / at_once, *left.values(), 0)
    is_measured = any(paces[name].hours_an_epoch for name in estimates)
    basis = "measured" if is_measured else f"estimated for {card.name if on_gpu else 'the CPU'}"
    return stage("train", len(left), "runs", hours, f"{basis}, {at_once} at a time")


def time_left(
    plan: Plan, supplies: dict[str, Supply], datasets: Mapping[str, Record], paces: Mapping[str, Pace]
) -> tuple[list[Record], dict[str, float]]:
    """The stages that have work left, and the hours of each unfinished training."""
    card = costs.expected_card()
    estimates = estimated_costs(plan, supplies, card)
    left = hours_of_runs(plan, estimates, paces)
    stages = [download_stage(plan, name, supply) for name, supply in supplies.items()]
    stages += [extraction_stage(plan, name, supply, datasets[name]) for name, supply in supplies.items()]
    return [each for each in (*stages, training_stage(left, estimates, paces, card)) if each["left"]], left
