"""The shipped contour encoder: a window's pitches to a binary code, which is near that of the same window hummed."""

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from csi.errors import CsiError
from csi.models.calibration import Calibration
from csi.settings import from_plain

NEWEST = "contour-v1"  # a library keeps to the one that it began with
WEIGHTS = Path(__file__).parent / "weights"
BITS = 256


class Encoder(NamedTuple):
    name: str
    layers: list[np.ndarray]  # of a perceptron; each has its bias as its last row

    def codes(self, shapes: np.ndarray) -> np.ndarray:
        """(windows, BITS / 8) uint8."""
        *hidden, last = self.layers
        for layer in hidden:
            shapes = np.maximum(shapes @ layer[:-1] + layer[-1], 0)
        return np.packbits(shapes @ last[:-1] + last[-1] > 0, axis=1)


@cache
def load_encoder(name: str) -> Encoder:
    from safetensors.numpy import load_file

    if name not in (path.stem for path in WEIGHTS.glob("*.safetensors")):
        raise CsiError(f"These melodies were indexed with {name}, which this csi does not have. Upgrade csi.")
    layers = load_file(WEIGHTS / f"{name}.safetensors")
    return Encoder(name, [layers[number].astype(np.float32) for number in sorted(layers)])


@cache
def load_calibration(name: str) -> Calibration:
    """Only its tail is used."""
    return from_plain(Calibration, json.loads((WEIGHTS / f"{name}.json").read_text()))
