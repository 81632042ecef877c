"""From a config to all that it needs: runs, test sets, features, and the cells of each table."""

import sys
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from csi.corpus.leaks import Trial
from csi.corpus.sources import kind_of
from csi.errors import CsiError
from csi.features.degradations import degradations
from csi.models.encoders import CHROMA_READERS, CONTOUR, MODEL_FILE, WITHOUT_MODEL, encoder_spec
from csi.models.published import leak_warning
from csi.objectives import changed_settings, features_needed
from csi.planning import places
from csi.planning.cells import Cell, CellPlanner
from csi.planning.config import load_config, mistakes_in, workflow_root
from csi.planning.contours import contour_runs
from csi.planning.features import needed_feature
from csi.planning.latest import own_folder
from csi.planning.meanings import with_marks
from csi.planning.runs import resolve
from csi.planning.schema import Config, ModelChoice, Scenario, Study, StudyChoice, StudyRow, SungStudy
from csi.planning.splits import WHOLE, Holdout, check_column
from csi.planning.studies import is_as_published, read_study, study_rows, study_scenarios, trained_in
from csi.planning.transcribers import SingingPlan
from csi.planning.variants import check_names, on_base, swept
from csi.settings import AUDIO_FACTORS, Recipe, Run, Selection, Split, stable_hash
from csi.storage.migrations.projects import adopt_runs, migrate_project

OWN_TABLES = ("scores", "coverage", "leaks", "overlap", "audit", "singing")  # no study may take their names


@dataclass
class PlannedStudy:
    study: Study
    cells: list[Cell] = field(default_factory=list)


