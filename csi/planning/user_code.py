"""The files of a user's own class or function, found by reading their `import` statements. None of them is run."""

import ast
import sys
from collections.abc import Iterator
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path

from csi.errors import CsiError
from csi.storage.atomic import file_digest


def _spec(module: str) -> ModuleSpec | None:
    """Given a dotted name, `find_spec` would import its packages, and PyTorch with them."""
    top, *inner = module.split(".")
    try:
        spec = find_spec(top)
    except (ImportError, ValueError):
        return None
    for name in inner:
        if not (spec and spec.submodule_search_locations):
            return None
        spec = PathFinder.find_spec(name, list(spec.submodule_search_locations))
    return spec


def module_file(module: str) -> Path | None:
    spec = _spec(module)
    return Path(spec.origin) if spec and spec.origin and spec.has_location else None


def _own_file(module: str) -> Path | None:
    """None for a module of Python, of csi or of an installed library."""
    top = module.partition(".")[0]
    if top == "csi" or top in sys.stdlib_module_names or not (file := module_file(module)):
        return None
    if {"site-packages", "dist-packages"} & set(file.parts):
        return None
    folder = file.parents[module.count(".") + 1 if file.stem == "__init__" else module.count(".")]
    put_by_pip = any(folder.glob(f"{top}-*.dist-info"))  # as `pip install --target` does
    return None if put_by_pip else file


@cache  # every cell of a study asks
def _import_statements(source: bytes) -> list[ast.Import | ast.ImportFrom]:
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):  # compiled, or a mistake that importing it will name
        return []
    return [node for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)]


def _imports(module: str, file: Path) -> Iterator[str]:
    """Every dotted name that the file imports, also within a function. Some are a module's attributes."""
    package = module if file.stem == "__init__" else module.rpartition(".")[0]
    for node in _import_statements(file.read_bytes()):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        else:
            try:
                source = resolve_name("." * node.level + (node.module or ""), package)
            except ImportError:  # it leads out of the package
                continue
            yield from (f"{source}.{alias.name}" for alias in node.names)


def own_imports(module: str) -> dict[str, Path]:
    """The user's other modules that this one imports, directly or through each other."""
    files: dict[str, Path | None] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if name in files:
            continue
        files[name] = file = _own_file(name)
        for imported in _imports(name, file) if file else ():
            words = imported.split(".")
            waiting += [".".join(words[:count]) for count in range(1, len(words) + 1)]
    return {name: file for name, file in sorted(files.items()) if file and name != module}


def code_digests(reference: str, key: str) -> dict[str, str]:
    """Of the module in `package.module:name`, and of the user's other modules that it imports."""
    module = reference.partition(":")[0]
    if not (file := module_file(module)):
        raise CsiError(f"{key}: there is no module {module}. Put it beside the config file, or install it.")
    return {name: file_digest(path) for name, path in ({module: file} | own_imports(module)).items()}
