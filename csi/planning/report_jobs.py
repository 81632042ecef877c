"""What each report rule's job needs from the plan, as `jobs` gives it for the other rules."""

import json
import os
import re
from pathlib import Path
from typing import Any

from csi.planning import places
from csi.planning.latest import own_folder, show, showing
from csi.planning.plan import Plan
from csi.planning.schema import CONFIG_VARIABLE, FIGURES
from csi.settings import stable_hash


def running_config() -> Path:
    """The config file of the run that this process belongs to."""
    shared = json.loads(os.environ[CONFIG_VARIABLE])
    return Path(shared["folder"], shared["file"])


class ReportJobs:
    """The jobs write into the config's own `folder`. A method with `wildcards` serves a rule, and can do without."""

    def __init__(self, plan: Plan, config_file: Path) -> None:
        self.plan, self.config, self.folder = plan, plan.config, own_folder(config_file)
        self.page = places.page(self.folder)

    def table(self, name: str) -> list[Path]:
        return places.table(name, self.folder)

    def figure(self, name: str) -> list[Path]:
        return places.figure(name, self.folder)

    def chart(self, name: str) -> list[Path]:
        return places.chart(name, self.folder)

    def all_excerpts(self, wildcards: Any = None) -> list[Path]:
        cells = self.plan.excerpt_cells
        return [places.excerpts(run, cell.holdout.name) for cell in cells if cell.holdout for run in cell.runs]

    def all_scores(self, wildcards: Any = None) -> list[Path]:
        return [places.scores(run, holdout.name) for run, holdout in self.plan.evaluations]

    def all_catalogues(self, wildcards: Any = None) -> list[Path]:
        trained = filter(None, map(places.trained_on, self.plan.runs.values()))
        return list(dict.fromkeys([*map(places.catalogue, self.plan.needs), *trained, *self.plan.leaks_files]))

    def study_inputs(self, wildcards: Any) -> list[Path]:
        cells = self.plan.studies[wildcards.study].cells
        scores = [places.scores(run, c.holdout.name) for c in cells if c.holdout for run in c.runs + c.base]
        return [*dict.fromkeys(scores), *self.all_catalogues()]

    def all_results(self, wildcards: Any = None) -> list[Path]:
        files = [path for name in self.plan.tables for path in self.table(name)]
        if self.plan.evaluations:
            files += self.chart("scores")
        if self.plan.excerpt_cells:
            files += self.chart("excerpts")
        for name, study in self.plan.all_studies.items():
            files += self.figure(name) if study.kind in FIGURES else self.table(name)
        return files

    def destination(self, wildcards: Any) -> dict[str, Any]:
        return {"folder": self.folder}

    def study(self, wildcards: Any) -> dict[str, Any]:
        return {"name": wildcards.study, "folder": self.folder}

    def sung_study(self, wildcards: Any) -> dict[str, Any]:
        return {"name": wildcards.sung_study, "folder": self.folder}

    def planned_study(self, wildcards: Any) -> str:
        return stable_hash(self.plan.studies[wildcards.study], self.config.datasets)

    def cells(self, wildcards: Any) -> str:
        return stable_hash(self.plan.cells, self.config.datasets, self.plan.omitted)

    @property
    def names(self) -> list[Path]:
        """Of every file, within the config's folder and within `results/` alike."""
        return [path.relative_to(self.folder) for path in (*self.all_results(), self.page)]

    @property
    def any_name(self) -> str:
        """As a wildcard's constraint, so that a user's own rule can make other files in the same folders."""
        return "|".join(re.escape(str(name)) for name in self.names)

    def show(self, unmade: set[Path]) -> None:
        """Copy the config's files to `results/`, but not those that a run has still to make, or to make again."""
        with showing():
            kept = {places.RESULTS / name: self.folder / name for name in self.names}
            show(self.folder, {to: file if file.exists() and file not in unmade else None for to, file in kept.items()})
