"""What a model with `fuse` joins, and the tracks on which its weights are chosen."""

from collections.abc import Mapping
from dataclasses import dataclass

from csi.errors import CsiError
from csi.models.encoders import CONTOUR, FUSED
from csi.planning.documents import suggestion
from csi.planning.names import safe
from csi.planning.runs import check_only
from csi.planning.schema import ModelChoice
from csi.planning.splits import Holdout, Splits, set_and_part
from csi.settings import Split, stable_hash

Listed = tuple[ModelChoice, str]  # a model of the config, and its key


@dataclass(frozen=True)
class Fusion:
    rows: tuple[str, ...]  # the models' names
    runs: tuple[str, ...]  # one of each
    validation: Holdout

    def name(self, model: str) -> str:
        """Such as fused.both.1f3a9c."""
        return f"{FUSED}.{safe(model)}.{stable_hash(self.rows, self.runs, self.validation.name)[:6]}"


def rows_to_fuse(choice: ModelChoice, models: Mapping[str, Listed], key: str) -> list[Listed]:
    if not choice.name or len(choice.fuse) < 2 or len(set(choice.fuse)) < len(choice.fuse):
        raise CsiError(f"{key} needs a `name`, and `fuse` with two or more different models, such as [mine, lyrics].")
    check_only(choice, key, "`fuse`", FUSED, "fuse", "validation")
    for name in choice.fuse:
        if name not in models:
            raise CsiError(f"{key}.fuse names {name}, which is not in `models`. {suggestion(name, models)}")
        if models[name][0].encoder in (FUSED, CONTOUR):
            raise CsiError(f"{key}.fuse: {name} has no scores of its own. List the models that have.")
    return [models[name] for name in choice.fuse]


def validation_of(splits: Splits, choice: ModelChoice, split: Split | None, key: str) -> str:
    """As `test` would name it: a set's val part if it has parts, else all of it."""
    train, mend = splits.config.train, "Give it `validation: SET`, with a data set that is not tested on."
    if not (given := choice.validation or train):
        raise CsiError(f"{key}: {choice.name} needs validation data for its weights, and there is no `train`. {mend}")
    name, part = set_and_part(given, f"{key}.validation")
    splits.check(name, f"{key}.validation")
    if part == "test":
        raise CsiError(f"{key}.validation names {given}, and weights are never chosen on a test part. Use {name}:val.")
    if not part and splits.holdout(name, train, split).selection.part == "all":
        return name
    if splits.folds(name) and part in ("", "val"):
        raise CsiError(f"{key}: {choice.name} needs validation data, and the folds of {name} have no val part. {mend}")
    return f"{name}:{part or 'val'}"


def may_overlap(one: Holdout, other: Holdout) -> bool:
    parts = {one.selection.part, other.selection.part}
    apart = one.selection.split == other.selection.split and len(parts) == 2 and "all" not in parts
    return one.dataset == other.dataset and not apart
