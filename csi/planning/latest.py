"""Each config keeps its tables, figures and page in its own folder. `results/` shows copies of the latest config's.

A list names the copies, so that a change of config removes all of them and none of the user's own files.
"""

import filecmp
import json
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from csi.planning import places
from csi.settings import stable_hash
from csi.storage.atomic import check_format, locked, replacing, write_json

FORMAT = 1  # of the list
LIST = places.REPORTS / ".latest.json"


def own_folder(config_file: Path) -> Path:
    """`paper` for paper.yaml, and `tries-wide` for tries/wide.yaml. A hash follows where the name may be another's."""
    path = config_file.parent.resolve() / config_file.name
    inside = path.is_relative_to(Path.cwd())
    known_as = path.relative_to(Path.cwd()) if inside else path
    name = "-".join(known_as.parts).removesuffix(".yaml") if inside else path.stem
    plain = re.sub(r"[^\w.-]+|^\.", "_", name)[:80]
    if inside and plain == name:
        return places.REPORTS / name
    return places.REPORTS / f"{plain}-{stable_hash(str(known_as))[:6]}"


def _read_list() -> tuple[str, set[Path]]:
    """The config that is shown, and its files."""
    try:
        listed = json.loads(LIST.read_bytes())
    except (FileNotFoundError, ValueError):
        return "", set()
    check_format(LIST, listed["format"], FORMAT)
    return listed["config"], set(map(Path, listed["files"]))


@contextmanager
def showing() -> Iterator[None]:
    """Held for a moment by a run and by `csi report`, which may work at the same time."""
    places.REPORTS.mkdir(parents=True, exist_ok=True)
    with locked(places.REPORTS / ".latest.lock", "Waiting for another process that copies tables."):
        yield


def show(folder: Path, sources: Mapping[Path, Path | None]) -> None:
    """Make `results/` wholly that of the config that owns the folder. Call it while `showing`.

    `sources` has each of the config's places in `results/`, with the file to copy there. Where it has none, an earlier
    copy stays if it is the same config's.
    """
    config, files = _read_list()
    for path in files if config != folder.name else files - set(sources):
        path.unlink(missing_ok=True)
    if (config, files) != (folder.name, set(sources)):
        write_json(LIST, {"format": FORMAT, "config": folder.name, "files": sorted(map(str, sources))})
    for path, source in sources.items():
        filecmp.clear_cache()
        if source and not (path.is_file() and filecmp.cmp(source, path, shallow=False)):
            with replacing(path) as temporary:
                shutil.copyfile(source, temporary)
