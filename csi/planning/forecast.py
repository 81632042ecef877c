"""What a run will download, compute and store, and what is wrong with its data: the content of `csi check`.

It uses no network and opens no audio. A list that has yet to be fetched or rendered is estimated from its usual size.
"""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from csi.corpus.downloading.holdings import holdings, locate
from csi.corpus.downloading.ledger import read_ledger
from csi.corpus.downloading.videos import video_id
from csi.corpus.inventory import listed_entries
from csi.corpus.leaks import leaks
from csi.corpus.sources import KINDS, list_tracks
from csi.corpus.tracks import Entry, Track, read_catalogue
from csi.errors import CsiError
from csi.matching.outside import check_outside
from csi.metrics.ranking import is_one_work, relevant_rows
from csi.planning import costs, places
from csi.planning.plan import Plan
from csi.planning.progress import SHOWN
from csi.planning.singing_plan import SingingPlan, why_empty
from csi.settings import CROPS_A_SONG, Selection, fingerprint
from csi.singing.catalogue import SIMULATED, Catalogue, Listed, compared_groups, required_groups
from csi.singing.checkpoints import check_folder, check_name, is_fetched
from csi.singing.listing import list_clips
from csi.singing.settings import COMPACT, SHIPPED, TRANSCRIBERS
from csi.singing.sources import Clip
from csi.storage.tables import Record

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
    size = plan.config.datasets[name].usual_size or 0
    ten = [Entry(Track("", ""), dict.fromkeys(("official", "unseen", "seen"), part)) for part in USUAL_PARTS]
    return ten * round(size / 10)


def within(entries: list[Entry], *selections: Selection) -> list[Entry]:
    return [entry for entry in entries if entry.within(*selections)]


def problem(dataset: str, text: str, stops: bool) -> Record:
    return {"dataset": dataset, "problem": text, "stops_the_run": stops}


def data_problems(plan: Plan, name: str, entries: list[Entry]) -> Iterator[Record]:
    needed = within(entries, *plan.wanted(name))
    files = [entry.track.path for entry in needed if entry.track.path and not entry.track.url]
    if missing := [path for path in files if not path.is_file()]:
        too_many = len(missing) > plan.config.features.max_lost * len(needed)
        yield problem(name, f"{len(missing)} of {len(needed)} files are missing, such as {missing[0]}", too_many)
    for holdout in {cell.holdout for cell in plan.scores if cell.holdout and cell.holdout.dataset == name}:
        tracks = [entry.track for entry in within(entries, holdout.selection)]
        works, roles = [track.work for track in tracks], [track.role for track in tracks]
        if not relevant_rows(works, roles):
            yield problem(name, f"no track of {holdout.name} has another version to find", True)
        elif is_one_work(works, roles):
            yield problem(name, f"all tracks of {holdout.name} are of one work; give each song its own", True)
    for split in sorted({run.split for run in plan.runs.values() if run.train == name and run.split}):
        if len({entry.track.work for entry in within(entries, Selection(split, "train"))}) < 2:
            yield problem(
                name, f"the train part of the {split} split has fewer than two works; list at least six", True
            )
        if leaked := leaks(entries, split):
            example = f"{leaked[0].kind} {leaked[0].name}"
            yield problem(name, f"{len(leaked)} leaks in the {split} split, such as {example}", False)


def audit_problems(plan: Plan, lists: dict[str, list[Entry] | None]) -> Iterator[Record]:
    """Nothing can be said while a test set has yet to be listed."""
    column = (plan.config.evaluation.audit or "").strip()
    tested = [lists[name] for name in {cell.holdout.dataset for cell in plan.cells if cell.holdout and cell.runs}]
    if column and tested and all(tested):
        known = sorted({name for entries in tested for entry in entries or () for name in entry.track.texts})
        if column not in known:
            text = f"evaluation.audit: no test set has a column {column}. Theirs are: {', '.join(known)}"
            yield problem("", text, True)


def outside_problems(plan: Plan, lists: dict[str, list[Entry] | None]) -> Iterator[Record]:
    """A catalogue of the same tracks is preferred to their list, since it knows which have usable audio."""
    for (_, name), given in plan.outside.items():
        holdout = plan.holdouts[name]
        entries, catalogue = lists[holdout.dataset] or [], places.catalogue(holdout.dataset)
        known = list(read_catalogue(catalogue)) if catalogue.exists() else []
        if [entry.track.track for entry in known] == [entry.track.track for entry in entries]:
            entries = known
        try:
            check_outside(given.file, given.kind, entries, holdout.selection)
        except CsiError as error:
            yield problem(holdout.dataset, str(error), True)


