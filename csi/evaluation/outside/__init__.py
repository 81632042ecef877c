"""Another system's results as scores, by the same code as our own models'.

Results are of four kinds: a vector for each track, several for each, or a matrix of distances or of similarities.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, get_args

import numpy as np

from csi.channels.embedded import set_of
from csi.channels.segments.scores import BACKWARD, Stack
from csi.corpus.tracks import Entry, Track, read_catalogue
from csi.errors import CsiError
from csi.evaluation.outside.arrays import Array, as_array, read_array
from csi.evaluation.outside.matrices import Matrix
from csi.evaluation.outside.pairwise import pairwise_kind
from csi.evaluation.outside.row_order import Order, OutOfStep, line_up
from csi.evaluation.scores import NEIGHBOURS, Evaluated, evaluate_similarity, write_part
from csi.evaluation.similarity import similarity_by
from csi.metrics.collapse import is_collapsed
from csi.metrics.ranking import Similarity, cosine
from csi.models.matchings import MATCHINGS
from csi.settings import ResultKind, Selection

PAIRS = "a row and a column for each track, or a row for each query and a column for each reference"
SHAPES = {
    "vectors": "one vector of real numbers for each track",
    "segments": "an array of (tracks, segments, size), or one of (segments, size) for each track",
    "distances": PAIRS,
    "similarities": PAIRS,
}


class Results(NamedTuple):
    similarity: Similarity
    collapsed: bool
    kind: ResultKind


def best_cosines(stack: Stack) -> Similarity:
    """As `segment_scores`, but segments have no weights and a negative cosine counts.

    So a track that is one vector, however often repeated, scores exactly its cosine.
    """
    of_segments = cosine(stack.vectors)
    if (stack.counts == 1).all():
        return of_segments

    def scores(query: int) -> np.ndarray:
        products = of_segments(stack.starts[query] + np.arange(stack.counts[query]))
        forward = np.maximum.reduceat(products, stack.starts, axis=1).mean(0, dtype=np.float64)
        backward = np.add.reduceat(products.max(0), stack.starts, dtype=np.float64) / stack.counts
        weight = BACKWARD * np.minimum(1, len(products) / stack.counts)
        return ((forward + weight * backward) / (1 + weight)).astype(np.float32)

    return lambda queries: np.stack([scores(query) for query in queries])


def _kind_of(array: Array, name: str, option: str) -> ResultKind:
    """With no kind given, results are vectors, and are refused if they look like anything else."""
    if array.matching:
        return "vectors" if array.matching == "track" else "segments"
    if array.values.ndim == 3 or (array.counts is not None and (array.counts != 1).any()):
        raise CsiError(f"{name} has several vectors for each track. If they are segments, give `{option} segments`.")
    if array.values.ndim == 2 and (pairs := pairwise_kind(array.values)):
        options = " or ".join(f"`{option} {kind}`" for kind in pairs.split(" or "))
        raise CsiError(f"{name} is a square matrix of {pairs} between tracks, not embeddings. Give {options}.")
    return "vectors"


def _has_form(array: Array, kind: ResultKind) -> bool:
    if not array.values.size:
        return False
    if array.counts is not None:
        return kind == "segments" or (kind == "vectors" and bool((array.counts == 1).all()))
    return array.values.ndim == (3 if kind == "segments" else 2)


def _stack(array: Array, name: str, tracks: Sequence[Track], rows: np.ndarray) -> Stack:
    """The tracks' vectors in their order, without padding. A track that has only padding keeps one row of it."""
    each_row = array.values if array.counts is None else Stack(array.values, array.counts)
    found = []
    for track, row in zip(tracks, rows, strict=True):
        vectors = np.atleast_2d(np.asarray(each_row[row]))
        if not np.isfinite(vectors).all():
            mend = "Mend it; segments are padded with zeros." if len(vectors) > 1 else "Embed that track again."
            raise OutOfStep(f"{name} holds NaN or infinity for the track {track.track!r} (row {row + 1}). {mend}")
        kept = vectors if array.matching else vectors[vectors.any(1)]
        found.append(kept if len(kept) else np.zeros((1, vectors.shape[1]), vectors.dtype))
    return Stack.of(found)


