"""The shipped contour encoder: a window's pitches to a binary code, which is near that of the same window hummed."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from csi.errors import CsiError
from csi.models.calibration import Calibration
from csi.models.headers import model_file, read_file
from csi.models.shipped import shipped
from csi.settings import from_plain

NEWEST = "contour-v1"  # a library keeps to the one that it began with
BITS = 256


class Encoder(NamedTuple):
    layers: list[np.ndarray]  # of a perceptron; each has its bias as its last row

    def codes(self, shapes: np.ndarray) -> np.ndarray:
        """(windows, BITS / 8) uint8."""
        *hidden, last = self.layers
        for layer in hidden:
            shapes = np.maximum(shapes @ layer[:-1] + layer[-1], 0)
        return np.packbits(shapes @ last[:-1] + last[-1] > 0, axis=1)


def _read(name: str) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    if name not in shipped("contour"):
        raise CsiError(f"These melodies were indexed with {name}, which this csi does not have. Upgrade csi.")
    return read_file(model_file(name), "contour", "np")


@cache
def load_encoder(name: str) -> Encoder:
    layers, _ = _read(name)
    return Encoder([layers[number].astype(np.float32) for number in sorted(layers)])


@cache
def load_calibration(name: str) -> Calibration:
    """Only its tail is used."""
    _, description = _read(name)
    return from_plain(Calibration, description["calibration"])
