"""The tracks worth matching in full, by FAISS over binary codes of their segments.

A code is the signs of a segment along `BITS` fixed directions, from the library's centre, so the Hamming distance of
two codes estimates the angle between their segments. Nothing is trained, and codes can be added one by one.
"""

import functools
import hashlib
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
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


def _within(block: Block, code: np.ndarray, radius: int, most: int) -> tuple[np.ndarray, np.ndarray, int]:
    """The distances and tracks of codes no further than `radius`, and a radius that leaves about `most` at the most."""
    import faiss

    result, (owners, codes) = faiss.RangeSearchResult(1), block
    faiss.hamming_range_search(  # type: ignore[attr-defined]
        faiss.swig_ptr(code), faiss.swig_ptr(codes), 1, len(codes), radius + 1, BITS // 8, result
    )
    if not (count := int(faiss.rev_swig_ptr(result.lims, 2)[1])):
        return np.zeros(0, np.int16), owners[:0], radius
    distances = faiss.rev_swig_ptr(result.distances, count).astype(np.int16)
    kept = np.argsort(distances, kind="stable")[:most]
    tracks = owners[faiss.rev_swig_ptr(result.labels, count)[kept]]
    return distances[kept], tracks, int(distances[kept[-1]]) if count > most else radius


def _neighbours(codes: np.ndarray, blocks: Iterable[Block], least: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each code, the distances and tracks of its nearest segments, in order.

    The first block tells how far they lie, and the others are searched within that radius, which is twice as fast.
    The `least` nearest are exact in any order of blocks.
    """
    import faiss

    blocks = iter(blocks)
    if (first := next(blocks, None)) is None:
        return
    segments = len(first[0])
    taken = min(segments, max(least, round(2 * NEAR * segments)))  # a block may hold more than its share
    distances, places = faiss.knn_hamming(codes, first[1], taken)
    radii = distances[:, -1].tolist() if taken >= least else [BITS] * len(codes)
    found = [list(zip(distances.astype(np.int16), first[0][places], radii, strict=True))]
    with ThreadPoolExecutor(faiss.omp_get_max_threads(), initializer=faiss.omp_set_num_threads, initargs=(1,)) as pool:
        for block in blocks:
            search = functools.partial(_within, block, most=2 * max(least, taken))
            found.append(list(pool.map(search, codes, [radius for *_, radius in found[-1]])))
            segments += len(block[0])
    for parts in zip(*found, strict=True):
        distances, tracks = (np.concatenate([part[column] for part in parts]) for column in (0, 1))
        nearest = np.argsort(distances, kind="stable")[: max(least, round(NEAR * segments))]
        yield distances[nearest], tracks[nearest]


def candidates(codes: np.ndarray, blocks: Iterable[Block], count: int, tracks: int = 0) -> list[int]:
    """At least `count`, and more in a library of many `tracks`.

    Each query segment votes for a track by how far that track's closest segment stands out among its neighbours.
    """
    codes = np.ascontiguousarray(codes[1::3] if len(codes) > ALL_SEGMENTS else codes)
    found = list(_neighbours(codes, blocks, max(NEIGHBOURS, 2 * count)))
    votes = np.zeros(1 + max((ids.max() for _, ids in found), default=0))
    for distances, ids in found:
        margins = np.zeros(len(votes), np.int16)
        np.maximum.at(margins, ids, distances[-1] + 1 - distances)
        votes += margins
    voted = np.flatnonzero(votes)
    # So many hold the ten best even where none stands out: see benchmarks/retrieval.py.
    return voted[np.argsort(-votes[voted], kind="stable")[: max(count, round(tracks**0.75 / 3))]].tolist()
