"""Another system's matrix of distances or similarities, checked and then read a few rows at a time.

Only the cells of a query against a reference are used. A track's cell against itself is never ranked.
"""

import logging
import math
from collections.abc import Iterator, Sequence

import numpy as np

from csi.corpus.tracks import Track
from csi.errors import CsiError
from csi.evaluation.outside.row_order import ABSENT, OutOfStep
from csi.metrics.ranking import relevant_rows

SAMPLED = 500  # queries that are looked at to tell which way the values run
DIAGONAL_SHARE = 0.9  # of them must be furthest from themselves for the matrix to look reversed
SURE, SURELY_REVERSED = 2, -3  # standard errors by which versions lie closer than other tracks

log = logging.getLogger(__name__)


class Matrix:
    """A `Similarity`. `rows` and `columns` say where each track lies in `values`."""

    def __init__(
        self, values: np.ndarray, distances: bool, tracks: Sequence[Track], rows: np.ndarray, columns: np.ndarray
    ) -> None:
        self.values, self.distances, self.tracks, self.rows, self.columns = values, distances, tracks, rows, columns
        self.relevant = relevant_rows([track.work for track in tracks], [track.role for track in tracks])
        self.references = np.flatnonzero([track.role != "query" for track in tracks])
        long_integers = values.dtype.kind in "iu" and values.dtype.itemsize == 8  # float64 would tie large ones
        self.exact = np.longdouble if long_integers else np.result_type(values.dtype, np.float32)

    def __call__(self, queries: np.ndarray) -> np.ndarray:
        block = np.asarray(self.values[self.rows[queries]])[:, self.columns].astype(self.exact)
        return np.subtract(0, block, out=block) if self.distances else block

    def _each_query(self, step: int = 1) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """A query, the references that it ranks, and its scores for all tracks."""
        for query in list(self.relevant)[::step]:
            yield query, self.references[self.references != query], self(np.array([query]))[0]

    def is_collapsed(self) -> bool:
        """Whether no query tells any two references apart."""
        return all((scores[others] == scores[others[0]]).all() for _, others, scores in self._each_query())

    def _empty_triangle(self) -> str:
        """`lower` or `upper` if all that is used of that triangle is one value, and the other triangle has more."""
        both = (self.rows != ABSENT) & (self.columns != ABSENT)
        if not both.any() or (self.rows != self.columns)[both].any():
            return ""
        seen, cells = {"lower": np.zeros(0), "upper": np.zeros(0)}, {"lower": 0, "upper": 0}
        for query, others, scores in self._each_query():
            below = self.columns[others] < self.rows[query]
            for side, within in ("lower", below), ("upper", ~below):
                seen[side] = np.unique(np.append(seen[side], scores[others[within]]))[:2]
                cells[side] += within.sum()
            if min(map(len, seen.values())) > 1:
                return ""
        empty = [side for side in seen if len(seen[side]) == 1 and cells[side] >= 3]
        if min(cells.values()) < 3 or np.array_equal(seen["lower"], seen["upper"], equal_nan=True):
            return ""
        return empty[0] if empty else ""

    def _direction(self) -> tuple[bool, float]:
        """Whether tracks are furthest from themselves, and by how many standard errors versions are the closer."""
        furthest, leans = [], dict[str, list[float]]()
        for query, others, scores in self._each_query(math.ceil(len(self.relevant) / SAMPLED)):
            if self.columns[query] != ABSENT:
                own, found = scores[query], scores[others][np.isfinite(scores[others])]
                furthest.append(np.isfinite(own) and (own <= found).all() and (own < found).sum() > len(found) / 2)
            is_version = np.isin(others, self.relevant[query])
            versions, strangers = scores[others[is_version]], np.sort(scores[others[~is_version]])
            if len(strangers):
                beaten = (strangers.searchsorted(versions) + strangers.searchsorted(versions, "right")) / 2
                leans.setdefault(self.tracks[query].work, []).append(beaten.mean() / len(strangers) - 0.5)
        # By chance, the share of strangers that a version beats is uniform, with a variance of 1/12.
        # Two queries of a work see the same pair, so a work counts for one less than its queries.
        counts = [max(1, len(each) - 1) for each in leans.values()]
        lean = np.dot(counts, [np.mean(each) for each in leans.values()]) / np.sqrt(max(1, sum(counts)) / 12)
        return bool(furthest) and bool(np.mean(furthest) >= DIAGONAL_SHARE), float(lean)

    def check(self, name: str, option: str) -> None:
        """`option` is how the user gives a kind."""
        if not self.relevant:
            return
        kind, other = ("distances", "similarities") if self.distances else ("similarities", "distances")
        if side := self._empty_triangle():
            raise CsiError(f"{name} has one value all over its {side} triangle. Copy the other triangle into it.")
        for query, others, scores in self._each_query():
            if len(bad := others[np.isnan(scores[others]) | np.isposinf(scores[others])]):
                value = self.values[self.rows[query], self.columns[bad[0]]]
                raise OutOfStep(
                    f"{name} has {'NaN' if np.isnan(value) else value} for the query {self.tracks[query].track!r} "
                    f"(row {self.rows[query] + 1}) against {self.tracks[bad[0]].track!r}. "
                    f"Among {kind}, write {'inf' if self.distances else '-inf'} for a track that was not retrieved."
                )
        reversed_diagonal, lean = self._direction()
        if reversed_diagonal and lean < SURE:  # else the diagonal was only masked
            raise CsiError(
                f"{name} looks like {other}: read as {kind}, each track is furthest from itself. "
                f"Give `{option} {other}`, or fill the diagonal with NaN if it is only masked."
            )
        if lean < SURELY_REVERSED:
            log.warning("Read as %s, %s puts versions further off than other tracks. Are they %s?", kind, name, other)
