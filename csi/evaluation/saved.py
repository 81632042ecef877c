"""A test set's whole matrix of similarities, saved in the form in which `csi score` reads another system's.

It has a row for each track that may be a query, and a column for each that may be found, in the catalogue's order.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from csi.channels.embedded import read_set
from csi.cores import limited_to
from csi.corpus.tracks import Entry, Track, read_catalogue, select
from csi.errors import Damaged
from csi.evaluation.outside import results_for
from csi.evaluation.outside.matrices import Matrix
from csi.evaluation.outside.row_order import ABSENT
from csi.evaluation.scores import NEIGHBOURS, Evaluated, evaluate_similarity, write_part
from csi.evaluation.similarity import similarity_by
from csi.metrics.ranking import BLOCK, Similarity
from csi.settings import ResultKind, Selection
from csi.storage.atomic import replacing
from csi.storage.tables import write_csv


def usable(entries: Sequence[Entry]) -> list[Track]:
    return [entry.track for entry in entries if entry.key]


def _axes(tracks: Sequence[Track]) -> list[np.ndarray]:
    return [np.flatnonzero([track.role != other for track in tracks]) for other in ("reference", "query")]


def _foreign(path: Path) -> Damaged:
    return Damaged(f"{path} does not belong to its catalogue. Delete it and run again to rebuild it.")


def write_matrix(path: Path, similarity: Similarity | None, tracks: Sequence[Track]) -> None:
    """A few rows at a time, in the scores' own precision. A manifest beside it names the tracks, if there are any."""
    queries, references = _axes(tracks)
    write_csv(path.with_suffix(".csv"), ["track", "work", "role"], [(t.track, t.work, t.role) for t in tracks])
    with replacing(path) as temporary, temporary.open("wb") as file:
        if not (similarity and len(queries)):
            np.save(file, np.empty((len(queries), len(references)), np.float32))
            return
        step = max(1, BLOCK // len(tracks))
        for first in range(0, len(queries), step):
            block = similarity(queries[first : first + step])[:, references]
            if not first:
                header = {"descr": block.dtype.str, "fortran_order": False, "shape": (len(queries), len(references))}
                np.lib.format.write_array_header_1_0(file, header)
            file.write(block.tobytes())


def read_matrix(path: Path, tracks: Sequence[Track]) -> Matrix:
    values, axes = np.load(path, mmap_mode="r"), _axes(tracks)
    if values.shape != tuple(map(len, axes)):
        raise _foreign(path)
    rows, columns = np.full((2, len(tracks)), ABSENT)
    rows[axes[0]], columns[axes[1]] = map(np.arange, values.shape)
    return Matrix(values, False, tracks, rows, columns)


def score_matrix(
    matrix: Path, entries: Sequence[Entry], matching: str, leaked: int | None, files: tuple[Path, Path, Path]
) -> None:
    def evaluate() -> Evaluated:
        saved = read_matrix(matrix, tracks := usable(entries))
        return evaluate_similarity(saved, saved.is_collapsed(), tracks, len(entries), NEIGHBOURS)

    write_part(entries, evaluate, matching, leaked, files)


def save_of_model(vectors: Path, catalogue: Path, selection: Selection, matrix: Path, threads: int) -> None:
    """The workflow's step."""
    tracks, embedded = usable(select(catalogue, selection)), read_set(vectors)
    if len(embedded.tracks) != len(tracks):
        raise _foreign(vectors)
    with limited_to(threads):
        write_matrix(matrix, similarity_by(embedded) if tracks else None, tracks)


def save_of_outside(
    results: Path, kind: ResultKind | None, catalogue: Path, selection: Selection, matrix: Path
) -> None:
    """The workflow's step."""
    entries = list(read_catalogue(catalogue))
    tracks = usable([entry for entry in entries if entry.within(selection)])
    write_matrix(matrix, results_for(results, kind, entries, selection).similarity if tracks else None, tracks)
