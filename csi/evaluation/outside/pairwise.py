"""Telling a matrix of all pairs of tracks from embeddings that happen to be square."""

import numpy as np

CORNER = 500  # rows and columns that are looked at
SMALLEST = 6  # rows; in fewer, each row's least value may lie on the diagonal by chance
TOLERANCE = 1e-2  # of the spread between pairs; a track's distance from itself is rarely exactly 0


def _diagonal_is_least(corner: np.ndarray) -> bool:
    own = corner.diagonal()
    return len(own) >= SMALLEST and bool(((own <= corner.min(1)) & (own < np.median(corner, 1))).all())


def pairwise_kind(matrix: np.ndarray) -> str:
    """`distances` or `similarities`, or nothing. In embeddings, the diagonal and its two sides are unrelated."""
    if matrix.shape[0] != matrix.shape[1] or len(matrix) < 3:
        return ""
    corner = matrix[:CORNER, :CORNER].astype(float)
    if not np.tril(corner).any() or not np.triu(corner).any():  # each pair is given once
        corner = corner + corner.T
    apart = ~np.eye(len(corner), dtype=bool)
    own, pairs = corner.diagonal(), corner[apart]
    if not np.isfinite(pairs).all():
        return ""
    margin = TOLERANCE * np.ptp(pairs)
    masked = not np.isfinite(own).any()  # so that no track finds itself
    if (np.abs(own) <= margin).all() and (pairs >= -margin).all() and (pairs > margin).mean() > 0.5:
        return "distances"
    if _diagonal_is_least(corner):
        return "distances"
    if len(np.unique(pairs)) <= 2:  # such as one-hot embeddings
        return ""
    if _diagonal_is_least(-corner):
        return "similarities"
    symmetric = np.abs(pairs - corner.T[apart]).max() <= margin
    highest = not masked and np.ptp(own) <= margin and own.min() >= pairs.max() - margin
    if highest or symmetric or masked:
        return "similarities" if highest else "distances or similarities"
    return ""
