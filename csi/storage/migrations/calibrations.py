"""Calibrations as model files of format 1, libraries up to format 3 and older `vectors.npz` hold them.

They had two shapes. That of segments had one centre and spread. That of the matching `aligned` had them for each of its
two scores, and is today the calibration of the channel `frames`.
"""

from typing import Any

UNCOUNTED = 200  # tracks: where a calibration kept no count, it was fitted on at least so many


def calibration_of(old: dict[str, Any]) -> dict[str, Any]:
    """From any shape to today's."""
    if "impostors" in old:
        return old
    scores = [old["segments"], old["paths"]] if "paths" in old else [old]
    return {
        "impostors": [{"centre": each["centre"], "log_spread": each["log_spread"]} for each in scores],
        "quantiles": old["standard"],
        "log_chance": old["log_chance"],
        "tracks": old.get("tracks") or UNCOUNTED,
        "solos": old.get("solos", 0.0),
    }
