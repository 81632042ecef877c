"""A model's name in ./config.yaml to the folder of its run. Built-in names and the paths of models come first."""

import difflib
from pathlib import Path
from typing import TYPE_CHECKING

from csi.errors import CsiError
from csi.models.encoders import ENCODERS, OUTSIDE, WITHOUT_MODEL
from csi.models.headers import model_file
from csi.settings import Matching
from csi.singing.settings import SHIPPED

if TYPE_CHECKING:
    from csi.planning.plan import Plan

CONFIG = Path("config.yaml")


def _plan_for(name: str) -> "Plan | None":
    """The plan in which to look for a name, unless that is built in or leads to a model's file."""
    built_in = name in SHIPPED or (name in ENCODERS and not ENCODERS[name].trainable)
    if built_in or model_file(name).is_file() or not CONFIG.is_file():
        return None
    from csi.planning.plan import load_plan

    try:
        return load_plan(CONFIG)
    except CsiError as error:
        raise CsiError(f"There is no model at {name}, and its name cannot be looked up. {error}") from error


def _unless_misspelt(name: str, known: list[str]) -> str:
    if name not in ENCODERS and (close := difflib.get_close_matches(name, known, 1)):
        raise CsiError(f"There is no model at {name}, nor in {CONFIG}. Did you mean {close[0]}?")
    return name


def _trained(name: str, run: str) -> Path:
    from csi.planning import places

    if not places.model(run).exists():
        raise CsiError(f"{name} is in {CONFIG}, but {places.model(run)} does not exist yet. Run the workflow first.")
    return places.run(run)


def cover_model(name: str) -> str | Path:
    """Of several seeds, the first."""
    plan = _plan_for(name)
    cells = plan.scores if plan else []
    runs = [cell.runs[0] for cell in cells if cell.model == name]
    if any(cell.model == name and cell.encoder == OUTSIDE for cell in cells):
        raise CsiError(f"{name} is another system's results, and cannot hear audio. `csi score` scores its files.")
    if any(cell.model == name and cell.encoder in WITHOUT_MODEL for cell in cells):
        raise CsiError(f"{name} is a row of the tables, with no model's file. To search by words too, add --lyrics.")
    if values := [cell.model for cell in cells if not runs and cell.model.startswith(f"{name} (")]:
        raise CsiError(f'{name} is a sweep. Name one of its models, such as "{values[0]}".')
    return _trained(name, runs[0]) if runs else _unless_misspelt(name, [cell.model for cell in cells])


def configured_matching(name: str) -> Matching | None:
    """The matching that the config sets, if the model is one of its own."""
    plan = _plan_for(name)
    return plan.config.evaluation.matching if plan else None


def singing_model(name: str) -> str | Path:
    plan = _plan_for(name)
    cells = plan.singing.scores if plan else []
    sweeps = [cell.settings for cell in cells if cell.model == name]
    if sweeps and len(sweeps[0]) > 1:
        raise CsiError(f"{name} is a sweep. Name one of its runs' folders, as results/tables/singing.csv lists them.")
    return _trained(name, sweeps[0][0][0]) if sweeps else _unless_misspelt(name, [cell.model for cell in cells])
