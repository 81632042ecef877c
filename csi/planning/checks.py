"""What the sets and models of covers and of singing have to meet alike. `key` is where one stands in the config."""

import re
from collections.abc import Collection, Iterable
from typing import Any, get_args

from csi.errors import CsiError
from csi.planning.documents import suggestion
from csi.settings import Part


def check_kind(name: str, kind: str, kinds: Collection[str], key: str) -> None:
    if not re.fullmatch(r"\w[\w-]{0,39}", name):
        raise CsiError(f"{key}: a data set's name is up to 40 letters, digits, _ and -, since it names folders.")
    if kind not in kinds:
        raise CsiError(f"{key}.kind cannot be {kind}. {suggestion(kind, kinds)}")


def check_options(source: Any, meaningless: Iterable[str], needed: Iterable[str], key: str) -> None:
    for option in meaningless:
        if getattr(source, option) not in (None, ""):
            raise CsiError(f"{key}.{option} means nothing to a set of kind {source.kind}. Remove it.")
    for option in needed:
        if getattr(source, option) is None:
            raise CsiError(f"{key}.{option} is missing. A set of kind {source.kind} needs it.")


def check_paths(source: Any, options: Iterable[str], key: str) -> None:
    for option in options:
        if (path := getattr(source, option)) and not path.exists():
            raise CsiError(f"{key}.{option}: {path.absolute()} does not exist.")


def check_model_names(names: list[str], key: str) -> None:
    for number, name in enumerate(names):
        if name in names[:number]:
            raise CsiError(f"{key}[{number}]: two models are called {name}. Give each a `name` of its own.")


def set_and_part(test: str, key: str) -> tuple[str, str]:
    """From NAME:PART. The part may be empty."""
    name, _, part = test.partition(":")
    if part not in ("", *get_args(Part)):
        raise CsiError(f"{key} names {test}, and the part must be train, val, test or all.")
    return name, part
