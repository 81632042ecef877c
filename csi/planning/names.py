"""A run's settings to the name of its folder. Where a run is placed, by `device` and `threads`, is no part of it."""

import re
from pathlib import Path
from typing import Any

from csi.models.encoders import OUTSIDE, encoder_spec
from csi.objectives import DEFAULT_OBJECTIVE, changed_args, changed_settings, objective_spec, settings_of, task_of
from csi.settings import Run, changes, stable_hash
from csi.singing.settings import SHIPPED, SungRun, SungTraining, transcriber_spec

NAME_LETTERS = 90  # of settings in a run's name; the hash covers them all
# The settings that a name's first words give, or that follow from those. For `fixed_crops`, see `runs.folder_name`.
UNHASHED = {"encoder", "release", "objective", "train", "data", "split", "synthetic", "seed", "fixed_crops"}


def spelt(changed: dict[str, Any]) -> str:
    """Such as no-gadm_epochs50, cut short if it is long."""

    def word(name: str, value: Any) -> str:
        name = name.replace("_", "-")
        if isinstance(value, bool) or value == ():
            return name if value else f"no-{name}"
        if isinstance(value, tuple):
            return "-".join([name, *(safe(str(each)) for each in value)])
        return f"{name}-{value}" if isinstance(value, str) else f"{name}{value:g}"

    short = "_".join(word(*each) for each in changed.items()).replace("+", "")
    return short if len(short) <= NAME_LETTERS else short[:NAME_LETTERS].rpartition("_")[0]


def safe(text: str) -> str:
    """A user's text as part of a folder's name."""
    return re.sub(r"[^\w-]+", "-", text, flags=re.ASCII)[:40]


def shown_arguments(run: Run) -> dict[str, Any]:
    """What a name shows of a task and of a user's classes: their arguments that are single values."""
    args = changed_args(task_of(run)) | (run.encoder_args or {})
    if run.augmentation:
        args |= {run.augmentation.name.rpartition(":")[2]: True} | (run.augmentation.args or {})
    single = {safe(name): value for name, value in args.items() if isinstance(value, str | int | float)}
    return {name: safe(value) if isinstance(value, str) else value for name, value in single.items()}


def run_name(run: Run) -> str:
    """Such as cqtnet-dis.shs100k-unseen.seed0.no-gadm_epochs50.1f3a9c."""
    objectives = [name for name in dict.fromkeys([task_of(run).objective, run.objective]) if name != DEFAULT_OBJECTIVE]
    suffix = "".join(objective_spec(name).suffix or f"-{name}" for name in objectives)
    words = [run.release or run.encoder.rpartition(":")[2] + suffix]
    if run.train:
        words.append("-".join(filter(None, [run.train, run.data, run.split])))
    if encoder_spec(run.encoder).trainable:
        words.append(f"seed{run.seed}")
    methods = {name: value for name, value in changes(run.recipe).items() if name != "extractors"}
    shown = {"on": run.feature} if run.recipe.extractor else {}
    shown |= shown_arguments(run) | changes(settings_of(run)) | changes(run.training) | methods
    words.append(spelt(shown | ({"leaks": run.leaks} if run.leaks == "keep" else {})))
    if hashed := {name: value for name, value in changed_settings(run).items() if name not in UNHASHED}:
        words.append(stable_hash(hashed)[:6])
    return ".".join(filter(None, words))


def outside_name(model: str) -> str:
    """Such as outside.their-system.1f3a9c."""
    return f"{OUTSIDE}.{safe(model)}.{stable_hash(model)[:6]}"


def transcriber_name(run: SungRun) -> str:
    """Such as singing.compact-ncal2.ssvd.seed0.lambda1_eta3-0.001.1f3a9c."""
    if run.encoder in SHIPPED:
        return f"singing.{SHIPPED[run.encoder]}"
    usual = SungTraining(**transcriber_spec(run.encoder).training)
    of_method = {"lambda": run.lambda_, "eta3_": run.eta3, "shift": run.pitch_shift, "rebalance": run.rebalance}
    changed = {name: value for name, value in of_method.items() if value}
    changed |= changes(run.training, usual)
    encoder = re.sub(r"[^\w-]", "-", Path(run.encoder).name)[:40]
    mark = stable_hash(run.encoder, run.train, changed, changes(run.training), run.compare)[:6]
    words = ["singing", f"{encoder}-{run.method}", "-".join(run.train)[:50], f"seed{run.seed}", spelt(changed), mark]
    return ".".join(filter(None, words))
