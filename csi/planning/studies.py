"""A study's file, to the rows and the scenarios of its table in one config."""

import itertools
import typing
from dataclasses import replace
from pathlib import Path

from csi.errors import CsiError
from csi.models.encoders import WITHOUT_MODEL, encoder_spec
from csi.objectives import is_added
from csi.planning.config import listed, mistakes_in, users_values, workflow_root
from csi.planning.documents import checked, read_yaml, suggestion
from csi.planning.runs import added_to
from csi.planning.schema import Config, ModelChoice, Scenario, Study, StudyChoice, StudyRow, SungStudy
from csi.planning.splits import Holdout, Splits
from csi.planning.variants import swept
from csi.settings import NamedSplit, Split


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
        study = checked(Study, listed(document, "base", "probes"))
    if choice.probes and study.kind != "probes":
        raise CsiError(f"{key}.probes is for a study of that kind, and {choice.name} is one of {study.kind}.")
    return path.stem, replace(study, probes=choice.probes or study.probes)


def _named_models(config: Config, name: str, key: str) -> list[ModelChoice]:
    """A model of the config, or all the values of its sweep, or one of them."""
    models = [(model.name, each) for model in config.models for each in swept(model, key)]
    found = [each for entry, each in models if name in (entry, each.name)]
    if not found:
        mend = suggestion(name, [model.name for model in config.models]) if config.models else "List it there."
        raise CsiError(f"{key}.base names {name}, which is not in `models`. {mend}")
    if found[0].results:
        raise CsiError(f"{key}.base: {name} is another system's results, so nothing can be trained on top of it.")
    if found[0].encoder in WITHOUT_MODEL:
        raise CsiError(f"{key}.base: {name} has no encoder, so nothing can be trained on top of it.")
    return found


def study_rows(config: Config, study: Study, choice: StudyChoice, key: str) -> list[tuple[ModelChoice, StudyRow]]:
    """Each row with its base, grouped by base. The config's choice replaces all of the study's own bases that train.

    A base that is a plain encoder has no name.
    """
    chosen = bool(choice.encoders or choice.base)
    source = choice if chosen else study
    bases = [ModelChoice(encoder) for encoder in source.encoders]
    bases += [model for name in source.base for model in _named_models(config, name, key)]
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


def trained_in(config: Config, scenario: Scenario) -> str | None:
    return (scenario.train or config.train) if scenario.data == "main" else config.collection


def _splits_for(splits: Splits, scenario: Scenario, choice: StudyChoice, key: str) -> tuple[Split, ...]:
    """Those that the user named for it, else the one that they gave its set, else the study's own.

    A built-in study's `official` is left out for a set that has no such split.
    """
    own: tuple[Split, ...] = (scenario.split or "unseen",)
    named = choice.split or (own if scenario.split and choice.is_file else ())
    if not (train := trained_in(splits.config, scenario)):
        return named or own
    given = splits.folds(train) or tuple(filter(None, [splits.given(train)]))
    possible = tuple(split for split in named or given or own if splits.has(train, split))
    if possible or not named:
        return possible
    if scenario.data == "main":
        raise CsiError(f"{key} asks for the split official, but {train} has no split of its own.")
    return splits.trained_under(train)


def study_scenarios(splits: Splits, study: Study, choice: StudyChoice, key: str) -> list[Scenario]:
    """Each with one split. Those that turn out equal become one."""
    found = []
    for scenario in study.scenarios:
        for option in ("train", "against"):
            if name := getattr(scenario, option):
                splits.check(name, f"{key}: a scenario's {option}")
        chosen = typing.cast(tuple[NamedSplit, ...], _splits_for(splits, scenario, choice, key))  # or folds
        found += [replace(scenario, split=split) for split in chosen]
    return list(dict.fromkeys(found))


def is_as_published(config: Config, base: ModelChoice, train: str, holdout: Holdout) -> bool:
    """Whether the paper's figures are of this encoder alone, with the same data."""
    trained, tested = config.datasets[train], config.datasets[holdout.dataset]
    is_plain = replace(base, name="") == ModelChoice(base.encoder)
    is_usual_part = holdout.selection.part == ("test" if holdout.dataset == train else "all")
    is_trained_alike = trained.kind == "shs100k" or not encoder_spec(base.encoder).trainable
    return is_plain and is_usual_part and is_trained_alike and not (trained.works or tested.works)
