"""Model files of format 1, brought to format 2 in memory. No file is rewritten: a library holds its checksum.

Format 1 stated neither a model's kind nor its normalisation, and left out what a model lacked. Releases that used it
kept starter-v1's calibration and aligner beside its weights, so a library's or a run's copy of it may lack them.
"""

import json
from collections.abc import Collection
from pathlib import Path
from typing import Any

from safetensors import safe_open

from csi.storage.migrations.calibrations import calibration_of
from csi.storage.migrations.settings import todays_run

STARTER = "starter-v1"
WHOLE_STARTER = Path(__file__).parents[2] / "models" / "weights" / f"{STARTER}.safetensors"  # which never changes
# An array that only a model of that normalisation has.
SIGNS = {
    "norm.0.mean": "centred",
    "norm.weight": "layer",
    "norm.mean": "standard",
    "norm.projection.weight": "projected",
}
RENAMED = {
    "commonplace.mean": "whitening.mean",
    "commonplace.whitening": "whitening.matrix",
    "commonplace.cohort": "whitening.cohort",
}


def _run(stored: dict[str, Any]) -> dict[str, Any]:
    """The first release's run of `starter` saved its copy under that name, and not under the encoder's."""
    run = todays_run(stored)
    return run | {"encoder": "ringnet", "objective": "contrastive"} if run["encoder"] == "starter" else run


def _calibrations(stored: dict[str, Any]) -> dict[str, Any]:
    if stored["run"].get("release") == STARTER:
        with safe_open(WHOLE_STARTER, "np") as file:
            return json.loads(json.loads(file.metadata()["csi"])["settings"])["calibrations"]
    old = {"segments": stored.get("calibration"), "frames": stored.get("aligned")}
    return {channel: calibration_of(each) for channel, each in old.items() if each}


def description(found: int, stored: dict[str, Any], names: Collection[str]) -> dict[str, Any]:
    """Of a file that has the format `found`, and arrays of these names."""
    if found > 1:
        return stored
    if "transcriber" in stored:
        return {"kind": "transcriber", "run": stored["transcriber"], "architecture": stored["architecture"]}
    return {
        "kind": "covers",
        "run": _run(stored["run"]),
        "features": stored["features"],
        "normalisation": next((kind for name, kind in SIGNS.items() if name in names), "none"),
        "matching": stored.get("matching"),
        "calibrations": _calibrations(stored),
    }


def arrays(found: int, stored: dict[str, Any], described: dict[str, Any], framework: str) -> dict[str, Any]:
    """`described` is what `description` gave, and `framework` is as safetensors names it."""
    if found > 1:
        return stored
    stored = {RENAMED.get(name, name): array for name, array in stored.items()}
    if described["run"].get("release") != STARTER:
        return stored
    with safe_open(WHOLE_STARTER, framework) as file:
        return {name: file.get_tensor(name) for name in ("aligner.projection", "aligner.cohort")} | stored
