"""From a config to all that it needs: runs, test sets, features, and the cells of each table."""

import sys
import typing
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from csi.corpus.sources import KINDS, has_official
from csi.errors import CsiError
from csi.models.encoders import encoder_spec
from csi.objectives import features_needed
from csi.planning.checks import check_model_names, check_paths, set_and_part
from csi.planning.config import load_config, mistakes_in, workflow_root
from csi.planning.documents import checked, read_yaml, suggestion
from csi.planning.names import run_name
from csi.planning.runs import init_file, resolve
from csi.planning.schema import Config, ModelChoice, Scenario, Study, StudyChoice, StudyRow, SungStudy
from csi.planning.singing_plan import SingingPlan
from csi.settings import Part, Run, Selection, Split

OWN_TABLES = ("scores", "coverage", "leaks", "overlap", "audit", "singing")  # no study may take their names
WHOLE = Selection("official", "all")


@dataclass(frozen=True)
class Holdout:
    """The tracks on which a model is scored."""

    dataset: str
    selection: Selection

    @property
    def name(self) -> str:
        split, part = self.selection.split, self.selection.part
        return f"{self.dataset}.all" if part == "all" else f"{self.dataset}.{split}-{part}"


@dataclass(frozen=True)
class Cell:
    """One model on one test set. It has a run for each seed, or the reason why it can have none."""

    model: str
    encoder: str
    train: str | None
    split: Split | None
    test: str  # as the config names it
    holdout: Holdout | None = None
    runs: tuple[str, ...] = ()
    base: tuple[str, ...] = ()  # the runs of the plain encoder, to compare with
    published: tuple[float, ...] = ()  # the paper's MAP, P@10 and MR1 for a test set of this kind
    reason: str = ""


@dataclass
class PlannedStudy:
    study: Study
    cells: list[Cell] = field(default_factory=list)


def read_study(choice: StudyChoice, key: str) -> tuple[str, Study | SungStudy]:
    built_in = {path.stem: path for path in sorted((workflow_root() / "workflow" / "studies").glob("*.yaml"))}
    if choice.name not in built_in and not choice.name.endswith((".yaml", ".yml")):
        raise CsiError(f"{key}: there is no study {choice.name}. {suggestion(choice.name, built_in)}")
    path = built_in.get(choice.name, Path(choice.name))
    with mistakes_in(path):
        document = read_yaml(path)
        sung = document.get("kind") in typing.get_args(typing.get_type_hints(SungStudy)["kind"])
        return path.stem, checked(SungStudy, document) if sung else checked(Study, document)


def study_rows(study: Study, encoders: tuple[str, ...]) -> list[tuple[str, StudyRow]]:
    """Each row with its encoder, grouped by encoder. Chosen `encoders` replace all of the study's that train."""
    fixed = [(row.encoder, row) for row in study.rows if row.encoder]
    fixed = [(encoder, row) for encoder, row in fixed if not (encoders and encoder_spec(encoder).trainable)]
    return fixed + [(each, row) for each in encoders or study.encoders for row in study.rows if not row.encoder]


