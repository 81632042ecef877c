"""What a working directory holds of a plan, and what failed: the content of `csi status`. It changes nothing."""

import json
from collections import Counter
from pathlib import Path

from csi.corpus.downloading import ledger
from csi.corpus.downloading.videos import stored_message
from csi.corpus.tracks import Entry, read_catalogue
from csi.features.layout import open_store
from csi.features.stamps import wanted
from csi.models.encoders import OUTSIDE
from csi.planning import places
from csi.planning.plan import Plan
from csi.singing.catalogue import read_sung_catalogue
from csi.storage.tables import Record

SHOWN = 20  # lost tracks, or faulty notes, of one data set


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
        with open_store(places.features(plan.config, name), feature, plan.config.features.recipe) as store:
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


def run_progress(name: str) -> Record:
    if name.startswith(f"{OUTSIDE}."):
        return {"run": name, "state": "ready", "detail": "another system's results"}
    if places.model(name).exists() and places.training(name).exists():
        best = json.loads(places.training(name).read_bytes())["best_epoch"]
        return {"run": name, "state": "ready", "detail": f"best epoch {best}" if best else ""}
    log = Path("logs", "train", f"{name}.log")
    started = log.exists() or places.run(name).exists()
    return {"run": name, "state": "unfinished" if started else "not started", "detail": last_line(log)}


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
        example = {record.outcome: record for record in records}
        for outcome, videos in Counter(record.outcome for record in records).most_common():
            such_as = stored_message(example[outcome].message, example[outcome].url)  # an older ledger has secrets
            downloads.append({"dataset": name, "outcome": outcome, "videos": videos, "such_as": such_as})
    return {
        "datasets": [record for record, _ in datasets],
        "downloads": downloads,
        "lost": [row for _, rows in datasets for row in rows[:SHOWN]],
        "runs": [run_progress(name) for name in (*plan.runs, *plan.singing.runs)],
        "failures": failures(),
    }
