"""The samples themselves as a feature, for an encoder that has its own front end."""

import numpy as np


def waveform(samples: np.ndarray, rate: int) -> np.ndarray:
    """(samples, 1), scaled to a peak of 1."""
    return samples[:, None] / max(np.abs(samples).max(), 1e-30)
