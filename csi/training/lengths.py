"""The record of the lengths that a training chose, which it writes before its first step. Planning reads it too."""

import json
from contextlib import suppress
from pathlib import Path

LENGTHS_NAME, STATE_NAME = "lengths.json", "state.pt"


def begun_unfitted(folder: Path) -> bool:
    """Whether a release that never fitted crops began this run. It then keeps its name and its crops for good."""
    begun = any((folder / name).exists() for name in (STATE_NAME, "training.json"))
    return begun and not (folder / LENGTHS_NAME).exists()


def trained_as_fixed(folder: Path) -> set[bool]:
    """The `fixed_crops` of the run that began here, or nothing if that made no difference to it."""
    with suppress(OSError, ValueError, KeyError, TypeError):  # the next training writes a damaged record anew
        record = json.loads((folder / LENGTHS_NAME).read_bytes())
        return {bool(record["fixed_crops"])} if record["short"] else set()
    return set()
