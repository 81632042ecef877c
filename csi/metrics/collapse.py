"""Whether a model has collapsed: it gives nearly every input the same embedding, so rounding decides its ranking.

Embeddings are (rows, size), of tracks or of segments. Only a row's direction counts. A row of zeros, such as a silent
segment, has none and takes no part.
"""

import math

import numpy as np

from csi.metrics.ranking import row_lengths

# Rows this alike differ by about 1% of their length. A working model may well reach 0.99: 2DFM is never negative.
COLLAPSED_ABOVE = 0.9999
TYPICAL_SHARE = 0.8  # of the rows are judged, so that a few odd ones cannot hide a collapse


def is_collapsed(vectors: np.ndarray) -> bool:
    return typical_cosine(vectors) > COLLAPSED_ABOVE


def typical_cosine(vectors: np.ndarray) -> float:
    """The mean cosine between the rows nearest to the common direction. It is 1 if fewer than two have a direction."""
    scales = _scales(vectors)
    present = np.flatnonzero(scales)
    closeness = scales * np.einsum("ij,j->i", vectors, _unit_sum(vectors, scales))
    nearest_first = present[np.argsort(-closeness[present])]
    outliers = nearest_first[math.ceil(TYPICAL_SHARE * len(present)) :]
    scales[outliers] = 0
    return _mean_cosine(vectors, scales)


def _scales(vectors: np.ndarray) -> np.ndarray:
    """The float64 factor that gives each row a length of 1, and 0 for a row of zeros."""
    lengths = row_lengths(vectors)
    return np.divide(1, lengths, out=np.zeros_like(lengths), where=lengths != 0)


def _unit_sum(vectors: np.ndarray, scales: np.ndarray) -> np.ndarray:
    return np.einsum("i,ij->j", scales, vectors)  # `@` would first copy all the rows to float64


def _mean_cosine(vectors: np.ndarray, scales: np.ndarray) -> float:
    """Over the rows whose scale is not 0. The squared sum of unit rows holds every pair, and 1 for each row itself."""
    rows = np.count_nonzero(scales)
    if rows < 2:
        return 1.0
    total = _unit_sum(vectors, scales)
    return float((total @ total - rows) / (rows * (rows - 1)))