def code_problems(plan: Plan) -> Iterator[Record]:
    """The first mistake of each of the user's classes. Runs that differ only in their seed or split are tried once."""
    trials = {fingerprint(replace(run, seed=0, split=None)): name for name, run in plan.runs.items() if run.code}
    if not trials:
        return
    from csi.planning.trial import try_run

    mistakes: dict[str, dict[str, None]] = {}  # each with the models that make it
    for name in trials.values():
        try:
            try_run(plan.runs[name], plan.inits[name])
        except CsiError as error:
            models = [cell.model for cell in plan.cells if name in cell.runs]
            mistakes.setdefault(str(error), {}).update(dict.fromkeys(models[:1]))
    for text, named in mistakes.items():
        yield problem("", f"{text} In: {', '.join(named)}." if len(trials) > 1 and named else text, True)


def videos_to_download(plan: Plan, name: str, needed: list[Entry], listed: bool) -> int:
    source, audio = plan.config.datasets[name].source, places.audio(plan.config, name)
    if not plan.config.download.enabled:
        return 0
    if not listed:
        return len(needed) if KINDS[source.kind].downloads else 0
    held = holdings(source, audio)
    given_up = {video for video, record in read_ledger(audio).items() if record.given_up}
    return len({video_id(e.track.url) for e in needed if e.track.url and not locate(e.track, held)} - given_up)


def dataset_forecast(plan: Plan, name: str, entries: list[Entry], listed: bool) -> Record:
    dataset, features = plan.config.datasets[name], plan.needs.get(name, {})
    needed = within(entries, *plan.wanted(name)) if features else []
    seconds = dataset.seconds or (95 if dataset.kind == "demo" else costs.TRACK_SECONDS)
    amounts = {feature: seconds * len(within(entries, *plan.wanted(name, feature))) for feature in features}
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


def training_forecast(hours: dict[str, list[float]]) -> Record:
    """From each run's hours on a GPU and on a core."""
    left = [each for name, each in hours.items() if not places.model(name).exists()]
    gpu, core = round(sum(gpu for gpu, _ in left), 2), round(sum(core for _, core in left), 2)
    return {"trainings": len(hours), "left": len(left), "gpu_hours": gpu, "or_core_hours": core}


def covers_forecast(plan: Plan) -> dict[str, list[Record]]:
    lists = {name: local_entries(plan, name) for name in plan.needs}
    datasets, problems = [], [*audit_problems(plan, lists), *outside_problems(plan, lists), *code_problems(plan)]
    problems += [problem("", sentence, False) for sentence in plan.omitted]
    entries = {name: listed or usual_entries(plan, name) for name, listed in lists.items()}
    for name, listed in lists.items():
        datasets.append(dataset_forecast(plan, name, entries[name], bool(listed)))
        if listed:
            problems += data_problems(plan, name, listed)
    hours, from_notes = {}, set()
    for name, run in plan.runs.items():
        if run.train and run.split and run.trains:
            if run.training.input == "notes":
                from_notes.add(run.train)
                tracks = CROPS_A_SONG * len(within(usual_entries(plan, run.train), Selection(run.split, "train")))
            else:
                tracks = len(within(entries[run.train], Selection(run.split, "train")))
            hours[name] = [costs.training_hours(run, tracks, speed) for speed in (costs.GPU_CROPS, costs.CORE_CROPS)]
    for name in sorted(from_notes - lists.keys()):  # nothing of these is rendered or extracted
        songs = len(usual_entries(plan, name))
        datasets.append(dataset_forecast(plan, name, [], False) | {"tracks": songs, "features": "notes"})
    for name, why in dict.fromkeys((cell.train or "", cell.reason) for cell in plan.cells if cell.reason):
        problems.append(problem(name, f"empty cells: {why}", False))
    return {"datasets": datasets, "training": [training_forecast(hours)] if plan.runs else [], "problems": problems}


def has_audio(clip: Clip) -> bool:
    return bool(clip.voice or clip.url or (clip.audio and clip.audio.is_file()))


