"""A test set's tracks against each other, by any matching."""

from collections.abc import Mapping

import numpy as np

from csi.channels.embedded import Embedded, EmbeddedSet
from csi.channels.segments.scores import Stack, segment_scores
from csi.metrics.ranking import Similarity, cosine, unit_rows


def similarity_by(embedded: EmbeddedSet, excerpts: Mapping[int, Embedded] | None = None) -> Similarity:
    """With `excerpts`, a track's query is the one under its number there."""
    tracks, matching, calibration = embedded
    if matching == "aligned":
        from csi.channels.frames import aligned

        assert calibration
        return aligned.similarity(tracks, calibration, excerpts)
    whole = [track.vectors for track in tracks]
    cut = {row: excerpt.vectors for row, excerpt in excerpts.items()} if excerpts else None
    queries = cut or whole
    if matching == "qmax":
        from csi.evaluation import qmax

        return qmax.similarity(whole, cut)
    if matching == "best-pairs":
        from csi.evaluation.best_pairs import scorer

        scores = scorer(whole)
        return lambda rows: np.stack([scores(queries[row]) for row in rows])
    stack = Stack.of(whole)
    if matching == "segments":
        return lambda rows: np.stack([segment_scores(queries[row], stack) for row in rows]).round(5)
    if not cut:
        return cosine(stack.vectors)
    unit = unit_rows(stack.vectors)
    return lambda rows: unit_rows(np.concatenate([queries[row] for row in rows])) @ unit.T
