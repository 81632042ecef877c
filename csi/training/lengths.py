"""The record of the lengths that a training chose, which it writes before its first step. Planning reads it too."""

import json
from pathlib import Path
from typing import Any

LENGTHS_NAME = "lengths.json"


def _record(folder: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((folder / LENGTHS_NAME).read_bytes()))
    except (OSError, ValueError, TypeError):  # the next training writes a damaged record anew
        return {}


def keeps_its_crops(folder: Path) -> bool:
    """Whether the run here uses the lengths of its settings, however short its clips are."""
    return _record(folder).get("fit") is False


def trained_as_fixed(folder: Path) -> set[bool]:
    """The `fixed_crops` of the run that began here, or nothing if that made no difference to it."""
    record = _record(folder)
    return {bool(record.get("fixed_crops"))} if record.get("short") else set()
