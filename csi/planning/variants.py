"""The models that one entry stands for: each value of its `sweep`, and each row of a study that takes it as a base."""

import itertools
import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from csi.errors import CsiError
from csi.objectives import DEFAULT_OBJECTIVE, is_added
from csi.planning.schema import BLOCKS, ModelChoice, StudyRow

MOST_VARIANTS = 200


def swept(choice: ModelChoice, key: str) -> list[ModelChoice]:
    """One model for each combination of values, named like `mine (margin 0.2)`."""
    if not choice.sweep:
        return [choice]
    for setting, values in choice.sweep.items():
        block, _, name = setting.partition(".")
        if block not in BLOCKS or not name or "." in name:
            mend = f"A key is like training.epochs, and starts with one of: {', '.join(BLOCKS)}."
            raise CsiError(f"{key}.sweep cannot vary {setting}. {mend} For anything else, list several models.")
        if not values or len(set(map(repr, values))) < len(values):
            raise CsiError(f"{key}.sweep.{setting} must list one value or more, each of them once.")
    if (count := math.prod(map(len, choice.sweep.values()))) > MOST_VARIANTS:
        raise CsiError(f"{key}.sweep has {count:,} combinations, and the most is {MOST_VARIANTS}. List fewer values.")
    combinations = itertools.product(*choice.sweep.values())
    return [_with_values(choice, dict(zip(choice.sweep, values, strict=True))) for values in combinations]


def check_names(models: Iterable[tuple[str, str]]) -> None:
    """Of each model's name and key."""
    names = set()
    for name, key in models:
        if name in names:
            raise CsiError(f"{key}: two models are called {name}. Give each a `name` of its own.")
        names.add(name)


def _merged(model: ModelChoice, blocks: dict[str, Any]) -> ModelChoice:
    """With these settings over its own."""
    merged = {block: (getattr(model, block) or {}) | given for block, given in blocks.items() if given is not None}
    return replace(model, **merged)


def _with_values(choice: ModelChoice, values: dict[str, Any]) -> ModelChoice:
    words = []
    for setting, value in values.items():
        block, _, name = setting.partition(".")
        choice = _merged(choice, {block: {name: value}})
        words.append(f"{name} {str(value).lower() if isinstance(value, bool) else value}")
    return replace(choice, name=f"{choice.name} ({', '.join(words)})", sweep={})


def on_base(base: ModelChoice, row: StudyRow, label: str) -> ModelChoice:
    """The base with what a row sets. A row adds DisCover to the base's objective; any other takes its place."""
    model, given = replace(base, name=label), {block: getattr(row, block, None) for block in BLOCKS}
    if row.objective and is_added(row.objective) and base.objective != DEFAULT_OBJECTIVE:
        given[row.objective] = (given[row.objective] or {}) | row.objective_args
        given["objective_args"] = None
    elif row.objective and row.objective != base.objective:
        dropped: dict[str, Any] = dict.fromkeys(base.objectives)
        model = replace(model, objective=row.objective, objective_args={}, **dropped)
    if row.augmentation:
        model = replace(model, augmentation=row.augmentation, augmentation_args={})
    return _merged(model, given)
