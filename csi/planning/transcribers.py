"""The plan's transcribers: each model under `singing`, and each row of a singing study, to its runs and cells."""

import re
from dataclasses import dataclass, field, fields, replace
from itertools import product
from pathlib import Path

from csi.corpus.sources import kind_of
from csi.errors import CsiError
from csi.features.checkpoints import AS_TRANSCRIBER, HUB_NAME
from csi.models.shipped import RELEASES
from csi.planning.documents import checked, suggestion
from csi.planning.names import transcriber_name
from csi.planning.runs import placement
from csi.planning.schema import Config, SungRow, SungStudy, TranscriberChoice
from csi.planning.splits import in_use, set_and_part
from csi.planning.variants import check_names
from csi.singing.settings import (
    ADVERSARIAL,
    COMPACT,
    SHIPPED,
    TRANSCRIBERS,
    SungRun,
    SungTraining,
    is_fetched,
    transcriber_spec,
)

METHODS = {"erm": "ERM", "al": "AL", "ncal1": "NCAL 1", "ncal2": "NCAL 2", "dind": "DInD"}

Seeds = tuple[str, ...]  # the runs of one setting


@dataclass(frozen=True)
class SungCell:
    """One model on one test set, or the reason why there is none."""

    model: str
    train: tuple[str, ...]
    test: str
    part: str = ""  # `own` is the set's test part if it has one, else all of it
    settings: tuple[Seeds, ...] = ()  # several for a sweep
    base: Seeds = ()  # plain ERM, to compare with
    tolerance: float = 0
    published: dict[str, tuple[float, ...]] = field(default_factory=dict)
    lacking: tuple[str, ...] = ()  # kinds of data set that it needs

    @property
    def reason(self) -> str:
        return f"singing.datasets has no set of kind {' or '.join(self.lacking)}" if self.lacking else ""


def why_empty(cells: list[SungCell]) -> list[str]:
    """One reason for all the cells that have one."""
    lacking = tuple(sorted({kind for cell in cells for kind in cell.lacking}))
    return [SungCell("", (), "", lacking=lacking).reason] if lacking else []


def model_name(choice: TranscriberChoice) -> str:
    title = transcriber_spec(choice.encoder).title
    if choice.name or choice.encoder in SHIPPED:
        return choice.name or title
    shift = f", pitch shift {choice.pitch_shift}" if choice.pitch_shift else ""
    return f"{title} {METHODS[choice.method]}{shift}" + (", rebalanced" if choice.rebalance else "")


