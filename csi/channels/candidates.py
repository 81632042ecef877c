"""The tracks worth matching in full, by FAISS over binary codes of their segments.

A code is the signs of a segment along `BITS` fixed directions, from the library's centre, so the Hamming distance of
two codes estimates the angle between their segments. Nothing is trained, and codes can be added one by one.
"""

import functools
import hashlib
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

BITS = 512
CANDIDATES = 200  # tracks
NEIGHBOURS, NEAR = 400, 0.002  # segments for each of the query's: at least so many, and that share of the library's
AT_ONCE, PIECE = 1 << 20, 1 << 15  # codes in a block, and in the piece of it that one thread scans
ALL_SEGMENTS = 12  # of a longer query every third is enough, since segments overlap
BEYOND = 8  # bits past the furthest neighbour, where a track's closest segment is taken to lie if it is not among them

Weights = Callable[[list[int]], np.ndarray]  # of some tracks


class Codes(NamedTuple):
    owners: np.ndarray  # each code's track, as int32
    bits: np.ndarray  # (codes, BITS / 8)


class Near(NamedTuple):
    """Segments near one of the query's."""

    distances: np.ndarray
    owners: np.ndarray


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


def joined(blocks: Iterable[tuple[np.ndarray, np.ndarray]]) -> Iterator[Codes]:
    """A store's small blocks as few large ones. NumPy gives those huge pages, which are quick to fill."""
    waiting, count = [], 0
    for block in blocks:
        waiting.append(block)
        count += len(block[0])
        if count >= AT_ONCE:
            yield Codes(*map(np.concatenate, zip(*waiting, strict=True)))
            waiting, count = [], 0
    if waiting:
        yield Codes(*map(np.concatenate, zip(*waiting, strict=True)))


def _nearest(parts: Iterable[Near], count: int) -> Near:
    distances, owners = map(np.concatenate, zip(*parts, strict=True))
    kept = np.argsort(distances, kind="stable")[:count]
    return Near(distances[kept], owners[kept])


def hamming_distances(codes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """(codes, others) int32, from rows of whole 64-bit words. FAISS has no Python wrapper for this call."""
    import faiss

    one, other = (np.ascontiguousarray(each).view(np.uint8) for each in (codes, others))
    distances, pointer = np.empty((len(one), len(other)), np.int32), faiss.swig_ptr
    faiss.hammings(pointer(one), pointer(other), len(one), len(other), one.shape[1], pointer(distances))  # type: ignore[attr-defined]
    return distances


def _scan(block: Codes, codes: np.ndarray, radii: list[int], first: int) -> list[Near]:
    """For each code, the segments within its radius in one piece of the block. FAISS's range search is far slower."""
    owners = block.owners[first : first + PIECE]
    distances = hamming_distances(codes, block.bits[first : first + PIECE])
    within = (np.flatnonzero(row <= radius) for row, radius in zip(distances, radii, strict=True))
    return [Near(row[places].astype(np.int16), owners[places]) for row, places in zip(distances, within, strict=True)]


def neighbours(codes: np.ndarray, blocks: Iterator[Codes], least: int, share: float = NEAR) -> list[Near]:
    """Each code's nearest segments, in order: that `share` of all. The `least` nearest are exact for any blocks.

    The first block tells how far they lie, and the others are searched within that radius, which is faster.
    """
    import faiss

    first = next(blocks, None)
    if first is None:
        return []
    segments = len(first.owners)
    taken = min(segments, max(least, round(2 * share * segments)))  # a block may hold more than its share
    distances, places = faiss.knn_hamming(codes, first.bits, taken)
    found = [[Near(*each)] for each in zip(distances.astype(np.int16), first.owners[places], strict=True)]
    radii = distances[:, -1].tolist() if taken >= least else [BITS] * len(codes)
    with ThreadPoolExecutor(faiss.omp_get_max_threads(), initializer=faiss.omp_set_num_threads, initargs=(1,)) as pool:
        for block in blocks:
            segments += len(block.owners)
            most = 2 * max(least, taken, round(2 * share * len(block.owners)))
            pieces = pool.map(functools.partial(_scan, block, codes, radii), range(0, len(block.owners), PIECE))
            for number, parts in enumerate(zip(*pieces, strict=True)):
                found[number].append(near := _nearest(parts, most))
                if len(near.distances) == most:  # the radius was wider than it need be
                    radii[number] = int(near.distances[-1])
    count = max(least, round(share * segments))
    return [_nearest(each, count) for each in found]


def sampled(codes: np.ndarray) -> np.ndarray:
    """Those of a query's codes that are searched for."""
    return np.ascontiguousarray(codes[1::3] if len(codes) > ALL_SEGMENTS else codes)


def candidates(
    codes: np.ndarray, blocks: Iterable[Codes], count: int, tracks: int = 0, weights: Weights | None = None
) -> list[int]:
    """At least `count`, and more in a library of many `tracks`.

    Each query segment votes for a track by how far that track's closest segment stands out among its neighbours.
    A score is the cosines times the segments' weights, so where the tracks' `weights` are known, fewer are enough.
    """
    found = neighbours(sampled(codes), iter(blocks), max(NEIGHBOURS, 2 * count))
    margins = np.zeros((len(found), 1 + max((near.owners.max() for near in found), default=0)), np.int16)
    edges = np.array([near.distances[-1] + 1 for near in found])
    for row, edge, near in zip(margins, edges, found, strict=True):
        np.maximum.at(row, near.owners, edge - near.distances)
    votes = margins.sum(0, dtype=np.int32)
    voted = np.flatnonzero(votes)
    enough = round(tracks**0.75 / 3)  # to hold the ten best even where none stands out: see benchmarks/retrieval.py
    best, fewer = voted[np.argsort(-votes[voted], kind="stable")[: max(count, enough)]], max(2 * count, enough // 5)
    if len(best) <= fewer or not weights:
        return best.tolist()
    distances = edges[:, None] - np.where(margins[:, best], margins[:, best], -BEYOND)
    estimates = weights(best.tolist()) * np.cos(np.pi * distances / BITS).mean(0)
    return best[np.argsort(-estimates, kind="stable")[:fewer]].tolist()
