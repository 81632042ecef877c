"""Plain arrays as an embedded test set."""

from csi.channels.embedded import Embedded, EmbeddedSet
from csi.evaluation.similarity import similarity_by


def similarity(tracks, matching, excerpts=None):
    cut = excerpts and {row: Embedded(rows) for row, rows in excerpts.items()}
    return similarity_by(EmbeddedSet([*map(Embedded, tracks)], matching), cut)
