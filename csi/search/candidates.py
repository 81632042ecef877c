"""The tracks worth matching in full, by FAISS over binary codes of their segments.

A code is the signs of a segment along `BITS` fixed directions, from the library's centre, so the Hamming distance of
two codes estimates the angle between their segments. Nothing is trained, and codes can be added one by one.
"""

import functools
import hashlib
from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

BITS = 512
CANDIDATES = 200  # tracks
NEIGHBOURS = 400  # segments for each of the query's
AT_ONCE = 1 << 20  # codes: a call to FAISS has a fixed cost
ALL_SEGMENTS = 12  # of a longer query every third is enough, since segments overlap

Block = tuple[np.ndarray, np.ndarray]  # each code's track, and the codes


@functools.cache
def _directions(size: int) -> np.ndarray:
    """(size, BITS): rows of a Hadamard matrix, with signs from a hash so that no release of NumPy changes them."""
    order = max(BITS, 1 << (size - 1).bit_length())
    draws = np.frombuffer(hashlib.shake_128(b"csi").digest(4 * order), "<u4")
    rows = np.argsort(draws, kind="stable")[:size, None]
    return (1 - 2.0 * ((np.bitwise_count(rows & np.arange(BITS)) + draws[:size, None]) % 2)).astype(np.float32)


def encode(vectors: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """(segments with music, BITS / 8) uint8."""
    return np.packbits((vectors[vectors.any(1)] - centre) @ _directions(vectors.shape[1]) > 0, axis=1)


def joined(blocks: Iterable[Block]) -> Iterator[Block]:
    owners, codes = bytearray(), bytearray()
    for block in chain(blocks, [None]):
        if block:
            owners += block[0].data
            codes += block[1].data
        if owners and (block is None or len(codes) >= AT_ONCE * BITS // 8):
            yield np.frombuffer(owners, "<i4"), np.frombuffer(codes, np.uint8).reshape(-1, BITS // 8)
            owners, codes = bytearray(), bytearray()


def candidates(codes: np.ndarray, blocks: Iterable[Block], count: int) -> list[int]:
    """Each query segment votes for a track by how far that track's closest segment stands out among its neighbours."""
    import faiss

    codes = np.ascontiguousarray(codes[1::3] if len(codes) > ALL_SEGMENTS else codes)
    neighbours = max(NEIGHBOURS, 2 * count)
    nearest = faiss.ResultHeap(len(codes), neighbours)
    for owners, block in blocks:
        found, places = faiss.knn_hamming(codes, block, min(neighbours, len(block)))
        nearest.add_result(found.astype(np.float32), owners[places].astype(np.int64))
    nearest.finalize()
    votes: dict[int, float] = {}
    for distances, ids in zip(nearest.D, nearest.I, strict=True):
        distances, ids = distances[ids >= 0], ids[ids >= 0]
        tracks, first = np.unique(ids, return_index=True)
        for track, margin in zip(
            tracks.tolist(), (distances.max(initial=0) + 1 - distances[first]).tolist(), strict=True
        ):
            votes[track] = votes.get(track, 0) + margin
    return sorted(votes, key=lambda track: (-votes[track], track))[:count]
