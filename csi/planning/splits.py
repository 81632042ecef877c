"""Which data sets a config names, how each is split, and which of its tracks a model is scored on."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import cast, get_args

from csi.corpus.clips import SungSource
from csi.corpus.labels import column_of
from csi.corpus.sources import columns_of, has_official
from csi.corpus.splits import fold_names, is_fold
from csi.errors import CsiError
from csi.planning.documents import suggestion
from csi.planning.meanings import EXCERPTS, MATCHING
from csi.planning.schema import Config, Dataset
from csi.settings import Part, Selection, Split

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


def set_and_part(test: str, key: str) -> tuple[str, str]:
    """From NAME:PART. The part may be empty."""
    name, _, part = test.partition(":")
    if part not in ("", *get_args(Part)):
        raise CsiError(f"{key} names {test}, and the part must be train, val, test or all.")
    return name, part


def in_use(name: str, key: str, sets: Mapping[str, Dataset | SungSource], section: str) -> str:
    """The name that `key` gives, if it is of one of the sets under `section`, and that set's files are there."""
    if name not in sets:
        mend = suggestion(name, sets) if sets else f"Add it under {section}."
        raise CsiError(f"{key} names {name}, which is not a data set. {mend}")
    for option in ("path", "audio", "groups"):
        if (path := getattr(sets[name], option, None)) and not path.exists():
            raise CsiError(f"{section}.{name}.{option}: {path.absolute()} does not exist.")
    return name


def check_column(label: str, key: str, sets: Iterable[Dataset], also: Iterable[str] = ()) -> None:
    """That one of the sets has it. `also` are the other words that the key takes."""
    known = dict.fromkeys(column for dataset in sets for column in columns_of(dataset.source))
    if (column := column_of(label)) not in known:
        mend = suggestion(column, [*also, *known])
        raise CsiError(f"{key} names {column}, but no track has such a column. {mend}")


class Splits:
    """Of the sets of covers. A set must be `check`ed before anything else is asked of it."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self._official: dict[str, bool] = {}

    def check(self, name: str, key: str, within: tuple[str, ...] = ()) -> None:
        dataset = self.config.datasets[in_use(name, key, self.config.datasets, "datasets")]
        if name in within:
            raise CsiError(f"{key} leads back to {name}. Sets cannot exclude each other.")
        if name not in self._official:
            self._official[name] = has_official(dataset.source)
        if dataset.split == "official" and not self._official[name]:
            raise CsiError(
                f"datasets.{name}.split is official, but the set has no split of its own. Use unseen or seen."
            )
        for option, columns in dataset.design_columns.items():
            for column in columns:
                if column != column_of(column):
                    raise CsiError(
                        f"datasets.{name}.{option} takes a column's name alone, so write {column_of(column)}."
                    )
                check_column(column, f"datasets.{name}.{option}", [dataset])
        for other in dataset.exclude:
            self.check(other, f"datasets.{name}.exclude", (*within, name))

    def usual(self, name: str) -> Split:
        return self.config.datasets[name].split or ("official" if self._official[name] else "unseen")

    def folds(self, name: str) -> tuple[Split, ...]:
        return fold_names(self.config.datasets[name].folds or 0)

    def trained_under(self, name: str) -> tuple[Split, ...]:
        return self.folds(name) or (self.usual(name),)

    def share_folds(self, name: str, other: str) -> bool:
        """Whether both have folds, and each fold the same works in both."""
        sets = [self.config.datasets[each] for each in (name, other)]
        one, two = ((replace(each.source, disjoint=(), confound=None, spread=None), each.exclude) for each in sets)
        return bool(sets[0].folds) and one == two

    def check_same_folds(self, name: str, other: str) -> None:
        """Before a model of one set's fold is tested on that fold of the other."""
        if (self.folds(name) or self.folds(other)) and not self.share_folds(name, other):
            mend = "They may differ only in `disjoint`, `confound` and `spread`."
            raise CsiError(f"{name} and {other} have different folds, so test works would be trained on. {mend}")

    def given(self, name: str) -> Split | None:
        """The split of the config or of the set's own list. SHS100K's is one of the paper's two, so it is not meant."""
        dataset = self.config.datasets[name]
        return self.usual(name) if dataset.split or (self._official[name] and dataset.kind != "shs100k") else None

    def has(self, name: str, split: Split) -> bool:
        return split in self.folds(name) if is_fold(split) else split != "official" or self._official[name]

    def holdout(self, test: str, train: str | None, split: Split | None) -> Holdout:
        """A set's test part if it has one, else all of it. The set that is trained on has one under the run's split."""
        name, part = set_and_part(test, "test")
        self.check(name, "test")
        trained_on = name in (train, self.config.train)  # a scenario's own set may hold the works of the config's
        trained_on = trained_on or bool(train and self.share_folds(name, train))
        has_parts = trained_on or self._official[name] or self.config.datasets[name].split
        mark = "-".join(filter(None, map(self.config.marks.get, (name, MATCHING, EXCERPTS))))
        if part == "all" or not (part or has_parts):
            return Holdout(name, WHOLE, mark)
        if trained_on and train and name != train:
            self.check_same_folds(name, train)
        follows_the_run = name == train or (trained_on and (is_fold(split) or not self.given(name)))
        chosen = split if split and follows_the_run and self.has(name, split) else self.usual(name)
        if is_fold(chosen) and part == "val":
            raise CsiError(f"test names {test}, but folds have no val part. Choose settings without `folds`.")
        return Holdout(name, Selection(chosen, cast(Part, part or "test")), mark)
