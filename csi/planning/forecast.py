"""What a run will download, compute and store, and what is wrong with its data: the content of `csi check`.

It uses no network and opens no audio. Its counts, sizes and hours are of the tracks that are on disk or obtainable.
"""

from collections.abc import Callable, Container, Iterator
from dataclasses import replace
from importlib.util import find_spec
from typing import get_args

from csi.corpus.clips import Clip
from csi.corpus.designs import cost_of
from csi.corpus.downloading.videos import without_secrets
from csi.corpus.labels import are_numbers, column_of, read_factor, read_labels
from csi.corpus.leaks import leaks
from csi.corpus.sources import kind_of, needs_download
from csi.corpus.tracks import Entry, read_catalogue
from csi.errors import CsiError
from csi.evaluation.outside import check_outside
from csi.features.checkpoints import AS_FEATURE, AS_TRANSCRIBER, check_checkpoint
from csi.features.extractors import EXTRACTORS, PRETRAINED, TRANSCRIPT, pretrained_models, size_of
from csi.metrics.ranking import is_one_work, relevant_rows
from csi.objectives import labels_needed
from csi.planning import costs, places
from csi.planning.finished import has_model
from csi.planning.plan import Plan
from csi.planning.progress import SHOWN
from csi.planning.supply import Shelf, Standing, Supply, local_entries, supply_of, usual_entries
from csi.planning.time_left import Cost, estimated_costs, track_seconds
from csi.planning.transcribers import SingingPlan, why_empty
from csi.settings import AUDIO_FACTORS, Run, Selection, Source, stable_hash
from csi.singing.catalogue import SIMULATED, Catalogue, Listed, compared_groups, required_groups
from csi.singing.listing import list_clips
from csi.singing.settings import COMPACT, SHIPPED, TRANSCRIBERS, is_fetched
from csi.storage.tables import Record
from csi.storage.video_ids import on_youtube, video_id

NO_TRANSFORMERS = 'transformers is missing; in csi\'s folder, run: pip install ".[encoders]"'


def within(entries: list[Entry], *selections: Selection) -> list[Entry]:
    return [entry for entry in entries if entry.within(*selections)]


def problem(dataset: str, text: str, stops: bool) -> Record:
    return {"dataset": dataset, "problem": text, "stops_the_run": stops}


def raised(dataset: str, check: Callable[..., object], *arguments: object) -> Iterator[Record]:
    """The mistake that a job will meet in this check, if any."""
    try:
        check(*arguments)
    except CsiError as error:
        yield problem(dataset, str(error), True)


def why_unobtainable(plan: Plan, name: str, supply: Supply, selection: Selection) -> str:
    """The cause and the mend, where nothing of a part that has tracks can be had. Else it is empty."""
    lacking = supply.within(selection, standing="unobtainable")
    if not lacking or supply.within(selection):
        return ""
    said = f"none of its {len(lacking)} tracks is on disk" if supply.listed else "none of its tracks is on disk"
    if supply.listed and not any(entry.track.url for entry in lacking):
        return said
    if not plan.config.download.enabled:
        return f"{said}, and download.enabled is false"
    return f"{said}, and their videos were given up; see `csi status`, and download.retry"


def file_problems(plan: Plan, name: str, supply: Supply) -> Iterator[Record]:
    needed = within(supply.entries, *plan.wanted(name))
    lacking = (entry.track for entry in supply.within(*plan.wanted(name), standing="unobtainable"))
    if missing := [track.path for track in lacking if track.path and not track.url]:
        too_many = len(missing) > plan.config.features.max_lost * len(needed)
        yield problem(name, f"{len(missing)} of {len(needed)} files are missing, such as {missing[0]}", too_many)
    if (folder := plan.config.datasets[name].audio) and not supply.own_files:
        yield problem(name, f"audio: {folder} holds no recordings", False)
    elif folder and supply.matched == 0:
        track = next((entry.track for entry in supply.entries if entry.track.url), supply.entries[0].track)
        ids = f"{video_id(track.url)} or {track.track}" if on_youtube(track.url) else track.track
        said = f"audio: none of the {len(supply.own_files)} files, such as {supply.own_files[0]}, matches a track"
        yield problem(name, f"{said}; name each by its video's or its track's id, such as {ids}", False)