class SingingPlan:
    def __init__(self, config: Config) -> None:
        self.config, self.singing = config, config.singing
        self.runs: dict[str, SungRun] = {}
        self.models: dict[Seeds, str] = {}  # each setting, with the name that it was first given
        self.evaluations: dict[tuple[str, str, str], None] = {}  # run, data set and part
        self.studies: dict[str, tuple[SungStudy, list[SungCell]]] = {}
        self.train = tuple(sorted({self.known(name, "singing.train") for name in self.singing.train}))
        self.choices = {f"singing.models[{number}]": choice for number, choice in enumerate(self.singing.models)}
        check_names((model_name(choice), key) for key, choice in self.choices.items())
        self.scores = [cell for key, each in self.choices.items() for cell in self.own_cells(each, key, compared=False)]

    def known(self, name: str, key: str) -> str:
        return in_use(name, key, self.singing.datasets, "singing.datasets")

    def label(self, name: str) -> str:
        """Why a set's scores say little of real voices, if they do."""
        source = self.singing.datasets[name]
        return "synthetic" if kind_of(source).rendered else "simulated" if source.simulate else ""

    def labelled(self, *names: str) -> str:
        return " and ".join(f"{name} ({self.label(name)})" if self.label(name) else name for name in names)

    def titled(self, model: str, seeds: Seeds) -> str:
        run = self.runs[seeds[0]]
        return model + (f" (lambda {run.lambda_:g}, eta3 {run.eta3:g})" if run.eta3 else "")

    def resolve(self, choice: TranscriberChoice, train: tuple[str, ...], key: str) -> list[list[SungRun]]:
        """Each setting's runs. Later levels win: the encoder's defaults, `singing.training`, the model's."""
        encoder, kind = choice.encoder, transcriber_spec(choice.encoder)
        if encoder not in TRANSCRIBERS and Path(encoder).is_file():
            raise CsiError(f"{key}.encoder: {encoder} is a file. {AS_TRANSCRIBER.mend}")
        if is_fetched(encoder) and not re.fullmatch(HUB_NAME, encoder):
            raise CsiError(
                f"{key}.encoder: {encoder} is no folder, nor owner/model. {suggestion(encoder, TRANSCRIBERS)}"
            )
        if (choice.lambda_ or choice.eta3) and choice.method not in ADVERSARIAL:
            raise CsiError(f"{key}: lambda and eta3 have no effect unless method is one of {', '.join(ADVERSARIAL)}.")
        defaults = kind.training | placement(self.config)
        if encoder in SHIPPED:
            if choice.method != "erm" or choice.pitch_shift or choice.rebalance or choice.training:
                untrained = RELEASES[SHIPPED[encoder]].encoder
                raise CsiError(
                    f"{key}: {encoder} is already trained. To train such a model, name the encoder {untrained}."
                )
            return [[SungRun(encoder, training=checked(SungTraining, defaults), synthetic=True)]]
        training = checked(SungTraining, defaults | self.singing.training | choice.training, f"{key}.training")
        training = replace(
            training,
            width=training.width if encoder in COMPACT else 1.0,
            layers=None if encoder in TRANSCRIBERS else training.layers,
        )
        if training.all_epochs and not train:
            raise CsiError(f"singing.train is missing, and {key} has to be trained. Name a data set.")
        train = train if training.all_epochs else ()
        compare, synthetic = () if choice.method == "erm" else self.singing.compare, any(map(self.label, train))
        run = SungRun(encoder, choice.method, train, 0, training, None, None, choice.pitch_shift, compare, synthetic)
        run = replace(run, rebalance=choice.rebalance)
        sweep = product(choice.lambda_ or [1.0], choice.eta3 or [kind.eta3])
        settings = [replace(run, lambda_=a, eta3=b) for a, b in sweep] if choice.method in ADVERSARIAL else [run]
        return [[replace(each, seed=seed) for seed in self.config.seeds] for each in settings]

    def add(self, choice: TranscriberChoice, train: tuple[str, ...], key: str) -> tuple[Seeds, ...]:
        settings = {}
        for runs in self.resolve(choice, train, key):
            self.runs |= (named := {transcriber_name(run): run for run in runs})
            settings[tuple(named)] = self.models.setdefault(tuple(named), model_name(choice))
        return tuple(settings)

    def plan_cell(
        self, choice: TranscriberChoice, train: tuple[str, ...], test: str, key: str, compared: bool
    ) -> SungCell:
        name, part = set_and_part(test, "singing.test")
        part = part or ("test" if name in train else "own")
        settings = self.add(choice, train, key)
        plain = TranscriberChoice(encoder=choice.encoder, training=choice.training)
        base = self.add(plain, train, key)[0] if compared or len(settings) > 1 else ()
        parts = [(self.known(name, "singing.test"), part)] + [(each, "val") for each in train if len(settings) > 1]
        self.evaluations |= {(run, *each): None for seeds in (*settings, base) for run in seeds for each in parts}
        base = () if base in settings else base
        return SungCell(model_name(choice), train, name, part, settings, base, choice.tolerance)

    def own_cells(self, choice: TranscriberChoice, key: str, compared: bool) -> list[SungCell]:
        if not (tests := self.singing.test or self.train):
            raise CsiError("singing.test is missing. List the data sets to score.")
        return [self.plan_cell(choice, self.train, test, key, compared) for test in dict.fromkeys(tests)]

    def poster_cells(self, row: SungRow, encoder: str, key: str) -> list[SungCell]:
        sets = {each.kind: name for name, each in reversed(self.singing.datasets.items()) if not each.simulate}
        choice = TranscriberChoice(**{each.name: getattr(row, each.name) for each in fields(TranscriberChoice)})
        choice = replace(choice, encoder=encoder, name=row.name.replace("{encoder}", transcriber_spec(encoder).title))
        cells = []
        for test, published in row.test.items():
            if lacking := tuple(kind for kind in dict.fromkeys((*row.train, test)) if kind not in sets):
                cells.append(SungCell(choice.name, row.train, test, lacking=lacking))
                continue
            train = tuple(sorted(self.known(sets[kind], key) for kind in row.train))
            cell = self.plan_cell(choice, train, sets[test], key, compared=True)
            cells.append(replace(cell, published=published if encoder == row.encoder else {}))
        return cells

    def plan_study(self, name: str, study: SungStudy, encoders: tuple[str, ...], key: str) -> None:
        cells = []
        for own_key, choice in self.choices.items():
            if study.kind != "gaps" or choice.method == "erm":
                cells += self.own_cells(choice, own_key, compared=study.kind != "gaps")
        for row in study.rows:
            for encoder in encoders or [row.encoder]:
                cells += [cell for cell in self.poster_cells(row, encoder, key) if cell not in cells]
        self.studies[name] = study, cells

    @property
    def cells(self) -> list[SungCell]:
        return self.scores + [cell for _, cells in self.studies.values() for cell in cells]

    def rate(self, run: str) -> int:
        return transcriber_spec(self.runs[run].encoder).rate

    @property
    def prepared(self) -> list[tuple[str, int]]:
        """Each data set in use, with each sample rate at which it is stored."""
        trained = ((name, self.rate(run)) for run, settings in self.runs.items() for name in settings.train)
        return list(dict.fromkeys([*trained, *((name, self.rate(run)) for run, name, _ in self.evaluations)]))
