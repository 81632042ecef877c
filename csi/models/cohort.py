"""A model's cohort: the segments of invented pieces, against which `csi.channels.normalisation` holds a pair.

It is (pieces, segments, size) float16. A finished model's file holds its own. That of a shipped model lies apart, in
`cohorts/`, and serves every model that has kept the shipped one's whitening, such as a calibrated copy.
"""

import zlib
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from csi.models.model import Model

SHIPPED = Path(__file__).parent / "cohorts"


def shipped_file(model: "Model") -> Path:
    """It is named by the whitening that it was made with, and need not exist."""
    mean = model.whitening.mean.cpu().numpy().tobytes() if model.whitening else b""
    return SHIPPED / f"{zlib.crc32(mean):08x}.npy"


def cohort_of(model: "Model") -> list[np.ndarray]:
    """Each piece's segments. A model that was never finished to align has none."""
    pieces, shipped = model.cohort, shipped_file(model)
    if pieces is None:
        pieces = np.load(shipped) if shipped.exists() else np.zeros(0)
    return list(pieces.astype(np.float32))
