"""Exact retrieval scores over the full ranking, in bounded memory.

Every query ranks all references but itself. Ranks start at 1. A tie ranks the irrelevant track first, so a collapsed
model scores badly. A track with no other version among the references is a distractor and never a query.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from csi.errors import CsiError

BLOCK = 2**24  # similarities held at once

Similarity = Callable[[np.ndarray], np.ndarray]  # row numbers -> a new (rows, all tracks) array; higher is closer


@dataclass(frozen=True)
class Ranking:
    """One value for each query."""

    query: np.ndarray  # its row number
    average_precision: np.ndarray
    precision_at_10: np.ndarray  # always divided by 10
    first_rank: np.ndarray
    normalised_rank: np.ndarray  # the percentage of irrelevant tracks above a relevant one, averaged

    def means(self) -> dict[str, float]:
        return {
            "map": float(self.average_precision.mean()),
            "p10": float(self.precision_at_10.mean()),
            "mr1": float(self.first_rank.mean()),
            "nar": float(self.normalised_rank.mean()),
        }


def row_lengths(vectors: np.ndarray) -> np.ndarray:
    """In float64, from rows of any real type, and without a copy of them."""
    return np.sqrt(np.einsum("ij,ij->i", vectors, vectors, dtype=np.float64, casting="same_kind"))


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    """float32 rows of length 1. A row of zeros stays so."""
    if not np.isfinite(vectors).all():
        raise CsiError(f"Embedding {np.argwhere(~np.isfinite(vectors))[0, 0] + 1} holds NaN or infinity.")
    lengths = row_lengths(vectors)[:, None]
    return np.divide(vectors, np.where(lengths > 0, lengths, 1), out=np.empty(vectors.shape, np.float32))


def cosine(vectors: np.ndarray) -> Similarity:
    unit = unit_rows(vectors)
    # A matrix product may round equal columns differently, which would break their tie.
    seen: dict[bytes, int] = {}
    original = np.array([seen.setdefault(row.tobytes(), number) for number, row in enumerate(unit)], dtype=int)
    copies = np.flatnonzero(original != np.arange(len(unit)))

    def similarity(rows: np.ndarray) -> np.ndarray:
        scores = unit[rows] @ unit.T
        scores[:, copies] = scores[:, original[copies]]
        return scores

    return similarity


def relevant_rows(works: Sequence[str], roles: Sequence[str]) -> dict[int, np.ndarray]:
    """For each query, the references of its work: itself too, if it is one."""
    references: dict[str, list[int]] = {}
    for row, (work, role) in enumerate(zip(works, roles, strict=True)):
        if role != "query":
            references.setdefault(work, []).append(row)
    rows = {work: np.array(members) for work, members in references.items()}
    queries = ((row, work) for row, work in enumerate(works) if roles[row] != "reference" and work in rows)
    return {row: rows[work] for row, work in queries if references[work] != [row]}  # alone, it has nothing to find


def is_one_work(works: Sequence[str], roles: Sequence[str]) -> bool:
    """Whether every reference is of one work. No ranking can then be wrong, so any model has a MAP of 1."""
    return len({work for work, role in zip(works, roles, strict=True) if role != "query"}) == 1


def rank(similarity: Similarity, works: Sequence[str], roles: Sequence[str]) -> Ranking:
    """Score every query. A role is `query`, `reference` or `both`."""
    relevant = relevant_rows(works, roles)
    if not relevant:
        raise CsiError(f"None of the {len(works)} tracks has another version to find, so there is nothing to score.")
    queries = np.array(list(relevant))
    not_references = np.flatnonzero(np.asarray(roles) == "query")
    irrelevant = len(works) - len(not_references) - np.array([len(own) for own in relevant.values()])
    results, step = [], max(1, BLOCK // len(works))
    for block in np.split(queries, range(step, len(queries), step)):
        above = []
        for query, scores in zip(block.tolist(), similarity(block), strict=True):
            own = relevant[query]
            wanted = scores[own[own != query]]
            wanted.sort()
            scores[own] = scores[not_references] = np.nan  # not -inf, which would tie with a version that scores so
            rivals = scores.compress(scores >= wanted[0])  # no others can change a rank
            rivals.sort()
            above.append(len(rivals) - rivals.searchsorted(wanted[::-1]))
        results.append(_summarise(above))
    precision, top, first, mean_above = map(np.concatenate, zip(*results, strict=True))
    return Ranking(queries, precision, top, first, 100 * mean_above / irrelevant.clip(1))


def _summarise(each_query: list[np.ndarray]) -> tuple[np.ndarray, ...]:
    """From the number of irrelevant tracks above each relevant one, best first: AP, P@10, first rank, and its mean."""
    above, counts = np.concatenate(each_query), np.array([len(each) for each in each_query])
    starts = counts.cumsum() - counts
    found = np.arange(1, len(above) + 1) - starts.repeat(counts)
    ranks = above + found
    precision, top, total = (np.add.reduceat(each, starts) for each in (found / ranks, ranks <= 10, above))
    return precision / counts, top / 10, ranks[starts], total / counts