def holdout_problems(plan: Plan, name: str, supply: Supply) -> Iterator[Record]:
    for holdout in (each for each in plan.holdouts.values() if each.dataset == name):
        tracks = [entry.track for entry in supply.within(holdout.selection)]
        works, roles = [track.work for track in tracks], [track.role for track in tracks]
        if why := why_unobtainable(plan, name, supply, holdout.selection):
            yield problem(name, f"{holdout.name} has no track with another version to find: {why}", True)
        elif supply.listed and not relevant_rows(works, roles):
            among = " that can be had" if supply.within(holdout.selection, standing="unobtainable") else ""
            yield problem(name, f"no track of {holdout.name}{among} has another version to find", True)
        elif supply.listed and is_one_work(works, roles):
            trained_for = any(plan.runs[run].trains for run, tested in plan.evaluations if tested == holdout)
            yield problem(name, f"all tracks of {holdout.name} are of one work; give each song its own", trained_for)


def training_problems(plan: Plan, name: str, supply: Supply) -> Iterator[Record]:
    for split in sorted({run.split for run in plan.runs.values() if run.train == name and run.split and run.trains}):
        part, called = Selection(split, "train"), f"the train part of the {split} split"
        if why := why_unobtainable(plan, name, supply, part):
            yield problem(name, f"{called} is empty: {why}", True)
        elif supply.listed and len({entry.track.work for entry in supply.within(part)}) < 2:
            mend = "add audio to it" if supply.within(part, standing="unobtainable") else "list at least six"
            yield problem(name, f"{called} has fewer than two works; {mend}", True)
        if supply.listed and (cost := cost_of(supply.entries, plan.config.datasets[name].source, split)):
            yield problem(name, cost.removesuffix("."), False)
        if supply.listed and (leaked := leaks(supply.within(Selection(split, "all")), split)):
            example = f"{leaked[0].kind} {leaked[0].name}"
            yield problem(name, f"{len(leaked)} leaks in the {split} split, such as {example}", False)


def label_problems(plan: Plan, name: str, supply: Supply) -> Iterator[Record]:
    """Else a bad cell would be met only in training, or by a probe once all training is over."""
    if not supply.listed:
        return
    found: list[Record] = []
    runs = [run for run in plan.runs.values() if run.train == name and run.trains]
    for split, label in dict.fromkeys((run.split, label) for run in runs for label in labels_needed(run)):
        if split and (trained := supply.within(Selection(split, "train"))):
            found += raised(name, read_factor, [entry.track for entry in trained], label)
    for planned in plan.studies.values():
        tested = {cell.holdout.selection for cell in planned.cells if cell.holdout and cell.holdout.dataset == name}
        for label in (each for each in planned.study.probes if tested and each not in AUDIO_FACTORS):
            if are_numbers([entry.track for entry in supply.entries], label):
                probed = [entry.track for entry in supply.within(*tested)]
                found += raised(name, read_labels, probed, f"{column_of(label)}:number")
    yield from {each["problem"]: each for each in found}.values()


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
        yield from raised(holdout.dataset, check_outside, given.file, given.kind, entries, holdout.selection)


def tried_features(plan: Plan) -> tuple[dict[str, costs.FeatureCost], list[Record]]:
    """What each feature costs, and its mistakes. A user's function is measured on noise."""
    features = {feature for needs in plan.needs.values() for feature in needs}
    found, problems = {feature: costs.feature_cost(feature, plan.recipe) for feature in features}, []
    if (models := pretrained_models(plan.extractors.values())) and not find_spec("transformers"):
        problems.append(problem("", NO_TRANSFORMERS, True))
    problems += [each for model in models for each in raised("", check_checkpoint, model, AS_FEATURE)]
    if pretrained_models(plan.extractors.values(), TRANSCRIPT):
        from csi.channels.lyrics.hearing import check_packages

        problems += raised("", check_packages)
    for extractor in (each for each in plan.extractors.values() if each.function not in EXTRACTORS):
        from csi.planning.trial import try_feature

        try:
            found[extractor.name] = try_feature(extractor)
        except CsiError as error:
            problems.append(problem("", str(error), True))
    return found, problems


def _sized(run: Run) -> Run:
    """A pretrained model is not loaded, so its size is the estimate's."""
    if not (extractor := run.recipe.extractor):
        return run
    if extractor.function != PRETRAINED:
        return replace(run, feature_size=size_of(extractor))
    a_second = costs.feature_cost(run.feature, run.recipe).bytes_a_second
    return replace(run, feature_size=round(a_second / 2 / extractor.frame_rate))


