"""YAML that a user typed, to checked dataclasses. Every mistake is one line that names its key."""

import dataclasses
import difflib
import json
import typing
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import pydantic
import yaml

from csi.errors import CsiError
from csi.settings import to_json

Checked = TypeVar("Checked")

DEEPEST, LONGEST = 40, 1_000_000  # levels and characters, with every alias written out


class Refused(yaml.MarkedYAMLError):
    """Valid YAML that is of no use here. Its `note` is the mend."""

    def __init__(self, problem: str, mend: str, mark: Any) -> None:
        super().__init__(problem=problem, problem_mark=mark, note=mend)


def _children(node: yaml.Node) -> list[yaml.Node]:
    if isinstance(node, yaml.MappingNode):
        return [each for pair in node.value for each in pair]
    return node.value if isinstance(node, yaml.SequenceNode) else []


class Loader(yaml.SafeLoader):
    """Refuses a key given twice, where YAML would silently keep the last, and a document too large to walk."""

    def __init__(self, stream: bytes) -> None:
        super().__init__(stream)
        self.level = 0
        self.depths: dict[yaml.Node, int] = {}  # of each node that has been read to its end
        self.lengths: dict[yaml.Node, int] = {}

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        mark, is_alias = self.peek_event().start_mark, self.check_event(yaml.AliasEvent)
        too_deep = Refused(f"values are nested more than {DEEPEST} deep", "No setting needs that", mark)
        if self.level > DEEPEST:
            raise too_deep
        self.level += 1
        node = typing.cast(yaml.Node, super().compose_node(parent, index))
        self.level -= 1
        if is_alias and node not in self.depths:
            raise Refused("an alias stands within the value that it names", "Write that value out", mark)
        if not is_alias:
            self.depths[node] = 1 + max((self.depths[child] for child in _children(node)), default=0)
            self.lengths[node] = 1 + len(node.value) + sum(self.lengths[child] for child in _children(node))
        if self.depths[node] > DEEPEST:
            raise too_deep
        if self.lengths[node] > LONGEST:
            raise Refused(f"with its aliases, a value has over {LONGEST:,} characters", "No setting needs that", mark)
        return node

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        try:
            return super().construct_object(node, deep)
        except (ValueError, LookupError, AttributeError):  # PyYAML lets these out, as for the date 2024-13-01
            kind = node.tag.rpartition(":")[2]
            raise Refused(f"a value is no valid {kind}", "Quote it if it is text", node.start_mark) from None

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict:
        seen = set()
        for key, _ in node.value if isinstance(node, yaml.MappingNode) else ():
            if str(key.value) in seen:
                raise Refused(f"{key.value} is given twice", "Keep one", key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        document = yaml.load(path.read_bytes(), Loader)
    except OSError as error:
        raise CsiError(f"{path} cannot be read: {error.strerror}.") from error
    except yaml.MarkedYAMLError as error:  # its own text quotes the line, which may hold a password
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        mend = error.note or "Indent with spaces, and quote text that has a colon"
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


def plain(args: dict[str, Any], key: str) -> dict[str, Any] | None:
    """The arguments of a user's class or function, as every job will read them."""
    try:
        return json.loads(to_json(args)) or None
    except TypeError:
        raise CsiError(f"{key} has keys that are not text. Put them in quotes.") from None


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
        error, *others = failure.errors()
    if error["loc"][-1:] == ("bool",) and others:  # a switch that also takes words fails once as each
        error = others[0] | {"loc": error["loc"][:-1], "msg": f"true, false, {others[0]['ctx']['expected']}"}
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
