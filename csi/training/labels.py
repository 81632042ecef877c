"""A manifest's column as a factor: a standardised vector for each track, which is zero where the cell is empty."""

import logging
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from csi.corpus.labels import read_factor
from csi.corpus.tracks import Track

# A category gets a random code, since one element for each would not do for the tens of thousands of a large set's
# performers. Up to so many categories, the codes are only another basis for the same indicators.
CODE_SIZE = 64

log = logging.getLogger(__name__)


def label_vectors(tracks: Sequence[Track], label: str) -> Tensor:
    labels = read_factor(tracks, label)
    known = np.array([value is not None for value in labels.values])
    values, number = np.unique([value for value in labels.values if value is not None], return_inverse=True)
    codes = values[:, None] if labels.are_numbers else np.random.default_rng(0).normal(size=(len(values), CODE_SIZE))
    given, vectors = codes[number], np.zeros((len(tracks), codes.shape[1]), np.float32)
    vectors[known] = (given - given.mean(0)) / given.std(0)
    kind = "numbers" if labels.are_numbers else "categories"
    log.info("The factor %s has %d different %s, on %d of %d tracks.", label, len(values), kind, len(given), len(known))
    return torch.from_numpy(vectors)
