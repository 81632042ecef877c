"""Making a model's cohort, which finishing does for every model that aligns CQTs.

python -m csi.training.cohort MODEL      writes that of a shipped model to its place in `csi/models/cohorts/`
"""

import sys

import numpy as np

from csi.channels.vectors import embed_cqts
from csi.features.layout import FRAME_SECONDS
from csi.models.cohort import shipped_file
from csi.models.files import read_model
from csi.models.model import Model
from csi.synthesis.idioms import IDIOMS

PIECES, SECONDS = 60, 32  # of each idiom, and of each piece


def make_cohort(model: Model) -> np.ndarray:
    """The idioms take turns. A piece in which the model hears no music is left out."""
    pieces = (
        idiom(round(SECONDS / FRAME_SECONDS), FRAME_SECONDS, np.random.default_rng([number, kind]))
        for number in range(PIECES)
        for kind, idiom in enumerate(IDIOMS)
    )
    embedded = embed_cqts(model, ((piece / piece.max()).astype(np.float16) for piece in pieces), "segments")
    return np.array([each.vectors for each in embedded if each.vectors.any()], np.float16)


if __name__ == "__main__":
    shipped = read_model(sys.argv[1])
    np.save(shipped_file(shipped), make_cohort(shipped))
