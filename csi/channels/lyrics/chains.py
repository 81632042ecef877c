"""The best local alignment of two texts, as a chain of seeds. Importing this loads numba.

A seed is a run of a few letters that both texts have. Spaces are left out, since a misheard line often keeps its sounds
and not its words. A chain takes seeds in the order of both texts. It gains the letters that they cover, and pays for
those between them. A seed that both texts repeat is shared out among its repeats, so a refrain counts once.
"""

from typing import NamedTuple

import numpy as np

from csi.storage.compiling import compiled

SEED = 5  # letters
REPEATS = 6  # of a seed in one text; later ones are left out
MISSED, SHIFTED = 0.05, 0.15  # the cost of a letter between two seeds: in both texts, and in one alone
REACH = 400  # letters from one seed of a chain to the next


class Seeds(NamedTuple):
    keys: np.ndarray  # each one's letters as a number, sorted
    places: np.ndarray  # where it begins in the text


def seeds_of(letters: str) -> Seeds:
    codes = np.frombuffer(letters.encode(), np.uint8).astype(np.int64)
    count = max(0, len(codes) - SEED + 1)
    keys = np.sum([codes[at : at + count] << 8 * at for at in range(SEED)], axis=0)
    places = np.argsort(keys, kind="stable")
    keys = keys[places]
    kept = np.arange(count) - np.searchsorted(keys, keys) < REPEATS
    return Seeds(keys[kept], places[kept])


@compiled
def _shared(keys: np.ndarray, places: np.ndarray, other_keys: np.ndarray, other_places: np.ndarray) -> np.ndarray:
    """Rows of a seed's place in each text and its repeats, in the order of the first text."""
    found, count, one, other = np.empty((len(keys) * REPEATS, 3), np.int64), 0, 0, 0
    while one < len(keys) and other < len(other_keys):
        key, first, other_first = min(keys[one], other_keys[other]), one, other
        while one < len(keys) and keys[one] == key:
            one += 1
        while other < len(other_keys) and other_keys[other] == key:
            other += 1
        for here in range(first, one):
            for there in range(other_first, other):
                found[count, 0], found[count, 1] = places[here], other_places[there]
                found[count, 2] = min(one - first, other - other_first)
                count += 1
    return found[:count][np.argsort(found[:count, 0], kind="mergesort")]


@compiled
def _chained(shared: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each seed, the score of the best chain that it ends, and the seed before it in that chain."""
    scores, before = SEED / shared[:, 2], np.full(len(shared), -1)
    for last in range(len(shared)):
        for earlier in range(last - 1, -1, -1):
            here, there = shared[last, 0] - shared[earlier, 0], shared[last, 1] - shared[earlier, 1]
            if here > REACH:
                break
            if here > 0 and 0 < there <= REACH:
                step = min(here, there)
                cost = MISSED * max(0, step - SEED) + SHIFTED * abs(here - there)
                score = scores[earlier] + min(SEED, step) / shared[last, 2] - cost
                if score > scores[last]:
                    scores[last], before[last] = score, earlier
    return scores, before


def chain_score(one: Seeds, other: Seeds) -> float:
    """In letters. The order of the two makes no difference."""
    return float(_chained(_shared(*one, *other))[0].max(initial=0))


def best_chain(one: Seeds, other: Seeds) -> np.ndarray:
    """(seeds, 2): where each begins in the one text, and in the other."""
    shared = _shared(*one, *other)
    scores, before = _chained(shared)
    chain = [int(scores.argmax())] if len(shared) else []
    while chain and before[chain[-1]] >= 0:
        chain.append(before[chain[-1]])
    return shared[chain[::-1], :2]
