"""From a config to all that it needs: runs, test sets, features, and the cells of each table."""

import itertools
import os
import sys
import typing
from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from csi.corpus.leaks import Trial
from csi.corpus.sources import KINDS, has_official
from csi.errors import CsiError
from csi.models.encoders import CHROMA_READERS, OUTSIDE, encoder_spec
from csi.objectives import features_needed, is_added
from csi.planning import places
from csi.planning.checks import check_model_names, check_paths, set_and_part
from csi.planning.config import listed, load_config, mistakes_in, users_values, workflow_root
from csi.planning.documents import checked, read_yaml, suggestion
from csi.planning.meanings import EXCERPTS, MATCHING, with_marks
from csi.planning.names import outside_name
from csi.planning.runs import added_to, folder_name, init_file, outside_run, resolve
from csi.planning.schema import ONLY_MODELS, Config, ModelChoice, Scenario, Study, StudyChoice, StudyRow, SungStudy
from csi.planning.singing_plan import SingingPlan
from csi.planning.variants import on_base, swept
from csi.settings import Part, ResultKind, Run, Selection, Split, stable_hash

OWN_TABLES = ("scores", "coverage", "leaks", "overlap", "audit", "singing")  # no study may take their names
WHOLE = Selection("official", "all")


@dataclass(frozen=True)
class Holdout:
    """The tracks on which a model is scored."""

    dataset: str
    selection: Selection
    mark: str = ""  # tells it from another config's test set of that name

    @property
    def name(self) -> str:
        split, part = self.selection.split, self.selection.part
        return ".".join(filter(None, [self.dataset, "all" if part == "all" else f"{split}-{part}", self.mark]))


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
    base: tuple[str, ...] = ()  # the runs of the study's base, to compare with
    published: tuple[float, ...] = ()  # the paper's MAP, P@10 and MR1 for a test set of this kind
    reason: str = ""
    base_name: str = ""  # of the config's model that a study takes as its base

    @property
    def title(self) -> str:
        """What tables call its base."""
        return self.base_name or encoder_spec(self.encoder).title


@dataclass(frozen=True)
class OutsideResults:
    file: Path
    kind: ResultKind | None


@dataclass
class PlannedStudy:
    study: Study
    cells: list[Cell] = field(default_factory=list)


def read_study(choice: StudyChoice, key: str) -> tuple[str, Study | SungStudy]:
    built_in = {path.stem: path for path in sorted((workflow_root() / "workflow" / "studies").glob("*.yaml"))}
    if choice.name not in built_in and not choice.is_file:
        raise CsiError(f"{key}: there is no study {choice.name}. {suggestion(choice.name, built_in)}")
    path = built_in.get(choice.name, Path(choice.name))
    with mistakes_in(path):
        document = read_yaml(path)
        sung = document.get("kind") in typing.get_args(typing.get_type_hints(SungStudy)["kind"])
        if sung:
            return path.stem, checked(SungStudy, document)
        if isinstance(rows := document.get("rows"), list):
            document["rows"] = [row | users_values(row) if isinstance(row, dict) else row for row in rows]
        return path.stem, checked(Study, listed(document, "base"))


def named_models(config: Config, name: str, key: str) -> list[ModelChoice]:
    """A model of the config, or all the values of its sweep, or one of them."""
    models = [(model.name, each) for model in config.models for each in swept(model, key)]
    found = [each for entry, each in models if name in (entry, each.name)]
    if not found:
        mend = suggestion(name, [model.name for model in config.models]) if config.models else "List it there."
        raise CsiError(f"{key}.base names {name}, which is not in `models`. {mend}")
    if found[0].results:
        raise CsiError(f"{key}.base: {name} is another system's results, so nothing can be trained on top of it.")
    return found


def study_rows(config: Config, study: Study, choice: StudyChoice, key: str) -> list[tuple[ModelChoice, StudyRow]]:
    """Each row with its base, grouped by base. The config's choice replaces all of the study's own bases that train.

    A base that is a plain encoder has no name.
    """
    chosen = bool(choice.encoders or choice.base)
    source = choice if chosen else study
    bases = [ModelChoice(encoder) for encoder in source.encoders]
    bases += [model for name in source.base for model in named_models(config, name, key)]
    for base, row in itertools.product(bases, study.rows):
        if row.objective and is_added(row.objective) and row.objective in (base.objective, added_to(base)):
            raise CsiError(
                f"{key}.base: the study adds {row.objective}, which {base.name} has. Name a model without it."
            )
    fixed = [(ModelChoice(row.encoder), row) for row in study.rows if row.encoder]
    fixed = [(base, row) for base, row in fixed if not (chosen and encoder_spec(base.encoder).trainable)]
    if not bases and len(fixed) < len(study.rows) and not chosen:
        raise CsiError(f"{key}: some of the study's rows have no encoder. Give it `encoders` or a `base`.")
    return fixed + [(base, row) for base in bases for row in study.rows if not row.encoder]