def clips_in_use(plan: SingingPlan, name: str, clips: list[Clip], official: bool) -> Record:
    """How many are trained on, validated on and scored, whatever part those are from. None stands for none."""
    copies = SIMULATED if plan.singing.datasets[name].simulate else ("",)
    usable = [clip for clip in clips if has_audio(clip) and len(clip.labels.notes)]
    listed = tuple(Listed(clip.name, clip.singer, copy, clip.split) for clip in usable for copy in copies)
    catalogue, trained = Catalogue(listed, official), any(name in run.train for run in plan.runs.values())
    counts = {part: len(catalogue.within(part)) if trained else 0 for part in ("train", "val")}
    parts = {cell.part for cell in plan.cells if cell.test == name and cell.settings}
    counts["test"] = len({clip for part in parts for clip in catalogue.within(part)})
    return {use: count or None for use, count in counts.items()}


def pretrained_problems(encoders: list[str]) -> Iterator[Record]:
    for encoder in encoders:
        check = check_name if is_fetched(encoder) else check_folder
        try:
            check(encoder)
        except CsiError as error:
            yield problem("", str(error), True)


def clip_problems(plan: SingingPlan, name: str, clips: list[Clip]) -> Iterator[Record]:
    for report in [report for clip in clips for report in clip.labels.impossible][:SHOWN]:
        yield problem(name, f"{report}; it is left out", False)
    missing = [clip.name for clip in clips if not has_audio(clip)]
    if missing:
        too_many = len(missing) > max(1, plan.config.features.max_lost * len(clips))
        yield problem(name, f"{len(missing)} of {len(clips)} clips have no audio, such as {missing[0]}", too_many)
    if any(clip.mixed for clip in clips) and not plan.singing.datasets[name].separate:
        yield problem(name, "some clips are mixes, and no `separate` command is given", False)


def singing_forecast(plan: SingingPlan) -> dict[str, list[Record]]:
    """A midi set is not listed, since that may mean a download."""
    sets, problems, trainable = [], list[Record](), {}
    for name in dict(plan.prepared):
        source = plan.singing.datasets[name]
        clips, official = ([], False) if source.kind == "midi" else list_clips(source, places.cache(places.sung(name)))
        groups = set(SIMULATED) if source.simulate else {clip.group for clip in clips} - {""}
        trainable[name] = groups if source.simulate else {clip.group for clip in clips if clip.split == "train"}
        record: Record = {"dataset": plan.labelled(name)} | clips_in_use(plan, name, clips, official)
        sets.append(record | {"groups": " ".join(sorted(groups)), "videos": sum(bool(clip.url) for clip in clips)})
        problems += clip_problems(plan, name, clips)
        if groups and not compared_groups(groups, plan.singing.compare):
            problems.append(problem(name, "it will have no F: singing.compare must name two of its groups", False))
    for train, method in dict.fromkeys((run.train, run.method) for run in plan.runs.values() if run.method != "erm"):
        try:
            required_groups((group for name in train for group in trainable[name]), plan.singing.compare, method)
        except CsiError as error:
            problems.append(problem(" ".join(train), str(error), True))
    if {run.encoder for run in plan.runs.values()} - {*COMPACT, *SHIPPED} and not find_spec("transformers"):
        problems.append(problem("", 'transformers is missing; in csi\'s folder, run: pip install ".[encoders]"', True))
    if any(plan.singing.datasets[name].words for name, _ in plan.prepared) and not find_spec("onnxruntime"):
        problems.append(problem("", 'onnxruntime is missing; in csi\'s folder, run: pip install ".[speech]"', True))
    left = {run.encoder for name, run in plan.runs.items() if not places.model(name).exists()}
    pretrained = sorted(left - TRANSCRIBERS.keys())
    problems += pretrained_problems(pretrained)
    problems += [problem("", f"empty cells: {why}", False) for why in why_empty(plan.cells)]
    core = {name: costs.sung_core_hours(run, plan.singing) for name, run in plan.runs.items() if run.train}
    hours = {name: [each / costs.CORES_A_GPU, each] for name, each in core.items()}
    transcribers = training_forecast(hours) | {"from_hugging_face": " ".join(filter(is_fetched, pretrained))}
    return {"singing": sets, "transcribers": [transcribers], "problems": problems}


def forecast(plan: Plan) -> dict[str, list[Record]]:
    covers, singing = covers_forecast(plan), singing_forecast(plan.singing) if plan.config.singing.datasets else {}
    problems = covers.pop("problems") + singing.pop("problems", [])
    return covers | singing | {"problems": problems}
