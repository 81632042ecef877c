"""What a working directory holds of a plan, what failed and what is left: `csi status`. It changes nothing."""

import json
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path

from csi.corpus.downloading import ledger
from csi.corpus.tracks import Entry, read_catalogue
from csi.errors import CsiError
from csi.features.layout import open_store
from csi.features.stamps import wanted
from csi.models.encoders import OUTSIDE, WITHOUT_MODEL
from csi.planning import places
from csi.planning.finished import has_model, is_scored, transcribed
from csi.planning.plan import Plan
from csi.planning.supply import Supply, local_entries, stored_entries, supply_of
from csi.planning.time_left import pace_of, time_left
from csi.singing.catalogue import read_sung_catalogue
from csi.storage.tables import Record

SHOWN = 20  # lost tracks, or faulty notes, of one data set
ARCHIVES = (".zip", ".tar", ".gz", ".tgz", ".xz", ".bz2")


def dataset_progress(plan: Plan, name: str) -> tuple[Record, list[Record]]:
    """Counts among the tracks that the plan needs, and the lost ones."""
    needs = {feature: plan.wanted(name, feature) for feature in plan.needs[name]}
    record: Record = {"dataset": name, "needed": None, "with_audio": 0}
    if not places.inventory(name).exists():
        return record, []
    entries = [entry for entry in read_catalogue(places.inventory(name)) if wanted(needs, entry)]
    record |= {"needed": len(entries), "with_audio": sum(bool(entry.key) for entry in entries)}
    lost: dict[str, str] = {entry.track.track: entry.problem for entry in entries if entry.lost}
    for feature in wanted(needs):
        due: list[Entry] = [entry for entry in entries if entry.key and feature in wanted(needs, entry)]
        with open_store(places.features(plan.config, name), feature, plan.recipe) as store:
            record[feature] = sum(entry.key in store for entry in due)
            lost |= {entry.track.track: reason for entry in due if (reason := store.failure(entry.key))}
    rows = [{"dataset": name, "track": track, "reason": reason} for track, reason in lost.items()]
    return record | {"lost": len(rows)}, rows


def singing_progress(name: str, rate: int) -> tuple[Record, list[Record]]:
    path, dataset = places.sung_catalogue(name, rate), places.sung(name)
    clips = read_sung_catalogue(path).clips if path.exists() else ()
    rows = [{"dataset": dataset, "track": clip.clip, "reason": clip.problem} for clip in clips if clip.problem]
    record = {"dataset": dataset, "needed": len(clips) or None, "with_audio": len(clips) - len(rows)}
    return record | {"lost": len(rows)}, rows


def last_line(path: Path) -> str:
    lines = path.read_text(encoding="utf-8", errors="replace").splitlines() if path.exists() else []
    return lines[-1].split(" ", 2)[-1] if lines else ""


def run_state(plan: Plan, name: str) -> Record:
    if name.startswith(f"{OUTSIDE}."):
        return {"run": name, "state": "ready", "detail": "another system's results"}
    if name in plan.runs and plan.runs[name].encoder in WITHOUT_MODEL:
        return {"run": name, "state": "ready", "detail": "nothing to train"}
    if has_model(plan, name) and places.training(name).exists():
        best = json.loads(places.training(name).read_bytes())["best_epoch"]
        return {"run": name, "state": "ready", "detail": f"best epoch {best}" if best else ""}
    if places.model(name).exists() and not has_model(plan, name):
        return {"run": name, "state": "not started", "detail": "its tracks have changed, so it is trained again"}
    log = places.training_log(name)
    started = log.exists() or places.run(name).exists()
    return {"run": name, "state": "unfinished" if started else "not started", "detail": last_line(log)}


def model_names(plan: Plan) -> dict[str, str]:
    """What the first table that shows each run calls it."""
    cells = [(cell.model, cell.runs) for cell in plan.cells] + [(cell.title, cell.base) for cell in plan.cells]
    cells += [(cell.model, seeds) for cell in plan.singing.cells for seeds in cell.settings]
    return {run: model for model, runs in reversed(cells) for run in runs}


def mean_average_precisions(plan: Plan) -> dict[str, dict[str, float | None]]:
    """Of each run, on the test sets on which it has been scored since it was trained. None if nothing could be."""
    found: dict[str, dict[str, float | None]] = defaultdict(dict)
    for run, holdout in plan.evaluations:
        with suppress(OSError, ValueError):  # not yet written, or damaged and due to be rebuilt
            if is_scored(plan, run, holdout.name):
                found[run][holdout.name] = json.loads(places.scores(run, holdout.name).read_bytes()).get("map")
    return found


def known_supply(plan: Plan, name: str) -> Supply:
    """From the stored list if there is one. An archive of the user's is not unpacked just to count it."""
    entries, path = stored_entries(name), plan.config.datasets[name].path
    if not entries and path and (path.is_dir() or path.suffix.lower() not in ARCHIVES):
        with suppress(CsiError):  # `csi check` and the run say what is wrong with it
            entries = local_entries(plan, name)
    return supply_of(plan, name, entries)


def runs_progress(plan: Plan, datasets: dict[str, Record]) -> dict[str, list[Record]]:
    paces = {name: pace_of(name) for name in (*plan.runs, *plan.contours, *plan.singing.runs)}
    stages, hours = time_left(plan, {name: known_supply(plan, name) for name in plan.needs}, datasets, paces)
    models, scores = model_names(plan), mean_average_precisions(plan)
    runs = [
        run_state(plan, name) | {"model": models.get(name, ""), "map": scores[name], "hours_left": hours.get(name)}
        for name in paces
    ]
    scored = sum(map(len, scores.values())) + len(list(transcribed(plan)))
    summary = {
        "runs": len(runs),
        "done": sum(run["state"] == "ready" for run in runs),
        "unscored": len(plan.evaluations) + len(plan.singing.evaluations) - scored,
        "hours_left": sum(stage["hours"] for stage in stages),
    }
    return {"runs": runs, "failures": failures(), "time_left": stages, "summary": [summary]}


def failures() -> list[Record]:
    """The jobs whose last attempt ended in an error. A job's log is replaced when it runs again."""
    found = []
    for log in sorted(Path("logs").glob("**/*.log")):
        text = log.read_text(encoding="utf-8", errors="replace")
        if " csi: " in text or " csi failed " in text:
            reason = text.rpartition(" csi: ")[2] if " csi: " in text else text.splitlines()[-1]
            found.append({"log": str(log), "reason": " ".join(reason.split())})
    return found


def progress(plan: Plan) -> dict[str, list[Record]]:
    datasets = [dataset_progress(plan, name) for name in plan.needs]
    datasets += [singing_progress(name, rate) for name, rate in dict(plan.singing.prepared).items()]
    downloads = []
    for name in (*plan.needs, *map(places.sung, plan.config.singing.datasets)):
        records = ledger.read_ledger(places.audio(plan.config, name)).values()
        example = {record.outcome: record.message for record in records}
        for outcome, videos in Counter(record.outcome for record in records).most_common():
            downloads.append({"dataset": name, "outcome": outcome, "videos": videos, "such_as": example[outcome]})
    return {
        "datasets": [record for record, _ in datasets],
        "downloads": downloads,
        "lost": [row for _, rows in datasets for row in rows[:SHOWN]],
        **runs_progress(plan, {record["dataset"]: record for record, _ in datasets}),
    }
