"""YAML that a user typed, to checked dataclasses. Every mistake is one line that names its key."""

import dataclasses
import difflib
import typing
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import pydantic
import yaml

from csi.errors import CsiError

Checked = TypeVar("Checked")


class RepeatedKey(yaml.MarkedYAMLError):
    pass


class Loader(yaml.SafeLoader):
    """Refuses a key given twice, where YAML would silently keep the last."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise RepeatedKey(problem=f"{key.value} is given twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        document = yaml.load(path.read_bytes(), Loader)
    except OSError as error:
        raise CsiError(f"{path} cannot be read: {error.strerror}.") from error
    except yaml.MarkedYAMLError as error:  # its own text quotes the line, which may hold a password
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        mend = "Keep one" if isinstance(error, RepeatedKey) else "Indent with spaces, and quote text that has a colon"
        lines = path.read_bytes().splitlines()
        if pasted := next((number for number, text in enumerate(lines, 1) if "\xa0".encode() in text), None):
            mend = f"Line {pasted} has a no-break space, as text from a web page may. Type a plain one"
        raise CsiError(f"{path}{line}: {error.problem}. {mend}.") from None
    except yaml.YAMLError as error:
        raise CsiError(f"{path} is not plain text in UTF-8. Save it as such.") from error
    if not isinstance(document, dict):
        raise CsiError(f"{path} must hold keys and their values, such as `train: demo`.")
    return document


def suggestion(word: str, choices: typing.Iterable[str]) -> str:
    known = list(choices)
    close = difflib.get_close_matches(word.lower(), known, 1)
    return f"Did you mean {close[0]}?" if close else f"Choose from: {', '.join(known)}."


def _keys_at(kind: Any, place: tuple[int | str, ...]) -> list[str]:
    """The keys that are allowed at one place in a document of this type."""
    if dataclasses.is_dataclass(kind):
        hints = {each.name.rstrip("_"): each.type for each in dataclasses.fields(kind)}
        return _keys_at(hints[str(place[0])], place[1:]) if place else list(hints)
    inner = [each for each in typing.get_args(kind) if each not in (..., str, type(None))]
    return _keys_at(inner[0], place[1:] if typing.get_origin(kind) in (dict, tuple) else place)


@cache
def _adapter(kind: type) -> pydantic.TypeAdapter:
    return pydantic.TypeAdapter(kind)


def checked(kind: type[Checked], value: Any, key: str = "") -> Checked:
    """`value` as a `kind`. `key` is where it stands in its file."""
    for each in dataclasses.fields(kind) if isinstance(value, dict) else ():  # type: ignore[arg-type]
        if each.type in (int, float) and isinstance(value.get(each.name), bool):  # pydantic would read 0 or 1
            raise CsiError(f"{key}.{each.name} must be a number, not {str(value[each.name]).lower()}.")
    try:
        return _adapter(kind).validate_python(value)  # type: ignore[arg-type]
    except pydantic.ValidationError as failure:
        error = failure.errors()[0]
    place = (key + "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in error["loc"])).lstrip(".")
    if error["type"] == "unexpected_keyword_argument":
        known = _keys_at(kind, error["loc"][:-1])
        raise CsiError(f"{place} is not a setting. {suggestion(str(error['loc'][-1]), known)}")
    if error["type"] == "value_error":  # a section's own check, which starts with the key
        raise CsiError(f"{place}.{error['ctx']['error']}.".lstrip("."))
    if error["type"] == "missing":
        raise CsiError(f"{place} is missing.")
    wanted = {"tuple_type": "a list, such as [a, b]", "dataclass_type": "keys and values, such as {key: value}"}
    expected = wanted.get(error["type"]) or error["msg"].removeprefix("Input should be ").split(", unable")[0]
    found = "" if "options" in error["loc"] else f", not {error['input']!r}"  # yt-dlp's options may hold passwords
    raise CsiError(f"{place} must be {expected}{found}.")
