"""A model's name in ./config.yaml to the folder of its run. Built-in names and paths that exist come first."""

from pathlib import Path
from typing import TYPE_CHECKING

from csi.errors import CsiError
from csi.models.encoders import ENCODERS
from csi.singing.settings import SHIPPED

if TYPE_CHECKING:
    from csi.planning.plan import Plan

CONFIG = Path("config.yaml")


def _plan_for(name: str) -> "Plan | None":
    if Path(name).expanduser().exists() or not CONFIG.is_file():
        return None
    from csi.planning.plan import load_plan

    return load_plan(CONFIG)


def _trained(name: str, run: str) -> Path:
    from csi.planning import places

    if not places.model(run).exists():
        raise CsiError(f"{name} is in {CONFIG}, but {places.model(run)} does not exist yet. Run the workflow first.")
    return places.run(run)


def cover_model(name: str) -> str | Path:
    """Of several seeds, the first."""
    if name in ENCODERS and not ENCODERS[name].trainable:
        return name
    plan = _plan_for(name)
    runs = [cell.runs[0] for cell in plan.scores if cell.model == name] if plan else []
    return _trained(name, runs[0]) if runs else name


def singing_model(name: str) -> str | Path:
    plan = None if name in SHIPPED else _plan_for(name)
    sweeps = [cell.settings for cell in plan.singing.scores if cell.model == name] if plan else []
    if sweeps and len(sweeps[0]) > 1:
        raise CsiError(f"{name} is a sweep. Name one of its runs' folders, as results/tables/singing.csv lists them.")
    return _trained(name, sweeps[0][0][0]) if sweeps else name