def code_problems(plan: Plan) -> Iterator[Record]:
    """The first mistake of each of the user's classes. Runs that differ only in their seed or split are tried once."""
    trials = {stable_hash(replace(run, seed=0, split=None)): name for name, run in plan.runs.items() if run.code}
    if not trials:
        return
    from csi.planning.trial import try_run

    mistakes: dict[str, dict[str, None]] = {}  # each with the models that make it
    for name in trials.values():
        try:
            try_run(_sized(plan.runs[name]), plan.inits[name])
        except CsiError as error:
            models = [cell.model for cell in plan.cells if name in cell.runs]
            mistakes.setdefault(str(error), {}).update(dict.fromkeys(models[:1]))
    for text, named in mistakes.items():
        yield problem("", f"{text} In: {', '.join(named)}." if len(trials) > 1 and named else text, True)


def audio_forecast(plan: Plan, name: str, supply: Supply) -> Record:
    """Where the tracks that the plan needs come from, and how many files of the set's `audio` are a listed track's."""
    counts = {each: len(supply.within(*plan.wanted(name), standing=each)) for each in get_args(Standing)}
    has_own = bool(plan.config.datasets[name].audio)
    own = {"audio_files": len(supply.own_files), "audio_matched": supply.matched}
    return {"dataset": name, "needed": sum(counts.values())} | counts | (own if has_own else dict.fromkeys(own))


def dataset_forecast(plan: Plan, name: str, supply: Supply, cost: dict[str, costs.FeatureCost]) -> Record:
    tracks = {feature: len(supply.within(*plan.wanted(name, feature))) for feature in plan.needs.get(name, ())}
    seconds, videos = track_seconds(plan, name), supply.videos_to_download(*plan.wanted(name))
    return {
        "dataset": name,
        "tracks": tracks.get("cqt", 0),
        "counted": "listed" if supply.listed else "estimated",
        "videos_to_download": videos,
        "download_days": round(videos / costs.VIDEOS_AN_HOUR / 24, 1),
        "download_gb": round(videos * seconds * costs.AUDIO_BYTES_A_SECOND / 1e9, 1),
        "features": " ".join(sorted(tracks)),
        "extraction_core_hours": round(seconds * sum(tracks[each] / cost[each].speed for each in tracks) / 3600, 2),
        "features_gb": round(seconds * sum(cost[each].bytes_a_second * tracks[each] for each in tracks) / 1e9, 2),
    }


def training_forecast(plan: Plan, runs: Container[str], estimates: dict[str, Cost]) -> Record:
    trained = {name: cost for name, cost in estimates.items() if name in runs}
    left = [cost for name, cost in trained.items() if not has_model(plan, name)]
    gpu, core = sum(cost.gpu_hours for cost in left), sum(cost.core_hours for cost in left)
    return {"trainings": len(trained), "left": len(left), "gpu_hours": round(gpu, 2), "or_core_hours": round(core, 2)}


def covers_forecast(plan: Plan, supplies: dict[str, Supply]) -> dict[str, list[Record]]:
    lists = {name: supply.entries if supply.listed else None for name, supply in supplies.items()}
    cost, of_features = tried_features(plan)  # a class is tried only on features that work
    problems = [*audit_problems(plan, lists), *outside_problems(plan, lists), *(of_features or code_problems(plan))]
    problems += [problem("", sentence, False) for sentence in (*plan.omitted, *plan.learnt_tests(plan.cells))]
    datasets, audio = [], []
    for name, supply in supplies.items():
        datasets.append(dataset_forecast(plan, name, supply, cost))
        source = plan.config.datasets[name].source
        if source.audio or needs_download(source) or "unobtainable" in supply.standings:
            audio.append(audio_forecast(plan, name, supply))
        for find in (file_problems, holdout_problems, training_problems, label_problems):
            problems += find(plan, name, supply)
    runs = (plan.runs | plan.contours).values()
    from_notes = {run.train for run in runs if run.train and run.trains and run.training.input == "notes"}
    for name in sorted(from_notes - lists.keys()):  # nothing of these is rendered or extracted
        songs = {"tracks": len(usual_entries(plan, name)), "features": "notes"}
        datasets.append(dataset_forecast(plan, name, Supply([], False, []), cost) | songs)
    for name, why in dict.fromkeys((cell.train or "", cell.reason) for cell in plan.cells if cell.reason):
        problems.append(problem(name, f"empty cells: {why}", False))
    return {"datasets": datasets, "audio": audio, "training": [], "problems": problems}


def clip_standings(plan: SingingPlan, name: str, clips: list[Clip]) -> list[Standing]:
    shelf = Shelf(Source("manifest"), places.audio(plan.config, places.sung(name)), plan.config.download)
    pairs = zip(clips, without_secrets(clips, shelf.ledger), strict=True)
    return ["on_disk" if clip.voice else shelf.standing(track) for clip, track in pairs]


