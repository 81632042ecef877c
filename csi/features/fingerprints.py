"""A recording's fingerprint: bits that tell it from every other, as in Haitsma and Kalker (ISMIR 2002).

Each is the sign of a change of level in both time and frequency, which a codec, a filter or hiss seldom turns. They
come from the CQT alone, whatever the model.
"""

import numpy as np

from csi.features.chroma import is_chroma

LOWEST, BITS = 12, 64  # bins from C2, one bit each
APART = 2  # frames, and bins, between the levels that are compared
SPAN = APART + 2  # frames of the CQT that decide one frame's bits


def bits_of(cqt: np.ndarray) -> np.ndarray:
    """(frames - `SPAN` + 1,) uint64, and 0 where nothing changes. Chroma has none."""
    if is_chroma(cqt) or len(cqt) < SPAN:
        return np.zeros(0, "<u8")
    heard = cqt[:, LOWEST - APART : LOWEST + BITS].astype(np.float32)
    level = np.log(heard[1:] + heard[:-1] + 1e-4)  # two frames, since a copy's may fall between the original's
    change = level[APART:] - level[:-APART]
    return np.packbits((change[:, APART:] > change[:, :-APART]).ravel()).view("<u8")
