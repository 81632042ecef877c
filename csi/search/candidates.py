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
NEIGHBOURS, NEAR = 400, 0.002  # segments for each of the query's: at least so many, and that share of the library's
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


def candidates(codes: np.ndarray, blocks: Iterable[Block], count: int, tracks: int = 0) -> list[int]:
    """At least `count`, and more in a library of many `tracks`.

    Each query segment votes for a track by how far that track's closest segment stands out among its neighbours.
    """
    import faiss

    codes = np.ascontiguousarray(codes[1::3] if len(codes) > ALL_SEGMENTS else codes)
    least = max(NEIGHBOURS, 2 * count)
    found, owned, segments = [], [], 0
    for owners, block in blocks:
        taken = min(len(block), max(least, round(2 * NEAR * len(block))))  # a block may hold more than its share
        distances, places = faiss.knn_hamming(codes, block, taken)
        found.append(distances)
        owned.append(owners[places])
        segments += len(block)
    if not found:
        return []
    neighbours = max(least, round(NEAR * segments))
    votes = np.zeros(1 + max(each.max() for each in owned))
    for distances, ids in zip(np.hstack(found), np.hstack(owned), strict=True):
        nearest = np.argsort(distances.astype(np.int16), kind="stable")[:neighbours]
        chosen, first = np.unique(ids[nearest], return_index=True)
        votes[chosen] += distances[nearest[-1]] + 1 - distances[nearest[first]]
    voted = np.flatnonzero(votes)
    # So many hold the ten best even where none stands out: see benchmarks/retrieval.py.
    return voted[np.argsort(-votes[voted], kind="stable")[: max(count, round(tracks**0.75 / 3))]].tolist()
