"""Embeddings of a test set to its scores, each query's own, and each query's neighbours."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from csi.corpus.leaks import leaked_works
from csi.corpus.tracks import Track, select
from csi.errors import Damaged
from csi.metrics.ranking import Ranking, cosine, rank, relevant_rows
from csi.search.neighbours import nearest
from csi.settings import Selection, Split
from csi.storage.atomic import write_json
from csi.storage.tables import write_csv

NEIGHBOURS = 10


def rank_tracks(vectors: np.ndarray, tracks: Sequence[Track]) -> Ranking:
    return rank(cosine(vectors), [track.work for track in tracks], [track.role for track in tracks])


def summary(ranking: Ranking, scored: int, listed: int) -> dict[str, Any]:
    return {"tracks": scored, "queries": len(ranking.query), "coverage": scored / listed, **ranking.means()}


def score_part(
    embeddings: Path,
    catalogue: Path,
    selection: Selection,
    trained_on: Path | None,
    split: Split | None,
    scores: Path,
    queries: Path,
    neighbours: Path,
) -> None:
    """Score one part. A part that has nothing to query gets a `problem` in place of scores."""
    entries = select(catalogue, selection)
    tracks = [entry.track for entry in entries if entry.key]
    vectors = np.load(embeddings)
    if len(vectors) != len(tracks):
        raise Damaged(f"{embeddings} does not belong to {catalogue}. Delete it and run again to rebuild it.")
    each_query: list[tuple] = []
    hits: list[tuple] = []
    if relevant_rows([track.work for track in tracks], [track.role for track in tracks]):
        ranking = rank_tracks(vectors, tracks)
        result = summary(ranking, len(tracks), len(entries))
        trained = select(trained_on, Selection(split, "train")) if trained_on and split else []
        same_set = bool(trained_on and trained_on.parent == catalogue.parent)
        result["leaked_works"] = leaked_works(trained, entries, same_set)
        references = np.flatnonzero([track.role != "query" for track in tracks])
        found = nearest(vectors, ranking.query, references, NEIGHBOURS)
        for closest, row, *values in zip(found, *(column.tolist() for column in vars(ranking).values()), strict=True):
            query = tracks[row]
            each_query.append((query.track, query.work, *values))
            for place, (other, score) in enumerate(closest, 1):
                hits.append((query.track, place, tracks[other].track, tracks[other].work, round(score, 5)))
    else:
        result = {"problem": f"{len(tracks)} of its {len(entries)} tracks have audio, and none has another version"}
    write_csv(queries, ["track", "work", "ap", "p10", "first_rank", "nar"], each_query)
    write_csv(neighbours, ["query", "rank", "track", "work", "score"], hits)
    write_json(scores, result)
