"""What an encoder is trained to do. Reading this table, or the settings that it names, loads no PyTorch."""

import json
from dataclasses import dataclass, replace
from typing import Any, Self, cast

from csi.settings import Factor, Normalisation, Run, Section, from_plain, imported, to_json


@dataclass(frozen=True)
class ObjectiveSettings(Section):
    """A subclass's fields are the keys under its objective's name in config.yaml. It may override what is below."""

    factors = cast(tuple[Factor, ...], ())  # the features that it needs besides the CQT
    f0_register = True  # the summary of F0 keeps how high the voice lies

    @property
    def timbre_clusters(self) -> int | None:
        """How many k-means labels of timbre it needs."""
        return None

    @property
    def normalisation(self) -> Normalisation:
        return "none"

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


DEFAULT_OBJECTIVE = "classification"
OBJECTIVES = {
    "classification": ObjectiveSpec("csi.objectives.classification:Classification"),
    "discover": ObjectiveSpec("csi.objectives.discover.losses:DisCover", "csi.objectives.discover:Settings", "-dis"),
    "contrastive": ObjectiveSpec("csi.objectives.contrastive:Contrastive"),
}


def settings_class(objective: str) -> type[ObjectiveSettings]:
    return imported(OBJECTIVES[objective].settings)


def settings_of(run: Run) -> Any:
    return from_plain(settings_class(run.objective), run.objective_args or {})


def with_settings(run: Run, settings: ObjectiveSettings) -> Run:
    return replace(run, objective_args=json.loads(to_json(settings)) or None)


def features_needed(run: Run) -> tuple[Factor, ...]:
    """What training reads besides the CQT."""
    return settings_of(run).factors if run.training.epochs else ()


def clusters_needed(run: Run) -> int | None:
    return settings_of(run).timbre_clusters if run.training.epochs else None
