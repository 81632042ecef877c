"""Reading a spectrogram between its frames, or between its bins."""

import numpy as np


def rows_at(rows: np.ndarray, places: np.ndarray) -> np.ndarray:
    """At fractional places, linearly. A place beyond either end gives the row at that end."""
    before = places.astype(int).clip(0, max(0, len(rows) - 2))
    share = (places - before).clip(0, 1).astype(np.float32)[:, None]
    return rows[before] * (1 - share) + rows.take(before + 1, 0, mode="clip") * share