class Plan(CellPlanner):
    def __init__(
        self, config: Config, file: Path = Path("config.yaml"), folders: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(config, folders)
        self.file, self.must_score = file, True
        self.contours: dict[str, Run] = {}  # the runs of the contour encoder, which have no cells
        self.omitted: list[str] = []  # why a model has no row for a test set
        for key in ("train", "collection"):
            if name := getattr(config, key):
                self.splits.check(name, key)
        self.singing = SingingPlan(config)
        self.extracted = [name for name, dataset in config.datasets.items() if dataset.extract]
        if not (config.models or config.studies or config.singing.models or self.extracted):
            raise CsiError("models is empty. List a model, such as 2dfm, or a study.")
        self.scores = self.plan_models()
        self.degradations = degradations(config.evaluation.degrade)
        if self.degradations and not self.degraded_cells:
            mend = "List a model in `models` that has an encoder, and a set in `test` that has audio."
            raise CsiError(f"evaluation.degrade has no queries to degrade. {mend}")
        self.studies: dict[str, PlannedStudy] = {}
        for number, choice in enumerate(config.studies):
            self.plan_study(choice, f"studies[{number}]")
        if (config.models or self.studies) and not self.tests:
            raise CsiError("test is missing. List the data sets to score, such as [covers80].")
        for name in self.extracted:
            self.plan_extraction(name, f"datasets.{name}.extract")
        self.needs = dict(self.needs)

    @property
    def recipe(self) -> Recipe:
        """Of every feature that is needed."""
        return replace(self.config.features.recipe, extractors=tuple(self.extractors.values()))

    def learnt_tests(self, cells: Collection[Cell]) -> list[str]:
        """A warning for each published checkpoint that was trained on works which these cells test it on."""
        found = (
            leak_warning(self.runs[cell.runs[0]], self.config.datasets[held.dataset].kind, held.selection)
            for cell in cells
            if cell.runs and (held := cell.holdout)
        )
        return list(dict.fromkeys(filter(None, found)))

    def plan_extraction(self, name: str, key: str) -> None:
        self.splits.check(name, key)
        for asked in ("cqt", *self.config.datasets[name].extract):
            feature, extractor = needed_feature(self.config, asked, key)
            if feature != "cqt" and not kind_of(self.config.datasets[name]).has_audio:
                raise CsiError(f"{key}: {asked} is made from audio, and {name} has none.")
            self.extractors |= {feature: extractor} if extractor else {}
            self.needs[name][feature].add(WHOLE)

    def with_base(self, cell: Cell, plain: ModelChoice, scenario: Scenario, key: str) -> Cell:
        """Where a scenario has its own training set, the base itself is compared with the base on another."""
        if not cell.runs:
            return cell
        base = self.plan_cell(plain, cell.train, cell.split, cell.test, key)
        if base.runs == cell.runs and scenario.train and (other := scenario.against or self.config.train):
            self.splits.check_same_folds(scenario.train, other)
            tested = self.splits.holdout(f"{self.config.train or other}:test", cell.train, cell.split)
            base = self.plan_cell(plain, other, tested.selection.split, cell.test, key)
        return replace(cell, base=base.runs) if base.runs != cell.runs else cell

    def plan_models(self) -> list[Cell]:
        entries = {f"models[{number}]": entry for number, entry in enumerate(self.config.models)}
        check_names((entry.name, key) for key, entry in entries.items())
        models = [(choice, key) for key, entry in entries.items() for choice in swept(entry, key)]
        check_names((choice.name, key) for choice, key in models)
        self._models = {choice.name: (choice, key) for choice, key in models}
        return [cell for choice, key in models for cell in self.plan_model(choice, key)]

    def plan_model(self, choice: ModelChoice, key: str) -> list[Cell]:
        """It may lack some test sets, but not all."""
        if choice.encoder == CONTOUR:
            self.contours |= contour_runs(self.config, choice, key)
            return []
        train = self.config.train
        splits = self.splits.trained_under(train) if train else (None,)
        tests = dict.fromkeys(self.tests)
        cells = [self.plan_row(choice, train, split, test, key) for test in tests for split in splits]
        if cells and all(cell.reason for cell in cells):
            raise CsiError(f"{key}, {choice.name}: {cells[0].reason}. {self.mend(choice, splits[0], key)}")
        reasons = (f"{choice.name} is not scored on {cell.test}: {cell.reason}." for cell in cells if cell.reason)
        self.omitted += dict.fromkeys(reasons)
        return [cell for cell in cells if not cell.reason]

    def mend(self, choice: ModelChoice, split: Split | None, key: str) -> str:
        """For a model that the data cannot serve."""
        if choice.encoder in WITHOUT_MODEL:
            return "Test it on another set."
        train = self.config.train
        run = resolve(self.config, choice, train, split, 0, key)
        if train and self.missing_features(train, features_needed(run)):
            return f"Set its {run.objective}.factors to []."
        if run.recipe.extractor:
            return "Use a set that has audio."
        able = ", ".join(CHROMA_READERS)
        return f"These can use chroma: {able}, and an encoder of your own whose model has `chroma: true`."

    def plan_study(self, choice: StudyChoice, key: str) -> None:
        name, study = read_study(choice, key)
        taken = [*self.studies, *self.singing.studies, *OWN_TABLES, *(["excerpts"] if self.excerpt_cells else [])]
        taken += ["robustness"] if self.degradations else []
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
                    self.needs[self.splits.holdout(test, None, None).dataset]["cqt"].add(WHOLE)
        scenarios = study_scenarios(self.splits, study, choice, key)
        for base, row in study_rows(self.config, study, choice, key):
            for scenario in scenarios:
                cells = self.plan_scenario(study, base, row, scenario, key)
                planned.cells += [replace(cell, base_name=base.name) for cell in cells]
        tested = {cell.holdout.dataset for cell in planned.cells if cell.holdout}
        for label in (each for each in study.probes if tested and each not in AUDIO_FACTORS):
            check_column(label, f"{key}.probes", map(self.config.datasets.__getitem__, sorted(tested)), AUDIO_FACTORS)

    def plan_scenario(self, study: Study, base: ModelChoice, row: StudyRow, scenario: Scenario, key: str) -> list[Cell]:
        model = on_base(base, row, row.label.replace("{encoder}", base.name or encoder_spec(base.encoder).title))
        main, train = scenario.data == "main", trained_in(self.config, scenario)
        if not train:
            reason = f"the config names no `{'train' if main else 'collection'}`"
            return [
                Cell(model.name, model.encoder, None, scenario.split, "test" if main else "collection", reason=reason)
            ]
        tests = list(dict.fromkeys(self.tests)) if main else [train]
        cells, probed = [], tuple(each for each in AUDIO_FACTORS if study.kind == "probes" and each in study.probes)
        for test in tests[:1] if study.kind == "projection" else tests:
            holdout = self.splits.holdout(test, train, scenario.split)
            if missing := self.missing_features(holdout.dataset, probed):
                reason = f"{holdout.dataset} has no {missing} to probe for"
                cells.append(Cell(model.name, model.encoder, train, scenario.split, test, reason=reason))
                continue
            cell = self.plan_cell(model, train, scenario.split, test, key)
            for feature in probed:
                self.needs[holdout.dataset][feature].add(holdout.selection)
            if main and is_as_published(self.config, base, train, holdout):
                setting = f"{self.config.datasets[holdout.dataset].kind}/{scenario.split}"
                cell = replace(cell, published=row.published.get(model.encoder, {}).get(setting, ()))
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
        """The config's own models, if it asks for excerpts. Only a model's file can embed one."""
        cells = self.scores if self.config.evaluation.query_seconds else []
        return [cell for cell in cells if cell.encoder not in WITHOUT_MODEL]

    @property
    def degraded_cells(self) -> list[Cell]:
        """The same, on the test sets that have audio."""
        cells = (cell for cell in self.scores if self.degradations and cell.encoder not in WITHOUT_MODEL)
        return [
            cell for cell in cells if cell.holdout and kind_of(self.config.datasets[cell.holdout.dataset]).has_audio
        ]

    def degraded_needs(self, dataset: str) -> dict[str, list[Selection]]:
        """The parts of a set whose queries are degraded, by the feature that is read of them."""
        needs = defaultdict(set)
        for cell in self.degraded_cells:
            if cell.holdout and cell.holdout.dataset == dataset:
                for feature in "cqt", self.runs[cell.runs[0]].feature:
                    needs[feature].add(cell.holdout.selection)
        return {feature: sorted(selections, key=repr) for feature, selections in needs.items()}

    def altered_files(self, cell: Cell, run: str, table: str) -> list[Path]:
        """What the table `excerpts` or `robustness` reads of one of a cell's runs, beside its plain scores."""
        assert cell.holdout
        if table == "robustness" and cell in self.degraded_cells:
            return [places.degraded(run, cell.holdout.name, name) for name in self.degradations]
        return [places.excerpts(run, cell.holdout.name)] if table == "excerpts" and cell in self.excerpt_cells else []

    @property
    def tables(self) -> list[str]:
        """Those that no study makes."""
        names = []
        if self.scores or self.studies:
            names += ["scores", "coverage", "leaks", "overlap"]
            if self.config.evaluation.audit:
                names.append("audit")
        if len({cell.model for cell in self.scores}) > 1 and "differences" not in self.all_studies:
            names.insert(1, "differences")
        if self.excerpt_cells:
            names.append("excerpts")
        if self.degraded_cells:
            names.append("robustness")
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

    @cached_property
    def folder(self) -> Path:
        """Of the config's own tables, figures and page."""
        return own_folder(self.file)

    def aim_at(self, targets: Collection[str | Path]) -> None:
        """A model that is asked for by its file is trained even if no test set can score it."""
        self.must_score = not (targets and all(Path(each).name == MODEL_FILE for each in targets))

    def trials(self, dataset: str | None) -> list[Trial]:
        """Each split on which a run trains with this set, with each test set that such a run is scored on."""
        return self._trials.get(dataset or "", [])

    @cached_property
    def _leaks_files(self) -> dict[str | None, Path]:
        files: dict[str | None, Path] = {}
        for dataset, trials in self._trials.items():
            marks = [self.config.marks.get(name) for name in (dataset, *(trial.dataset for trial in trials))]
            files[dataset] = places.leaks(dataset, stable_hash(trials, marks)[:6])
        return files

    def leaks_file(self, dataset: str | None) -> Path | None:
        """Of a set that is trained on. Configs that test it alike share the file."""
        return self._leaks_files.get(dataset)

    @property
    def leaks_files(self) -> list[Path]:
        return list(self._leaks_files.values())

    def left_out(self, dataset: str | None) -> Path | None:
        """The same, unless the set keeps its leaks."""
        return self.leaks_file(dataset) if dataset and self.config.datasets[dataset].leaks == "drop" else None

    def wanted(self, dataset: str, feature: str = "cqt") -> list[Selection]:
        return sorted(self.needs.get(dataset, {}).get(feature, ()), key=repr)


def load_plan(given: Path | None, overrides: dict[str, Any] | None = None) -> Plan:
    """Check a config file as a whole: the given one, else the working directory's, else the one beside the Snakefile.

    Its folder joins the import path, for a user's own encoder. A working directory of an older format is migrated.
    """
    path = given or (Path("config.yaml") if Path("config.yaml").exists() else workflow_root() / "config.yaml")
    if str(path.absolute().parent) not in sys.path:
        sys.path.append(str(path.absolute().parent))
    migrate_project()
    config = with_marks(load_config(path, overrides), path)
    with mistakes_in(path):
        plan = Plan(config, path)
    folders = adopt_runs({name: changed_settings(run) for name, run in plan.runs.items()})
    return Plan(config, path, folders) if folders else plan  # a plan reads the runs' folders
