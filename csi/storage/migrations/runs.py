"""The folders of runs in a project of format 1.

Nearly every name that has a hash has another now. A stopped run stored no settings, so a folder is recognised by the
settings of a config that asks for it, and is renamed when that config is opened. No old name with a hash can be taken
for a new one. But a DisCover run whose name had none was `literal`, and that name is the `balanced` run's now. So
those are renamed before any config is read.
"""

import json
import logging
import re
from base64 import urlsafe_b64encode
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from csi.settings import stable_hash
from csi.storage.atomic import write_json, write_text
from csi.storage.migrations.settings import Plain, hash_in_name, todays_run

RUNS = Path("results/runs")
RENAMING = RUNS / ".renaming.json"  # the two names of the rename in hand, which the next opening finishes after a kill
PLAIN_DISCOVER = re.compile(r"[^.]+-dis(\.[^.]+)?\.seed\d+")
LITERAL = "reading-literal"
HEAD = re.compile(r".*?\.seed\d+(?![^.])|[^.]+")  # the model, its data and its seed, which a rename leaves as they are
RECORD_LETTERS = 254  # Snakemake divides a longer file name among folders

log = logging.getLogger(__name__)


def _folders() -> list[Path]:
    """Of cover models."""
    found = (each for each in sorted(RUNS.glob("*")) if each.is_dir() and not each.is_symlink())
    return [each for each in found if not each.name.startswith(("singing.", "outside.", "lyrics.", "fused."))]


def _read(path: Path) -> Plain:
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):  # the workflow mends what is damaged
        return {}


def old_runs() -> list[Path]:
    """A finished run shows its format by its settings. A stopped one of today's has a record of its lengths."""

    def is_old(folder: Path) -> bool:
        settings = _read(folder / "settings.json")
        return "discover" in settings if settings else not (folder / "lengths.json").exists()

    return list(filter(is_old, _folders()))


def _records(output: Path) -> list[Path]:
    """What Snakemake and csi have filed under an output's path. Without them, its job would run again."""
    key = urlsafe_b64encode(str(output).encode()).decode()
    *folders, name = (key[start : start + RECORD_LETTERS] for start in range(0, len(key), RECORD_LETTERS))
    found = [Path(".snakemake", kind, *(f"@{each}" for each in folders), name) for kind in ("metadata", "incomplete")]
    return found + [Path(".snakemake/csi", kind, stable_hash(str(output))) for kind in ("seals", "bases")]


def _move_records(old: Path, new: Path) -> None:
    for file in old.rglob("*"):
        for source, target in zip(_records(file), _records(new / file.relative_to(old)), strict=True):
            if source.exists():
                write_text(target, source.read_text(encoding="utf-8").replace(f"{old}/", f"{new}/"))
                source.unlink()
    own_log = re.compile(re.escape(old.name) + r"((?:\.[\w-]+\.(?:all|\w+-\w+))?\.(?:log|tsv))")  # or a test set's
    for file in list(Path("logs").rglob(f"{old.name}.*")):
        if found := own_log.fullmatch(file.name):
            file.replace(file.with_name(new.name + found[1]))


def finish_renaming() -> None:
    """Each step can be repeated. A link keeps a model's old path working, as in `init`, unless its name is needed."""
    if not RENAMING.exists():
        return
    old, new = (RUNS / name for name in json.loads(RENAMING.read_bytes()))
    if old.exists() and not new.exists():
        _move_records(old, new)
        old.rename(new)
    if (new / "model.safetensors").exists() and not PLAIN_DISCOVER.fullmatch(old.name):
        with suppress(FileExistsError):
            old.symlink_to(new.name)
    RENAMING.unlink()


def rename(old: Path, name: str) -> Path:
    write_json(RENAMING, [old.name, name])
    finish_renaming()
    return RUNS / name


def migrate_run(folder: Path) -> None:
    """All that needs no config. The settings come last, since they mark the run as done."""
    if PLAIN_DISCOVER.fullmatch(folder.name):
        log.warning("%s is DisCover's literal reading. Its name gains .%s, to say so.", folder, LITERAL)
        folder = rename(folder, f"{folder.name}.{LITERAL}")
    for scores in folder.glob("*/scores.json"):
        if "map" in (stored := _read(scores)) and "chance" not in stored:  # the next run scores again
            scores.replace(scores.with_suffix(".old.json"))
    if (folder / "state.pt").exists() or (folder / "training.json").exists():
        write_json(folder / "lengths.json", {"fit": False})  # it began with its settings' crops, whatever its clips
    if settings := _read(folder / "settings.json"):
        write_json(folder / "settings.json", todays_run(settings))


def _head(name: str) -> str:
    return found[0] if (found := HEAD.match(name)) else name


def folders_to_rename(planned: Mapping[str, Plain]) -> dict[Path, str]:
    """The old folders of runs that have none yet. `planned` has each run's changed settings, by its name."""
    unplanned = {(_head(each.name), each.suffix[1:]): each for each in _folders() if each.name not in planned}
    found = {}
    for name, run in planned.items():
        ending = hash_in_name(run)
        if ending == "" and run.get("objective") == "discover":
            ending = LITERAL
        if ending and not (RUNS / name).exists() and (folder := unplanned.pop((_head(name), ending), None)):
            found[folder] = name
    return found
