"""The singing sets and runs in `csi check` and `csi status`."""

from collections import Counter
from importlib.util import find_spec
from typing import Any

from csi.errors import CsiError
from csi.planning import costs, places
from csi.planning.singing_plan import SingingPlan, why_empty
from csi.singing.catalogue import SIMULATED, compared_groups, read_catalogue, required_groups
from csi.singing.listing import list_clips
from csi.singing.settings import SHIPPED
from csi.singing.sources import Clip

SHOWN = 20  # notes or clips of one data set

Record = dict[str, Any]


def clip_problems(plan: SingingPlan, name: str, clips: list[Clip]) -> list[tuple[str, bool]]:
    """Each problem, and whether it will stop the run."""
    found = [(f"{report}; it is left out", False) for clip in clips for report in clip.labels.impossible][:SHOWN]
    if missing := [
        clip.name for clip in clips if not (clip.voice or clip.url or (clip.audio and clip.audio.is_file()))
    ]:
        too_many = len(missing) > max(1, plan.config.features.max_lost * len(clips))
        found.append((f"{len(missing)} of {len(clips)} clips have no audio, such as {missing[0]}", too_many))
    if any(clip.mixed for clip in clips) and not plan.singing.datasets[name].separate:
        found.append(("some clips are mixes, and no `separate` command is given", False))
    return found


def singing_forecast(plan: SingingPlan) -> dict[str, list[Record]]:
    """A midi set is not listed, since that may mean a download."""
    sets, problems, groups, trainable = [], [], {}, {}
    for name in dict.fromkeys(name for name, _ in plan.prepared):
        source = plan.singing.datasets[name]
        clips = [] if source.kind == "midi" else list_clips(source, places.cache(places.sung(name)))[0]
        groups[name] = set(SIMULATED) if source.simulate else {clip.group for clip in clips} - {""}
        trainable[name] = SIMULATED if source.simulate else {clip.group for clip in clips if clip.split == "train"}
        parts = Counter(clip.split for clip in clips)
        record: Record = {
            "dataset": plan.labelled(name),
            **{part: parts[part] or None for part in ("train", "val", "test")},
        }
        record["groups"] = " ".join(sorted(groups[name]))
        sets.append(record | {"videos": sum(bool(clip.url) for clip in clips)})
        problems += [(name, *each) for each in clip_problems(plan, name, clips)]
        if groups[name] and not compared_groups(groups[name], plan.singing.compare):
            problems.append((name, "it will have no F: singing.compare must name two of its groups", False))
    for train, method in dict.fromkeys((run.train, run.method) for run in plan.runs.values() if run.method != "erm"):
        try:
            required_groups((group for name in train for group in trainable[name]), plan.singing.compare, method)
        except CsiError as error:
            problems.append((" ".join(train), str(error), True))
    if {run.encoder for run in plan.runs.values()} - {"compact", *SHIPPED} and not find_spec("transformers"):
        problems.append(("", 'transformers is missing; in csi\'s folder, run: pip install ".[encoders]"', True))
    problems += [("", f"empty cells: {why}", False) for why in why_empty(plan.cells)]
    trained = {name: run for name, run in plan.runs.items() if run.train}
    left = [
        costs.sung_core_hours(run, plan.singing) for name, run in trained.items() if not places.model(name).exists()
    ]
    hours = {"gpu_hours": round(sum(left) / costs.CORES_A_GPU, 2), "or_core_hours": round(sum(left), 2)}
    return {
        "singing": sets,
        "transcribers": [{"trainings": len(trained), "left": len(left)} | hours],
        "problems": [dict(zip(("dataset", "problem", "stops_the_run"), each, strict=True)) for each in problems],
    }


def singing_progress(plan: SingingPlan) -> list[tuple[Record, list[Record]]]:
    """Each set's counts, and its lost clips."""
    found = []
    for name, rate in dict(plan.prepared).items():
        path, dataset = places.sung_catalogue(name, rate), places.sung(name)
        clips = read_catalogue(path).clips if path.exists() else ()
        lost = [{"dataset": dataset, "track": clip.clip, "reason": clip.problem} for clip in clips if clip.problem]
        counts = {"needed": len(clips) or None, "with_audio": len(clips) - len(lost), "lost": len(lost)}
        found.append(({"dataset": dataset} | counts, lost[:SHOWN]))
    return found
