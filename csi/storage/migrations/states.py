"""A training state of format 1. It hashed all of a run's settings, where format 2 hashes their changes."""

from collections.abc import Sequence
from typing import Any

from csi.settings import stable_hash
from csi.storage.migrations.settings import released_run, released_sung_run


def migrated_state(state: dict[str, Any], made_from: Sequence[Any]) -> dict[str, Any]:
    """`made_from` is the run that wants to continue, and then its data. A state of any other stays foreign to it."""
    run, *data = made_from
    if "predictor" in state["task"]:  # a transcriber's
        expected = stable_hash(released_sung_run(run), *data)
    else:
        released = released_run(run)
        expected = stable_hash(released, *data, released["init"])
    if state["fingerprint"] != expected:
        return state | {"made_from": None}
    state["progress"].pop("needs_finishing", None)
    if run.get("objective") == "discover":  # in the first release, the classifier was a head of DisCover itself
        weights = state["task"]["objective"]
        for name in [name for name in weights if name.startswith("heads.classifier.")]:
            weights[f"heads.task.{name}"] = weights.pop(name)
    return state | {"made_from": stable_hash(*made_from)}