class Plan:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.runs: dict[str, Run] = {}
        self.inits: dict[str, Path | None] = {}
        self.holdouts: dict[str, Holdout] = {}
        self.needs: dict[str, dict[str, set[Selection]]] = defaultdict(lambda: defaultdict(set))  # set -> feature ->
        self._official: dict[str, bool] = {}
        for key in ("train", "collection"):
            if name := getattr(config, key):
                self.check_set(name, key)
        self.tests = config.test or ((config.train,) if config.train else ())
        self.singing = SingingPlan(config)
        if not (config.models or config.studies or config.singing.models):
            raise CsiError("models is empty. List a model, such as 2dfm, or a study.")
        self.scores = self.plan_models()
        self.studies: dict[str, PlannedStudy] = {}
        for number, choice in enumerate(config.studies):
            self.plan_study(choice, f"studies[{number}]")
        if (config.models or self.studies) and not self.tests:
            raise CsiError("test is missing. List the data sets to score, such as [covers80].")
        self.needs = dict(self.needs)

    def check_set(self, name: str, key: str, within: tuple[str, ...] = ()) -> None:
        if name not in self.config.datasets:
            raise CsiError(f"{key} names {name}, which is not a data set. {suggestion(name, self.config.datasets)}")
        if name in within:
            raise CsiError(f"{key} leads back to {name}. Sets cannot exclude each other.")
        dataset = self.config.datasets[name]
        check_paths(dataset, ("path", "audio"), f"datasets.{name}")
        if name not in self._official:
            self._official[name] = has_official(dataset.source)
        if dataset.split == "official" and not self._official[name]:
            raise CsiError(
                f"datasets.{name}.split is official, but the set has no split of its own. Use unseen or seen."
            )
        for other in dataset.exclude:
            self.check_set(other, f"datasets.{name}.exclude", (*within, name))

    def split_of(self, name: str) -> Split:
        return self.config.datasets[name].split or ("official" if self._official[name] else "unseen")

    def holdout(self, test: str, train: str | None, split: Split | None) -> Holdout:
        """A set's test part if it has one, else all of it. The set that is trained on has one under the run's split."""
        name, part = set_and_part(test, "test")
        self.check_set(name, "test")
        trained_on = name in (train, self.config.train)  # a scenario's own set may hold the works of the config's
        has_parts = trained_on or self._official[name] or self.config.datasets[name].split
        if part == "all" or not (part or has_parts):
            return Holdout(name, WHOLE)
        chosen = split if split and trained_on else self.split_of(name)
        return Holdout(name, Selection(chosen, typing.cast(Part, part or "test")))

    def missing_features(self, dataset: str, features: tuple[str, ...]) -> str:
        kind = self.config.datasets[dataset].kind
        return " and ".join(each for each in features if each not in KINDS[kind].features)

    def plan_cell(self, choice: ModelChoice, train: str | None, split: Split | None, test: str, key: str) -> Cell:
        runs = [resolve(self.config, choice, train, split, seed, key) for seed in self.config.seeds]
        holdout = self.holdout(test, train, split)
        cell = Cell(choice.name, choice.encoder, train, split, test, holdout)
        if train and (missing := self.missing_features(train, features_needed(runs[0]))):
            return replace(cell, reason=f"it needs {missing}, so it cannot train on {train}, which has only the CQT")
        named = {run_name(run): run for run in runs}
        for name, run in named.items():
            self.runs.setdefault(name, run)
            self.inits[name] = init_file(choice)
            if run.train and run.split and run.training.epochs and run.training.input == "audio":
                for feature in ("cqt", *features_needed(run)):
                    self.needs[run.train][feature].add(Selection(run.split, "train"))
                self.needs[run.train]["cqt"].add(Selection(run.split, "val"))
        self.holdouts[holdout.name] = holdout
        self.needs[holdout.dataset]["cqt"].add(holdout.selection)
        return replace(cell, runs=tuple(named))

    def with_base(self, cell: Cell, scenario: Scenario, key: str) -> Cell:
        """The plain encoder. Where a scenario has its own training set, that one's base is trained on the config's."""
        if not cell.runs:
            return cell
        plain = ModelChoice(cell.encoder, cell.model)
        base = self.plan_cell(plain, cell.train, cell.split, cell.test, key)
        if base.runs == cell.runs and scenario.train and self.config.train:
            base = self.plan_cell(plain, self.config.train, cell.split, cell.test, key)
        return replace(cell, base=base.runs) if base.runs != cell.runs else cell

    def plan_models(self) -> list[Cell]:
        train = self.config.train
        check_model_names([choice.name for choice in self.config.models], "models")
        cells = []
        for number, choice in enumerate(self.config.models):
            key = f"models[{number}]"
            for test in dict.fromkeys(self.tests):
                cells.append(self.plan_cell(choice, train, self.split_of(train) if train else None, test, key))
                if reason := cells[-1].reason:
                    raise CsiError(f"{key}, {choice.name}: {reason}. Set its {choice.objective}.factors to [].")
        return cells

    def plan_study(self, choice: StudyChoice, key: str) -> None:
        name, study = read_study(choice, key)
        if name in (*self.studies, *self.singing.studies, *OWN_TABLES) or not name.replace("-", "_").isidentifier():
            raise CsiError(f"{key}: the name {name} is taken, or is not letters, digits, _ and -. Rename the file.")
        if isinstance(study, SungStudy):
            self.singing.plan_study(name, study, choice.encoders, key)
            return
        self.studies[name] = planned = PlannedStudy(study)
        if study.kind == "statistics":
            for test in (self.config.train, self.config.collection, *self.tests):
                if test:
                    self.needs[self.holdout(test, None, None).dataset]["cqt"].add(WHOLE)
        for encoder, row in study_rows(study, choice.encoders):
            label = row.label.replace("{encoder}", encoder_spec(encoder).title)
            model = ModelChoice(encoder, label, row.objective, None, row.training, **row.objectives)
            for scenario in study.scenarios:
                planned.cells += self.plan_scenario(study, model, row, scenario, key)

    def plan_scenario(
        self, study: Study, model: ModelChoice, row: StudyRow, scenario: Scenario, key: str
    ) -> list[Cell]:
        main = scenario.data == "main"
        if scenario.train:
            self.check_set(scenario.train, f"{key}: a scenario's train")
        train = (scenario.train or self.config.train) if main else self.config.collection
        if not train:
            reason = f"the config names no `{'train' if main else 'collection'}`"
            return [
                Cell(model.name, model.encoder, None, scenario.split, "test" if main else "collection", reason=reason)
            ]
        tests = list(dict.fromkeys(self.tests)) if main else [train]
        cells = []
        for test in tests[:1] if study.kind == "projection" else tests:
            holdout = self.holdout(test, train, scenario.split)
            if study.kind == "probes" and (missing := self.missing_features(holdout.dataset, ("f0", "timbre"))):
                reason = f"{holdout.dataset} has no {missing} to probe for"
                cells.append(Cell(model.name, model.encoder, train, scenario.split, test, reason=reason))
                continue
            cell = self.plan_cell(model, train, scenario.split, test, key)
            if study.kind == "probes":
                for feature in ("f0", "timbre"):
                    self.needs[holdout.dataset][feature].add(holdout.selection)
            trained_on, tested_on = (self.config.datasets[each].kind for each in (train, holdout.dataset))
            as_in_paper = holdout.selection.part == ("test" if holdout.dataset == train else "all")
            if main and as_in_paper and (trained_on == "shs100k" or not encoder_spec(model.encoder).trainable):
                published = row.published.get(model.encoder, {}).get(f"{tested_on}/{scenario.split}", ())
                cell = replace(cell, published=published)
            cells.append(self.with_base(cell, scenario, key))
        return cells

    @property
    def cells(self) -> list[Cell]:
        return self.scores + [cell for planned in self.studies.values() for cell in planned.cells]

    @property
    def evaluations(self) -> list[tuple[str, Holdout]]:
        """Every run with every test set that some table needs it on."""
        pairs = ((run, cell.holdout) for cell in self.cells if cell.holdout for run in (*cell.runs, *cell.base))
        return list(dict.fromkeys(pairs))

    @property
    def tables(self) -> list[str]:
        """Those that no study makes."""
        names = []
        if self.config.models or self.studies:
            names += ["scores", "coverage", "leaks", "overlap"]
            if self.config.evaluation.audit:
                names.append("audit")
        if self.singing.cells:
            names.append("singing")
        return names

    @property
    def all_studies(self) -> dict[str, Study | SungStudy]:
        sung = {name: study for name, (study, _) in self.singing.studies.items()}
        return {name: planned.study for name, planned in self.studies.items()} | sung

    def wanted(self, dataset: str, feature: str = "cqt") -> list[Selection]:
        return sorted(self.needs.get(dataset, {}).get(feature, ()), key=repr)


def config_file(given: Path | None) -> Path:
    """The file that was named, else the working directory's, else the default beside the Snakefile."""
    return given or (Path("config.yaml") if Path("config.yaml").exists() else workflow_root() / "config.yaml")


def load_plan(given: Path | None, overrides: dict[str, Any] | None = None) -> Plan:
    """Check a config file as a whole. Its folder joins the import path, for a user's own encoder."""
    path = config_file(given)
    if str(path.absolute().parent) not in sys.path:
        sys.path.append(str(path.absolute().parent))
    config = load_config(path, overrides)
    with mistakes_in(path):
        return Plan(config)
