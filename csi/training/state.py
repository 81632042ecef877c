"""The training state on disk: tensors and plain values, loaded without running any pickled code."""

import logging
import pickle
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from csi.errors import Damaged
from csi.settings import stable_hash
from csi.storage.atomic import check_format, replacing
from csi.storage.migrations.states import migrated_state

FORMAT = 2

log = logging.getLogger(__name__)


def random_state(device: torch.device) -> dict[str, torch.Tensor]:
    """A GPU has a generator of its own, from which dropout draws."""
    on_gpu = {"gpu_random": torch.cuda.get_rng_state(device)} if device.type == "cuda" else {}
    return {"random": torch.get_rng_state()} | on_gpu


def restore_random(state: dict[str, Any], device: torch.device) -> None:
    torch.set_rng_state(state["random"])
    if device.type == "cuda" and "gpu_random" in state:
        torch.cuda.set_rng_state(state["gpu_random"], device)


def save_state(path: Path, made_from: Sequence[Any], state: dict[str, Any]) -> None:
    with replacing(path) as temporary, temporary.open("wb") as file:
        try:
            torch.save({"format": FORMAT, "made_from": stable_hash(*made_from), **state}, file)
        except RuntimeError as error:  # how torch reports a write that failed
            raise error.__context__ if isinstance(error.__context__, OSError) else error from None


def load_state(path: Path, made_from: Sequence[Any]) -> dict[str, Any] | None:
    """The saved state, unless there is none for these settings and data."""
    if not path.exists():
        return None
    try:
        with zipfile.ZipFile(path) as archive:
            if archive.testzip():  # torch writes checksums but does not read them
                raise ValueError("checksum")
        state = torch.load(path, map_location="cpu", weights_only=True)
        check_format(path, state["format"], FORMAT)
        state = state if state["format"] == FORMAT else migrated_state(state, made_from)
    except (zipfile.BadZipFile, pickle.UnpicklingError, ValueError, KeyError, RuntimeError, EOFError) as error:
        raise Damaged(f"{path} is damaged. Delete it to train this run from the start.") from error
    if state["made_from"] != stable_hash(*made_from):
        aside = path.replace(path.with_suffix(".stale.pt"))
        log.warning("The data or settings have changed, so training starts again. The old state is now %s.", aside)
        return None
    return state
