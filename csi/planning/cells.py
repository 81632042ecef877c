"""One model on one test set, for each kind of row: an encoder, outside results, lyrics, or a fusion of others."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from csi.corpus.sources import kind_of
from csi.corpus.splits import is_fold
from csi.errors import CsiError
from csi.models.encoders import FUSED, LYRICS, OUTSIDE, encoder_spec
from csi.objectives import features_needed
from csi.planning.documents import suggestion
from csi.planning.features import transcript_by
from csi.planning.fusions import Fusion, Listed, may_overlap, rows_to_fuse, validation_of
from csi.planning.names import outside_name
from csi.planning.runs import check_only, folder_name, init_file, outside_run, resolve
from csi.planning.schema import Config, ModelChoice
from csi.planning.splits import Holdout, Splits, set_and_part
from csi.settings import Extractor, Recipe, ResultKind, Run, Selection, Split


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


class CellPlanner:
    """It gathers the runs, test sets and features that its cells need."""

    def __init__(self, config: Config, folders: Mapping[str, str] | None) -> None:
        """`folders` says, by a run's name, what its folder is called if that may differ."""
        self.config, self.folders = config, folders or {}
        self.runs: dict[str, Run] = {}
        self.inits: dict[str, Path | None] = {}
        self.outside: dict[tuple[str, str], OutsideResults] = {}  # by the names of the run and the holdout
        self.fusions: dict[str, Fusion] = {}  # by the name of the run
        self._models: dict[str, Listed] = {}  # the config's, by name
        self.holdouts: dict[str, Holdout] = {}
        self.needs: dict[str, dict[str, set[Selection]]] = defaultdict(lambda: defaultdict(set))  # set -> feature ->
        self.extractors: dict[str, Extractor] = {}  # of the features in `needs` that have one
        self.splits = Splits(config)
        self._planned: dict[str, dict[str, Run]] = {}  # studies ask for the same runs again and again
        self.tests = config.test or ((config.train,) if config.train else ())

    def missing_features(self, dataset: str, features: tuple[str, ...]) -> str:
        return " and ".join(each for each in features if each not in kind_of(self.config.datasets[dataset]).features)

    def runs_of(self, choice: ModelChoice, train: str | None, split: Split | None, key: str) -> dict[str, Run]:
        """One for each seed, by name."""
        runs = (resolve(self.config, choice, train, split, seed, key) for seed in self.config.seeds)
        named = {folder_name(run, self.runs): run for run in runs}
        return {self.folders.get(name, name): run for name, run in named.items()}

    def plan_cell(self, choice: ModelChoice, train: str | None, split: Split | None, test: str, key: str) -> Cell:
        asked = repr((replace(choice, name=""), train, split))
        runs = self._planned.get(asked) or self.runs_of(choice, train, split, key)
        first = next(iter(runs.values()))
        holdout = self.splits.holdout(test, train, split)
        cell = Cell(choice.name, choice.encoder, train, split, test, holdout)
        if train and (missing := self.missing_features(train, features_needed(first))):
            held = "chroma" if kind_of(self.config.datasets[train]).chroma else "the CQT"
            return replace(cell, reason=f"it needs {missing}, so it cannot train on {train}, which has only {held}")
        reads_chroma = choice.chroma or encoder_spec(choice.encoder).chroma
        for dataset in filter(None, (first.train if first.trains else None, holdout.dataset)):
            if kind_of(self.config.datasets[dataset]).chroma and not reads_chroma:
                return replace(cell, reason=f"{choice.encoder} reads the CQT, and {dataset} has only chroma")
            if first.recipe.extractor and not kind_of(self.config.datasets[dataset]).has_audio:
                return replace(cell, reason=f"its feature is made from audio, and {dataset} has none")
        self._planned[asked] = runs
        self.extractors |= {each.name: each for each in first.recipe.extractors}
        self.runs |= {name: run for name, run in runs.items() if name not in self.runs}
        self.inits |= dict.fromkeys(runs, init_file(choice))
        if first.train and first.split and first.training.epochs and first.training.input == "audio":
            for feature in ("cqt", first.feature, *features_needed(first)):
                self.needs[first.train][feature].add(Selection(first.split, "train"))
            for feature in () if is_fold(first.split) else ("cqt", first.feature):
                self.needs[first.train][feature].add(Selection(first.split, "val"))
        self.score_on(holdout)
        self.needs[holdout.dataset][first.feature].add(holdout.selection)
        return replace(cell, runs=tuple(runs))

    def score_on(self, holdout: Holdout) -> None:
        self.holdouts[holdout.name] = holdout
        self.needs[holdout.dataset]["cqt"].add(holdout.selection)

    def plan_outside(self, choice: ModelChoice, train: str | None, split: Split | None, test: str, key: str) -> Cell:
        """A file is listed under the test set as `test` names it, or under its data set's name."""
        name, holdout = outside_name(choice.name), self.splits.holdout(test, train, split)
        self.runs[name], self.inits[name] = outside_run(choice, key), None
        fusing = (listed for listed in self._models.values() if choice.name in listed[0].fuse)
        known = {*self.tests, *(set_and_part(each, "test")[0] for each in self.tests)}
        known |= {validation_of(self.splits, fused, split, its_key) for fused, its_key in fusing}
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

    def plan_lyrics(self, choice: ModelChoice, train: str | None, split: Split | None, test: str, key: str) -> Cell:
        check_only(choice, key, LYRICS, LYRICS, "lyrics_model")
        holdout, extractor = self.splits.holdout(test, train, split), transcript_by(choice.lyrics_model, key)
        cell, name = Cell(choice.name, LYRICS, train, split, test, holdout), f"{LYRICS}.{extractor.name}"
        if not kind_of(self.config.datasets[holdout.dataset]).has_audio:
            return replace(cell, reason=f"lyrics are heard in audio, and {holdout.dataset} has none")
        self.runs[name], self.inits[name] = Run(LYRICS, recipe=Recipe(extractors=(extractor,))), None
        self.extractors[extractor.name] = extractor
        self.score_on(holdout)
        self.needs[holdout.dataset][extractor.name].add(holdout.selection)
        return replace(cell, runs=(name,))

    def plan_fused(self, choice: ModelChoice, train: str | None, split: Split | None, test: str, key: str) -> Cell:
        """It has a run for each seed if any of its rows has."""
        rows, named = rows_to_fuse(choice, self._models, key), validation_of(self.splits, choice, split, key)
        holdout, validation = (self.splits.holdout(each, train, split) for each in (test, named))
        cell = Cell(choice.name, FUSED, train, split, test, holdout)
        if may_overlap(holdout, validation):
            return replace(cell, reason=f"its weights are chosen on {named}, so a score there would flatter it")
        for row, its_key in rows:
            if row.results and named not in row.results:  # a test part's file might happen to fit by its size
                raise CsiError(f'{its_key}.results needs a file for "{named}", for the weights of {choice.name}.')
            if reason := self.plan_row(row, train, split, named, its_key).reason:
                raise CsiError(f"{key}: {row.name} cannot be scored on {named}: {reason}. Name another `validation`.")
        cells = [self.plan_row(row, train, split, test, its_key) for row, its_key in rows]
        for lacking in (each for each in cells if each.reason):
            return replace(cell, reason=f"{lacking.model} is not scored there")
        names = []
        for place in range(max(len(each.runs) for each in cells)):
            fusion = Fusion(choice.fuse, tuple(each.runs[place % len(each.runs)] for each in cells), validation)
            names.append(name := fusion.name(choice.name))
            self.runs[name], self.inits[name] = Run(FUSED, seed=self.config.seeds[place]), None
            self.fusions[name] = fusion
        return replace(cell, runs=tuple(names))

    def plan_row(self, choice: ModelChoice, train: str | None, split: Split | None, test: str, key: str) -> Cell:
        kind = OUTSIDE if choice.results else FUSED if choice.fuse else choice.encoder
        planners = {OUTSIDE: self.plan_outside, LYRICS: self.plan_lyrics, FUSED: self.plan_fused}
        return planners.get(kind, self.plan_cell)(choice, train, split, test, key)
