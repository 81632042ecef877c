"""What a run will download, compute and store, and what is wrong with its data: the content of `csi check`.

It uses no network and opens no audio. A list that has yet to be fetched or rendered is estimated from its usual size.
"""

import tempfile
from pathlib import Path
from typing import Any

from csi.corpus.downloading.holdings import holdings, locate
from csi.corpus.downloading.ledger import read_ledger
from csi.corpus.downloading.videos import video_id
from csi.corpus.inventory import listed_entries
from csi.corpus.leaks import leaks
from csi.corpus.sources import KINDS, list_tracks
from csi.corpus.tracks import Entry, Track
from csi.metrics.ranking import relevant_rows
from csi.planning import costs, places
from csi.planning.plan import Plan
from csi.planning.singing_status import singing_forecast
from csi.settings import CROPS_A_SONG, Selection

Record = dict[str, Any]
USUAL_PARTS = ("train",) * 8 + ("val", "test")


def local_entries(plan: Plan, name: str) -> list[Entry] | None:
    """The set's tracks, where they can be listed at once."""
    dataset = plan.config.datasets[name]
    if dataset.path and not KINDS[dataset.kind].rendered:
        exclude = [path for path in map(places.manifest, dataset.exclude) if path.exists()]
        with tempfile.TemporaryDirectory() as scratch:
            list_tracks(dataset.source, places.cache(name), exclude, Path(scratch, "manifest.csv"))
            return listed_entries(Path(scratch, "manifest.csv"))
    return listed_entries(places.manifest(name)) if places.manifest(name).exists() else None


def usual_entries(plan: Plan, name: str) -> list[Entry]:
    dataset = plan.config.datasets[name]
    kind = KINDS[dataset.kind]
    size = dataset.works * (dataset.versions or 4) if dataset.works else kind.size or 0
    ten = [Entry(Track("", ""), dict.fromkeys(("official", "unseen", "seen"), part)) for part in USUAL_PARTS]
    return ten * round(size / 10)


def within(entries: list[Entry], selections: list[Selection]) -> list[Entry]:
    return [entry for entry in entries if any(map(entry.within, selections))]


def data_problems(plan: Plan, name: str, entries: list[Entry]) -> list[tuple[str, bool]]:
    """Each problem, and whether it will stop the run."""
    needed, found = within(entries, plan.wanted(name)), []
    files = [entry.track.path for entry in needed if entry.track.path and not entry.track.url]
    if missing := [path for path in files if not path.is_file()]:
        too_many = len(missing) > plan.config.features.max_lost * len(needed)
        found.append((f"{len(missing)} of {len(needed)} files are missing, such as {missing[0]}", too_many))
    for holdout in {cell.holdout for cell in plan.scores if cell.holdout and cell.holdout.dataset == name}:
        tracks = [entry.track for entry in within(entries, [holdout.selection])]
        if not relevant_rows([track.work for track in tracks], [track.role for track in tracks]):
            found.append((f"no track of {holdout.name} has another version to find", True))
    for split in sorted({run.split for run in plan.runs.values() if run.train == name and run.split}):
        if len({entry.track.work for entry in within(entries, [Selection(split, "train")])}) < 2:
            found.append((f"the train part of the {split} split has fewer than two works; list at least six", True))
        if leaked := leaks(entries, split):
            example = f"{leaked[0].kind} {leaked[0].name}"
            found.append((f"{len(leaked)} leaks in the {split} split, such as {example}", False))
    return found


def audit_problems(plan: Plan, lists: dict[str, list[Entry] | None]) -> list[Record]:
    """Nothing can be said while a test set has yet to be listed."""
    column = (plan.config.evaluation.audit or "").strip()
    tested = [lists[name] for name in {cell.holdout.dataset for cell in plan.cells if cell.holdout and cell.runs}]
    if not (column and tested and all(tested)):
        return []
    known = {name for entries in tested for entry in entries or () for name in entry.track.texts}
    problem = f"evaluation.audit: no test set has a column {column}. Theirs are: {', '.join(sorted(known))}"
    return [{"dataset": "", "problem": problem, "stops_the_run": True}] * (column not in known)


