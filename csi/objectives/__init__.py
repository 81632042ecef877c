"""What an encoder is trained to do. Reading this table, or the settings that it names, loads no PyTorch."""

import json
import re
from dataclasses import dataclass, replace
from typing import Any, Self, cast

from csi.settings import (
    AUDIO_FACTORS,
    Component,
    Factor,
    Feature,
    Matching,
    Normalisation,
    Run,
    Section,
    changes,
    from_plain,
    imported,
    to_json,
)


@dataclass(frozen=True)
class ObjectiveSettings(Section):
    """A subclass's fields are the keys under its objective's name in config.yaml. It may override what is below."""

    factors = cast(tuple[Factor, ...], ())  # the features that it needs besides the CQT, and the labels
    f0_register = True  # the summary of F0 keeps how high the voice lies

    @property
    def timbre_clusters(self) -> int | None:
        """How many k-means labels of timbre it needs."""
        return None

    @property
    def normalisation(self) -> Normalisation:
        return "none"

    @property
    def matching(self) -> Matching | None:
        """How its models are meant to be tested, if not as their encoder suggests."""
        return None

    @property
    def smallest_batch(self) -> int:
        return 2

    @property
    def caveat(self) -> str:
        """What a table should say that such a model uses."""
        return ""

    def effective(self) -> Self:
        """With the defaults for settings that cannot change the weights, so that studies share their runs."""
        return self


@dataclass(frozen=True)
class ObjectiveSpec:
    reference: str  # package.module:Class, an `Objective`
    settings: str = "csi.objectives:ObjectiveSettings"
    suffix: str = ""  # after an encoder's name, it is short for this objective
    added: bool = False  # it works on top of another objective, its task


DEFAULT_OBJECTIVE = "classification"
OBJECTIVES = {
    "classification": ObjectiveSpec("csi.objectives.classification:Classification"),
    "discover": ObjectiveSpec(
        "csi.objectives.discover.losses:DisCover", "csi.objectives.discover:Settings", "-dis", added=True
    ),
    "contrastive": ObjectiveSpec(
        "csi.objectives.contrastive:Contrastive", "csi.objectives.settings:ContrastiveSettings"
    ),
    "triplet": ObjectiveSpec("csi.objectives.triplet:Triplet", "csi.objectives.settings:TripletSettings", "-triplet"),
    "clews": ObjectiveSpec("csi.objectives.clews:Clews", "csi.objectives.settings:ClewsSettings", "-clews"),
}


def objective_spec(name: str) -> ObjectiveSpec:
    """A built-in objective by its name, or a user's own as `package.module:Class`."""
    return OBJECTIVES.get(name) or ObjectiveSpec("csi.objectives.own:Own", suffix=f"-{name.rpartition(':')[2]}")


def is_added(objective: str) -> bool:
    return objective_spec(objective).added


def settings_class(objective: str) -> type[ObjectiveSettings]:
    return imported(objective_spec(objective).settings)


def settings_of(run: Run) -> Any:
    """A user's objective has none of these. Its arguments go to its constructor."""
    args = run.objective_args if run.objective in OBJECTIVES else None
    return from_plain(settings_class(run.objective), args or {})


def as_args(settings: ObjectiveSettings) -> dict[str, Any] | None:
    return json.loads(to_json(settings)) or None


def with_settings(run: Run, settings: ObjectiveSettings) -> Run:
    return replace(run, objective_args=as_args(settings))


def task_of(run: Run) -> Run:
    """The run without its added objective, if it has one."""
    if not is_added(run.objective):
        return run
    task = run.task or Component(DEFAULT_OBJECTIVE)
    return replace(run, objective=task.name, objective_args=task.args, task=None)


def changed_args(run: Run) -> dict[str, Any]:
    """Those of a built-in objective that differ from its defaults, or all that a user's own was given."""
    return changes(settings_of(run)) if run.objective in OBJECTIVES else run.objective_args or {}


def changed_settings(run: Run) -> dict[str, Any]:
    """All that sets a run apart from the defaults. See `csi.settings.changes`."""
    task = run.task and Component(run.task.name, changed_args(task_of(run)) or None)
    changed = changes(replace(run, objective_args=changed_args(run) or None, task=task))
    if run.recipe.extractor:  # its name stands for its values, wherever its files lie and whichever device it uses
        changed["recipe"]["extractors"] = [run.feature]
    return changed


def normalisation_of(run: Run) -> Normalisation:
    """A task that needs a normalisation keeps its own."""
    of_task = settings_of(task_of(run)).normalisation
    return settings_of(run).normalisation if of_task == "none" else of_task


def _factors(run: Run) -> tuple[Factor, ...]:
    return settings_of(run).factors if run.training.epochs else ()


def features_needed(run: Run) -> tuple[Feature, ...]:
    """What training reads besides the CQT."""
    factors = _factors(run)
    return tuple(feature for feature in AUDIO_FACTORS if feature in factors)


def labels_needed(run: Run) -> tuple[Factor, ...]:
    """The factors that are columns of the manifest."""
    return tuple(factor for factor in _factors(run) if factor not in AUDIO_FACTORS)


def factor_key(factor: Factor) -> str:
    """Its name in a batch, among modules and in logs. A column may be called anything, even `work` or `gate`."""
    return factor if factor in AUDIO_FACTORS else "label_" + re.sub(r"\W", "_", factor)


def clusters_needed(run: Run) -> int | None:
    return settings_of(run).timbre_clusters if run.training.epochs else None
