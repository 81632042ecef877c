"""The tracks that a clip may have been cut from, by FAISS over pieces of their fingerprints.

A track has a code every `HOP` frames, and a clip is tried at `HOP` frames in a row, so one of those lies over a code of
its source. Of 160 ten-second clips from Covers80, with noise or a change of speed, none differed from that code in
more than 143 bits, and no unrelated code came within 155.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from csi.channels.candidates import Codes, neighbours
from csi.channels.copies.same_recording import SAME, SPEEDS, Playing
from csi.features.fingerprints import BITS

FRAMES = np.arange(0, 16, 2)  # those of a code; neighbouring frames would say much the same
HOP = 24  # frames, or 5.6 s
FURTHEST = (1 - SAME) / 2 * BITS * len(FRAMES)  # bits in which a copy may differ
SHIFTED = (*SPEEDS[3:5], *SPEEDS[7:])  # the playings that are half a semitone or a whole one off


def codes_of(bits: np.ndarray, hop: int = HOP) -> np.ndarray:
    """(codes, 64) uint8. Silence gives none."""
    frames = bits[np.arange(0, len(bits) - FRAMES[-1], hop)[:, None] + FRAMES]
    return frames[frames.all(1)].view(np.uint8)


def sources_of(playings: Sequence[Playing], moment: float, blocks: Iterable[Codes], count: int) -> list[int]:
    """Of the clip's frames around a second, and the nearest first. A code is too short to feel a change of tempo."""
    size = HOP + FRAMES[-1]
    tried = [each for each in playings if each.speed == 1 or (each.semitones and each.speed in SHIFTED)]
    codes = [codes_of(each.bits[each.around(moment, size) :][:size], 1) for each in tried]
    if not (sum(map(len, codes)) and (found := neighbours(np.concatenate(codes), iter(blocks), count, share=0))):
        return []
    distances, owners = map(np.concatenate, zip(*found, strict=True))
    nearest = np.argsort(distances, kind="stable")[: np.count_nonzero(distances <= FURTHEST)]
    return list(dict.fromkeys(owners[nearest].tolist()))[:count]