def reads_chroma(choice: ModelChoice) -> bool:
    return choice.chroma or encoder_spec(choice.encoder).chroma


class Plan:
    def __init__(self, config: Config, file: Path | None = None) -> None:
        self.config, self.file = config, file
        self.runs: dict[str, Run] = {}
        self.inits: dict[str, Path | None] = {}
        self.outside: dict[tuple[str, str], OutsideResults] = {}  # by the names of the run and the holdout
        self.omitted: list[str] = []  # why a model has no row for a test set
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

    def given_split(self, name: str) -> Split | None:
        """The split of the config or of the set's own list. SHS100K's is one of the paper's two, so it is not meant."""
        dataset = self.config.datasets[name]
        return self.split_of(name) if dataset.split or (self._official[name] and dataset.kind != "shs100k") else None

    def has_split(self, name: str, split: Split) -> bool:
        return split != "official" or self._official[name]

    def holdout(self, test: str, train: str | None, split: Split | None) -> Holdout:
        """A set's test part if it has one, else all of it. The set that is trained on has one under the run's split."""
        name, part = set_and_part(test, "test")
        self.check_set(name, "test")
        trained_on = name in (train, self.config.train)  # a scenario's own set may hold the works of the config's
        has_parts = trained_on or self._official[name] or self.config.datasets[name].split
        mark = "-".join(filter(None, map(self.config.marks.get, (name, MATCHING, EXCERPTS))))
        if part == "all" or not (part or has_parts):
            return Holdout(name, WHOLE, mark)
        follows_the_run = name == train or (trained_on and not self.given_split(name))
        chosen = split if split and follows_the_run and self.has_split(name, split) else self.split_of(name)
        return Holdout(name, Selection(chosen, typing.cast(Part, part or "test")), mark)

    def missing_features(self, dataset: str, features: tuple[str, ...]) -> str:
        kind = self.config.datasets[dataset].kind
        return " and ".join(each for each in features if each not in KINDS[kind].features)

    def plan_cell(self, choice: ModelChoice, train: str | None, split: Split | None, test: str, key: str) -> Cell:
        runs = [resolve(self.config, choice, train, split, seed, key) for seed in self.config.seeds]
        holdout = self.holdout(test, train, split)
        cell = Cell(choice.name, choice.encoder, train, split, test, holdout)
        if train and (missing := self.missing_features(train, features_needed(runs[0]))):
            held = "chroma" if KINDS[self.config.datasets[train].kind].chroma else "the CQT"
            return replace(cell, reason=f"it needs {missing}, so it cannot train on {train}, which has only {held}")
        for dataset in filter(None, (runs[0].train if runs[0].trains else None, holdout.dataset)):
            if KINDS[self.config.datasets[dataset].kind].chroma and not reads_chroma(choice):
                return replace(cell, reason=f"{choice.encoder} reads the CQT, and {dataset} has only chroma")
        named = {folder_name(run, self.runs): run for run in runs}
        for name, run in named.items():
            self.runs.setdefault(name, run)
            self.inits[name] = init_file(choice)
            if run.train and run.split and run.training.epochs and run.training.input == "audio":
                for feature in ("cqt", *features_needed(run)):
                    self.needs[run.train][feature].add(Selection(run.split, "train"))
                self.needs[run.train]["cqt"].add(Selection(run.split, "val"))
        self.score_on(holdout)
        return replace(cell, runs=tuple(named))

    def score_on(self, holdout: Holdout) -> None:
        self.holdouts[holdout.name] = holdout
        self.needs[holdout.dataset]["cqt"].add(holdout.selection)

    def plan_outside(self, choice: ModelChoice, train: str | None, split: Split | None, test: str, key: str) -> Cell:
        """A file is listed under the test set as `test` names it, or under its data set's name."""
        name, holdout = outside_name(choice.name), self.holdout(test, train, split)
        self.runs[name], self.inits[name] = outside_run(choice, key), None
        known = {*self.tests, *(set_and_part(each, "test")[0] for each in self.tests)}
        for stray in choice.results.keys() - known:
            raise CsiError(f"{key}.results names {stray}, which is not in `test`. {suggestion(stray, self.tests)}")
        cell = Cell(choice.name, OUTSIDE, train, split, test, holdout)
        if not (file := choice.results.get(test) or choice.results.get(holdout.dataset)):
            return replace(cell, reason="its `results` has no file for that set")
        if not file.is_file():
            raise CsiError(f"{key}.results: there is no file {file.absolute()}.")
        self.outside[name, holdout.name] = OutsideResults(file, choice.kind)
        self.score_on(holdout)
        return replace(cell, runs=(name,))

    def with_base(self, cell: Cell, plain: ModelChoice, scenario: Scenario, key: str) -> Cell:
        """Where a scenario has its own training set, the base itself is compared with the base on the config's."""
        if not cell.runs:
            return cell
        base = self.plan_cell(plain, cell.train, cell.split, cell.test, key)
        if base.runs == cell.runs and scenario.train and self.config.train:
            tested = self.holdout(f"{self.config.train}:test", cell.train, cell.split)
            base = self.plan_cell(plain, self.config.train, tested.selection.split, cell.test, key)
        return replace(cell, base=base.runs) if base.runs != cell.runs else cell

    def plan_models(self) -> list[Cell]:
        check_model_names([choice.name for choice in self.config.models], "models")
        cells: list[Cell] = []
        for number, entry in enumerate(self.config.models):
            key = f"models[{number}]"
            for choice in swept(entry, key):
                if any(cell.model == choice.name for cell in cells):
                    raise CsiError(f"{key}: two models are called {choice.name}. Give each a `name` of its own.")
                cells += self.plan_model(choice, key)
        return cells

    def plan_model(self, choice: ModelChoice, key: str) -> list[Cell]:
        """It may lack some test sets, but not all."""
        train = self.config.train
        split = self.split_of(train) if train else None
        plan = self.plan_outside if choice.results or choice.encoder == OUTSIDE else self.plan_cell
        cells = [plan(choice, train, split, test, key) for test in dict.fromkeys(self.tests)]
        if cells and all(cell.reason for cell in cells):
            raise CsiError(f"{key}, {choice.name}: {cells[0].reason}. {self.mend(choice, key)}")
        self.omitted += [f"{choice.name} is not scored on {cell.test}: {cell.reason}." for cell in cells if cell.reason]
        return [cell for cell in cells if not cell.reason]

    def mend(self, choice: ModelChoice, key: str) -> str:
        """For a model that the data cannot serve."""
        train = self.config.train
        run = resolve(self.config, choice, train, self.split_of(train) if train else None, 0, key)
        if train and self.missing_features(train, features_needed(run)):
            return f"Set its {run.objective}.factors to []."
        able = ", ".join(CHROMA_READERS)
        return f"These can use chroma: {able}, and an encoder of your own whose model has `chroma: true`."

    def plan_study(self, choice: StudyChoice, key: str) -> None:
        name, study = read_study(choice, key)
        taken = [*self.studies, *self.singing.studies, *OWN_TABLES, *(["excerpts"] if self.excerpt_cells else [])]
        if name in taken or not name.replace("-", "_").isidentifier():
            raise CsiError(f"{key}: the name {name} is taken, or is not letters, digits, _ and -. Rename the file.")
        if isinstance(study, SungStudy):
            if choice.base:
                raise CsiError(f"{key}.base is for studies of covers. A singing study shows every singing model.")
            if choice.split:
                raise CsiError(f"{key}.split is for studies of covers. A singing set has one split. Remove it.")
            self.singing.plan_study(name, study, choice.encoders, key)
            return
        self.studies[name] = planned = PlannedStudy(study)
        if study.kind == "statistics":
            for test in (self.config.train, self.config.collection, *self.tests):
                if test:
                    self.needs[self.holdout(test, None, None).dataset]["cqt"].add(WHOLE)
        scenarios = self.scenarios(study, choice, key)
        for base, row in study_rows(self.config, study, choice, key):
            for scenario in scenarios:
                cells = self.plan_scenario(study, base, row, scenario, key)
                planned.cells += [replace(cell, base_name=base.name) for cell in cells]

    def trained_in(self, scenario: Scenario) -> str | None:
        return (scenario.train or self.config.train) if scenario.data == "main" else self.config.collection

    def splits_for(self, scenario: Scenario, choice: StudyChoice, key: str) -> tuple[Split, ...]:
        """Those that the user named for it, else the one that they gave its set, else the study's own.

        A built-in study's `official` is left out for a set that has no such split.
        """
        own = (scenario.split or "unseen",)
        named = choice.split or (own if scenario.split and choice.is_file else ())
        if not (train := self.trained_in(scenario)):
            return named or own
        given = self.given_split(train)
        splits = tuple(split for split in named or ((given,) if given else own) if self.has_split(train, split))
        if splits or not named:
            return splits
        if scenario.data == "main":
            raise CsiError(f"{key} asks for the split official, but {train} has no split of its own.")
        return (self.split_of(train),)

    def scenarios(self, study: Study, choice: StudyChoice, key: str) -> list[Scenario]:
        """Each with one split. Those that turn out equal become one."""
        found = []
        for scenario in study.scenarios:
            if scenario.train:
                self.check_set(scenario.train, f"{key}: a scenario's train")
            found += [replace(scenario, split=split) for split in self.splits_for(scenario, choice, key)]
        return list(dict.fromkeys(found))

    def plan_scenario(self, study: Study, base: ModelChoice, row: StudyRow, scenario: Scenario, key: str) -> list[Cell]:
        model = on_base(base, row, row.label.replace("{encoder}", base.name or encoder_spec(base.encoder).title))
        main = scenario.data == "main"
        train = self.trained_in(scenario)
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
            is_plain = replace(base, name="") == ModelChoice(base.encoder)
            as_in_paper = is_plain and holdout.selection.part == ("test" if holdout.dataset == train else "all")
            is_whole = not any(self.config.datasets[each].works for each in (train, holdout.dataset))
            if (
                main
                and as_in_paper
                and is_whole
                and (trained_on == "shs100k" or not encoder_spec(model.encoder).trainable)
            ):
                published = row.published.get(model.encoder, {}).get(f"{tested_on}/{scenario.split}", ())
                cell = replace(cell, published=published)
            cells.append(self.with_base(cell, replace(base, name=model.name), scenario, key))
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
    def excerpt_cells(self) -> list[Cell]:
        """The config's own models, if it asks for excerpts. Another system's results have none."""
        return [cell for cell in self.scores if self.config.evaluation.query_seconds and cell.encoder != OUTSIDE]

    @property
    def tables(self) -> list[str]:
        """Those that no study makes."""
        names = []
        if self.config.models or self.studies:
            names += ["scores", "coverage", "leaks", "overlap"]
            if self.config.evaluation.audit:
                names.append("audit")
        if len({cell.model for cell in self.scores}) > 1 and "differences" not in self.all_studies:
            names.insert(1, "differences")
        if self.excerpt_cells:
            names.append("excerpts")
        if self.singing.cells:
            names.append("singing")
        return names

    @property
    def all_studies(self) -> dict[str, Study | SungStudy]:
        sung = {name: study for name, (study, _) in self.singing.studies.items()}
        return {name: planned.study for name, planned in self.studies.items()} | sung

    @cached_property
    def _trials(self) -> dict[str, list[Trial]]:
        found = defaultdict(set)
        for name, holdout in self.evaluations:
            run = self.runs[name]
            if run.trains and run.train and run.split:
                found[run.train].add(
                    Trial(run.split, holdout.dataset, holdout.selection, run.training.input == "audio")
                )
        return {dataset: sorted(trials, key=repr) for dataset, trials in found.items()}

    @property
    def must_score(self) -> bool:
        return not os.environ.get(ONLY_MODELS)

    def trials(self, dataset: str | None) -> list[Trial]:
        """Each split on which a run trains with this set, with each test set that such a run is scored on."""
        return self._trials.get(dataset or "", [])

    def leaks_file(self, dataset: str | None) -> Path | None:
        """Of a set that is trained on. Configs that test it alike share the file."""
        if not (trials := self.trials(dataset)):
            return None
        marks = [self.config.marks.get(name or "") for name in (dataset, *(trial.dataset for trial in trials))]
        return places.leaks(dataset, stable_hash(trials, marks)[:6])

    @cached_property
    def leaks_files(self) -> list[Path]:
        return list(filter(None, map(self.leaks_file, self._trials)))

    def left_out(self, dataset: str | None) -> Path | None:
        """The same, unless the set keeps its leaks."""
        return self.leaks_file(dataset) if dataset and self.config.datasets[dataset].leaks == "drop" else None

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
    config = with_marks(load_config(path, overrides), path)
    with mistakes_in(path):
        return Plan(config, path)
