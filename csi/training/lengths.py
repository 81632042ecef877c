"""The record of the lengths that a training chose, which it writes before its first step. Planning reads it too."""

from pathlib import Path

LENGTHS_NAME, STATE_NAME = "lengths.json", "state.pt"


def begun_unfitted(folder: Path) -> bool:
    """Whether a release that never fitted crops began this run. It then keeps its name and its crops for good."""
    begun = any((folder / name).exists() for name in (STATE_NAME, "training.json"))
    return begun and not (folder / LENGTHS_NAME).exists()