def clips_in_use(plan: SingingPlan, name: str, clips: list[Clip], official: bool) -> Record:
    """How many are trained on, validated on and scored, whatever part those are from. None stands for none."""
    copies = SIMULATED if plan.singing.datasets[name].simulate else ("",)
    usable = [clip for clip in clips if len(clip.labels.notes)]
    listed = tuple(Listed(clip.track, clip.singer, copy, clip.split) for clip in usable for copy in copies)
    catalogue, trained = Catalogue(listed, official), any(name in run.train for run in plan.runs.values())
    counts = {part: len(catalogue.within(part)) if trained else 0 for part in ("train", "val")}
    parts = {cell.part for cell in plan.cells if cell.test == name and cell.settings}
    counts["test"] = len({clip for part in parts for clip in catalogue.within(part)})
    return {use: count or None for use, count in counts.items()}


def pretrained_encoders(plan: SingingPlan) -> list[str]:
    """Those that unfinished runs start from."""
    return sorted({run.encoder for name, run in plan.runs.items() if not places.model(name).exists()} - {*TRANSCRIBERS})


def transcriber_problems(plan: SingingPlan) -> Iterator[Record]:
    if {run.encoder for run in plan.runs.values()} - {*COMPACT, *SHIPPED} and not find_spec("transformers"):
        yield problem("", NO_TRANSFORMERS, True)
    if any(plan.singing.datasets[name].words for name, _ in plan.prepared) and not find_spec("onnxruntime"):
        yield problem("", 'onnxruntime is missing; in csi\'s folder, run: pip install ".[speech]"', True)
    for encoder in pretrained_encoders(plan):
        yield from raised("", check_checkpoint, encoder, AS_TRANSCRIBER)
    yield from (problem("", f"empty cells: {why}", False) for why in why_empty(plan.cells))


def clip_problems(plan: SingingPlan, name: str, clips: list[Clip]) -> Iterator[Record]:
    for report in [report for clip in clips for report in clip.labels.impossible][:SHOWN]:
        yield problem(name, f"{report}; it is left out", False)
    missing = [clip.track for clip in clips if not (clip.voice or clip.url or (clip.path and clip.path.is_file()))]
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
        clips, official = (
            ([], False) if kind_of(source).fetches else list_clips(source, places.cache(places.sung(name)))
        )
        groups = set(SIMULATED) if source.simulate else {clip.group for clip in clips} - {""}
        trainable[name] = groups if source.simulate else {clip.group for clip in clips if clip.split == "train"}
        standings = clip_standings(plan, name, clips)
        obtainable = [clip for clip, its in zip(clips, standings, strict=True) if its != "unobtainable"]
        listed, counts = (clips_in_use(plan, name, each, official) for each in (clips, obtainable))
        for use in (use for use in ("train", "test") if listed[use] and not counts[use]):
            problems.append(problem(name, f"none of its {listed[use]} clips to {use} on can be had", True))
        record: Record = {"dataset": plan.labelled(name)} | counts
        sets.append(record | {"groups": " ".join(sorted(groups)), "videos": standings.count("to_download")})
        problems += clip_problems(plan, name, clips)
        if groups and not compared_groups(groups, plan.singing.compare):
            problems.append(problem(name, "it will have no F: singing.compare must name two of its groups", False))
    for train, method in dict.fromkeys((run.train, run.method) for run in plan.runs.values() if run.method != "erm"):
        groups = {group for name in train for group in trainable[name]}
        problems += raised(" ".join(train), required_groups, groups, plan.singing.compare, method)
    return {"singing": sets, "problems": [*problems, *transcriber_problems(plan)]}


def forecast(plan: Plan) -> dict[str, list[Record]]:
    supplies = {name: supply_of(plan, name, local_entries(plan, name)) for name in plan.needs}
    sections, card = covers_forecast(plan, supplies), costs.expected_card()
    estimates, problems = estimated_costs(plan, supplies, card), sections.pop("problems")
    if runs := plan.runs | plan.contours:
        sections["training"] = [training_forecast(plan, runs, estimates) | {"gpu": card.name}]
    if plan.config.singing.datasets:
        sections |= singing_forecast(plan.singing)
        problems += sections.pop("problems")
        where = {"from_hugging_face": " ".join(filter(is_fetched, pretrained_encoders(plan.singing))), "gpu": card.name}
        sections["transcribers"] = [training_forecast(plan, plan.singing.runs, estimates) | where]
    return sections | {"problems": problems}