def videos_to_download(plan: Plan, name: str, needed: list[Entry], listed: bool) -> int:
    source, audio = plan.config.datasets[name].source, places.audio(plan.config, name)
    if not plan.config.download.enabled or not listed:
        return len(needed) * (plan.config.download.enabled and KINDS[source.kind].downloads)
    held, tried = holdings(source, audio), read_ledger(audio)
    return len({video_id(e.track.url) for e in needed if e.track.url and not locate(e.track, held)} - tried.keys())


def dataset_forecast(plan: Plan, name: str, entries: list[Entry], listed: bool) -> Record:
    dataset, features = plan.config.datasets[name], plan.needs.get(name, {})
    needed = within(entries, plan.wanted(name)) if features else []
    seconds = dataset.seconds or (95 if dataset.kind == "demo" else costs.TRACK_SECONDS)
    amounts = {feature: seconds * len(within(entries, plan.wanted(name, feature))) for feature in features}
    work = sum(amount / costs.SPEED[each, getattr(plan.config.features, each)] for each, amount in amounts.items())
    videos = videos_to_download(plan, name, needed, listed)
    return {
        "dataset": name,
        "tracks": len(needed),
        "counted": "listed" if listed else "estimated",
        "videos_to_download": videos,
        "download_days": round(videos / costs.VIDEOS_AN_HOUR / 24, 1),
        "download_gb": round(videos * seconds * costs.AUDIO_BYTES_A_SECOND / 1e9, 1),
        "features": " ".join(sorted(amounts)),
        "extraction_core_hours": round(work / 3600, 2),
        "features_gb": round(sum(amount * costs.BYTES_A_SECOND[each] for each, amount in amounts.items()) / 1e9, 2),
    }


def forecast(plan: Plan) -> dict[str, list[Record]]:
    lists = {name: local_entries(plan, name) for name in plan.needs}
    datasets, problems = [], audit_problems(plan, lists)
    tracks: dict[tuple, int] = {}  # to train on, by data set, split and input
    for name, listed in lists.items():
        entries = listed or usual_entries(plan, name)
        datasets.append(dataset_forecast(plan, name, entries, bool(listed)))
        for problem, stops in data_problems(plan, name, listed) if listed else ():
            problems.append({"dataset": name, "problem": problem, "stops_the_run": stops})
        tracks |= {
            (name, each.split, "audio"): len(within(entries, [each]))
            for each in plan.wanted(name)
            if each.part == "train"
        }
    trained = {name: run for name, run in plan.runs.items() if run.train and run.training.epochs}
    for name in sorted({run.train for run in trained.values() if run.train and run.training.input == "notes"}):
        songs = usual_entries(plan, name)
        tracks[name, "unseen", "notes"] = CROPS_A_SONG * len(within(songs, [Selection("unseen", "train")]))
        if name not in lists:  # nothing of it is rendered or extracted
            datasets.append(dataset_forecast(plan, name, [], False) | {"tracks": len(songs), "features": "notes"})
    left = [run for name, run in trained.items() if not places.model(name).exists()]
    sized = [(run, tracks[run.train, run.split, run.training.input]) for run in left]
    training = {
        "trainings": len(trained),
        "left": len(sized),
        "gpu_hours": round(sum(costs.training_hours(*each, costs.GPU_CROPS) for each in sized), 2),
        "or_core_hours": round(sum(costs.training_hours(*each, costs.CORE_CROPS) for each in sized), 2),
    }
    unsupported = dict.fromkeys((cell.train or "", cell.reason) for cell in plan.cells if cell.reason)
    problems += [
        {"dataset": name, "problem": f"empty cells: {why}", "stops_the_run": False} for name, why in unsupported
    ]
    covers = {"datasets": datasets, "training": [training] * bool(plan.runs)}
    sung = singing_forecast(plan.singing) if plan.config.singing.datasets else {}
    return covers | sung | {"problems": problems + sung.get("problems", [])}
