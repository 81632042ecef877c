"""Several rows of a table as one: a weighted sum of their saved scores, with weights from validation data.

The weights are a conditional logistic regression's, which tells each version from all the strangers that its query
ranks. Unlike MAP, its loss is smooth and has one minimum, and it still has a slope where every version is found.
"""

import json
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logsumexp

from csi.corpus.tracks import select
from csi.errors import CsiError
from csi.evaluation.outside.matrices import Matrix
from csi.evaluation.saved import read_matrix, score_matrix, usable, write_matrix
from csi.settings import Selection
from csi.storage.atomic import write_json

CELLS = 2**24  # of each matrix that are fitted on; a larger one gives every so many of its queries
RIDGE = 0.1  # keeps the weights finite where every version is found
LEAST = 1e-3  # weight, so that a row that does not help still breaks the others' ties

Example = tuple[np.ndarray, np.ndarray]  # a query's versions and its strangers, each as (tracks, rows to fuse)


def filled(matrix: Matrix, queries: np.ndarray) -> np.ndarray:
    """A track that was not retrieved, or holds no music, scores as the query's worst other. So does the query."""
    block = matrix(queries).astype(float)
    known = np.isfinite(block) & (block > np.finfo(np.float32).min) & (matrix.columns >= 0)
    known[np.arange(len(queries)), queries] = False
    worst = np.where(known.any(1), block.min(1, where=known, initial=np.inf), 0)
    return np.where(known, block, worst[:, None])


def examples_of(matrices: Sequence[Matrix], left_out: set[str]) -> list[Example]:
    """Without the works that are `left_out`."""
    first = matrices[0]
    kept = np.array([track.work not in left_out for track in first.tracks], bool)
    queries, references = [query for query in first.relevant if kept[query]], first.references[kept[first.references]]
    examples = []
    for query in queries[:: max(1, math.ceil(len(queries) * len(references) / CELLS))]:
        scores, own = np.column_stack([filled(each, np.array([query]))[0] for each in matrices]), first.relevant[query]
        if len(strangers := np.setdiff1d(references, own)):
            examples.append((scores[own[own != query]], scores[strangers]))
    return examples


def fit_weights(examples: Sequence[Example]) -> tuple[np.ndarray, np.ndarray]:
    """Each row's weight, and the factor of its scores: that weight over their usual spread for one query."""
    spread = np.sqrt(np.mean([(np.concatenate(each) - each[0][0]).var(0) for each in examples], axis=0))
    scale = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 0)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        total, gradient = RIDGE * weights @ weights / 2, RIDGE * weights
        for versions, strangers in examples:
            rivals = strangers @ (weights * scale)
            together = logsumexp(rivals)
            margins = together - versions @ (weights * scale)
            total += np.logaddexp(0, margins).mean()
            gradient += scale * (expit(margins) @ (np.exp(rivals - together) @ strangers - versions)) / len(versions)
        return total, gradient

    weights = minimize(loss, np.ones(len(scale)), jac=True, bounds=[(LEAST, None)] * len(scale)).x
    return weights * (scale > 0), weights * scale


def score_fused(
    rows: list[str],
    tested: list[Path],
    validated: list[Path],
    their_scores: list[Path],
    validation_catalogue: Path,
    validation: Selection,
    catalogue: Path,
    selection: Selection,
    weights: Path,
    matrix: Path,
    scores: Path,
    queries: Path,
    neighbours: Path,
) -> None:
    """The workflow's step. Each of the `rows` has a matrix that is `tested`, and one that is `validated`."""
    entries, held = select(catalogue, selection), select(validation_catalogue, validation)
    keys, tracks = {entry.key for entry in entries if entry.key}, usable(entries)
    left_out = {entry.track.work for entry in held if entry.key in keys}
    if not (examples := examples_of([read_matrix(each, usable(held)) for each in validated], left_out)):
        raise CsiError(
            f"No weights can be chosen for {' and '.join(rows)} on {validated[0].parent.name}: it needs two works with "
            "no audio of the test set, and two versions of one. Give the model another `validation`."
        )
    found, factors = fit_weights(examples)
    shares = found / (found.sum() or 1)
    chosen = {row: {"share": share, "factor": factor} for row, share, factor in zip(rows, shares, factors, strict=True)}
    write_json(weights, {"rows": chosen, "queries": len(examples), "works_left_out": len(left_out)})
    weighted = [(factor, read_matrix(each, tracks)) for factor, each in zip(factors, tested, strict=True)]

    def similarity(asked: np.ndarray) -> np.ndarray:
        return np.sum([factor * filled(each, asked) for factor, each in weighted], axis=0)

    write_matrix(matrix, similarity, tracks)
    leaked = [json.loads(file.read_bytes()).get("leaked_works") for file in their_scores]
    most = max((each for each in leaked if each is not None), default=None)
    score_matrix(matrix, entries, "fused", most, (scores, queries, neighbours))