def _by_own_matching(array: Array, name: str, stack: Stack, rows: np.ndarray) -> Similarity:
    """A run's vectors.npz is scored as the workflow scores it. `stack` holds the vectors of its `rows`."""
    if array.matching not in MATCHINGS:
        raise CsiError(f"{name} asks for the matching {array.matching!r}, which this csi lacks.")
    try:
        whole = set_of(array.stored)
    except (KeyError, TypeError, ValueError):
        raise CsiError(f"{name} asks for the matching aligned, and has no frames. Name a run's vectors.npz.") from None
    tracks = [whole.tracks[row]._replace(vectors=vectors) for row, vectors in zip(rows, stack.tracks, strict=True)]
    return similarity_by(whole._replace(tracks=tracks))


def read_results(
    given: Any, kind: ResultKind | None, tracks: Sequence[Track], orders: Sequence[Order], option: str
) -> Results:
    """The results for `tracks` in a file or an array, whose rows follow one of the `orders` unless they are named.

    The first order lists every track. `option` is how the user gives a kind, for messages.
    """
    if kind not in (None, *get_args(ResultKind)):
        raise CsiError(f"The kind must be one of {', '.join(get_args(ResultKind))}, not {kind!r}.")
    if isinstance(given, Path):
        array, name = read_array(given, {track.track for track in orders[0].tracks}), str(given)
    else:
        array, name = as_array(given, "The array"), "The array"
    kind = kind or _kind_of(array, name, option)
    mend = f"As {kind}, it needs {SHAPES[kind]}. For results of another kind, give `{option} KIND`."
    if not _has_form(array, kind):
        held = f"has shape {array.values.shape}" if array.counts is None else "has an array for each track"
        raise CsiError(f"{name} {held}. {mend}")
    is_matrix = kind in ("distances", "similarities")
    rows, columns = line_up(array, given if isinstance(given, Path) else name, tracks, orders, is_matrix, mend)
    if is_matrix:
        matrix = Matrix(array.values, kind == "distances", tracks, rows, columns)
        matrix.check(name, option)
        return Results(matrix, matrix.is_collapsed(), kind)
    stack = _stack(array, name, tracks, rows)
    similarity = _by_own_matching(array, name, stack, rows) if array.matching else best_cosines(stack)
    return Results(similarity, is_collapsed(stack.vectors), kind)


def results_for(results: Path, kind: ResultKind | None, entries: Sequence[Entry], selection: Selection) -> Results:
    part = [entry for entry in entries if entry.within(selection)]
    tracks = [entry.track for entry in part if entry.key]
    orders = [
        Order("the data set's manifest", [entry.track for entry in entries]),
        Order(f"its {selection.part} part", [entry.track for entry in part]),
        Order("what has audio", tracks),
    ]
    return read_results(results, kind, tracks, orders, "kind:")


def check_outside(results: Path, kind: ResultKind | None, entries: Sequence[Entry], selection: Selection) -> None:
    """Raise what `score_outside` will, from all of a set's entries: its catalogue, or else its listed tracks.

    Until downloads have arrived nobody knows which tracks will be scored, so only the file itself is then checked.
    """
    if not entries:  # the set has yet to be listed
        read_array(results)
    part, unsure = [entry for entry in entries if entry.within(selection)], False
    if not any(entry.key for entry in part):
        unsure = any(entry.track.url and not (entry.track.path and entry.track.path.is_file()) for entry in part)
        gone = {entry.track.track for entry in part if entry.track.path and not entry.track.path.is_file()}
        entries = [entry if entry.track.track in gone else replace(entry, key="expected") for entry in entries]
    try:
        if any(entry.key and entry.within(selection) for entry in entries):
            results_for(results, kind, entries, selection)
    except OutOfStep:
        if not unsure:
            raise


def score_outside(
    results: Path,
    kind: ResultKind | None,
    catalogue: Path,
    selection: Selection,
    scores: Path,
    queries: Path,
    neighbours: Path,
) -> None:
    """The workflow's step. It scores the tracks that our own models are scored on, so that tests pair."""
    entries = list(read_catalogue(catalogue))
    part = [entry for entry in entries if entry.within(selection)]
    tracks = [entry.track for entry in part if entry.key]
    found = results_for(results, kind, entries, selection) if tracks else None

    def evaluate() -> Evaluated:
        assert found
        return evaluate_similarity(found.similarity, found.collapsed, tracks, len(part), NEIGHBOURS)

    write_part(part, evaluate, found.kind if found else kind or "vectors", None, (scores, queries, neighbours))
