"""Nearest neighbours by cosine, with FAISS."""

from collections.abc import Iterator

import numpy as np

from csi.metrics.ranking import unit_rows


def nearest(
    vectors: np.ndarray, queries: np.ndarray, references: np.ndarray, count: int
) -> Iterator[list[tuple[int, float]]]:
    """For each of the rows `queries`, the closest of the rows `references` but itself, with their cosines."""
    import faiss

    unit = unit_rows(vectors)
    index = faiss.IndexFlatIP(unit.shape[1])
    index.add(unit[references])
    # A query is not always its own first hit, and asking for more than there are gives -1.
    scores, found = index.search(unit[queries], min(count + 1, len(references)))
    for query, row_scores, rows in zip(queries, scores, references[found], strict=True):
        yield [(int(row), float(score)) for row, score in zip(rows, row_scores, strict=True) if row != query][:count]
