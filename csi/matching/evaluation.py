"""Embeddings of a test set to its scores, each query's own, and each query's neighbours."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from csi.corpus.leaks import leaked_works
from csi.corpus.tracks import Track, select
from csi.errors import Damaged
from csi.matching.neighbours import nearest
from csi.matching.scores import Stack, similarity
from csi.metrics.chance import beats_chance, chance_map
from csi.metrics.collapse import is_collapsed
from csi.metrics.intervals import by_work, estimate
from csi.metrics.ranking import Ranking, cosine, rank, relevant_rows
from csi.settings import Selection, Split
from csi.storage.atomic import write_json
from csi.storage.tables import write_csv

NEIGHBOURS = 10


def rank_tracks(vectors: np.ndarray | Stack, tracks: Sequence[Track]) -> Ranking:
    """By the cosine of whole tracks, or by matching segments."""
    scores = similarity(vectors) if isinstance(vectors, Stack) else cosine(vectors)
    return rank(scores, [track.work for track in tracks], [track.role for track in tracks])


def _by_segments(
    stack: Stack, tracks: Sequence[Track], references: np.ndarray
) -> tuple[Ranking, list[list[tuple[int, float]]]]:
    """The ranking and each query's neighbours, from one round of matching."""
    match, found = similarity(stack), []

    def noting(queries: np.ndarray) -> np.ndarray:
        scores = match(queries)
        for query, row in zip(queries, scores, strict=True):
            best = references[np.argsort(-row[references], kind="stable")[: NEIGHBOURS + 1]]
            found.append([(int(other), float(row[other])) for other in best if other != query][:NEIGHBOURS])
        return scores

    return rank(noting, [track.work for track in tracks], [track.role for track in tracks]), found


def summary(ranking: Ranking, vectors: np.ndarray | Stack, tracks: Sequence[Track], listed: int) -> dict[str, Any]:
    """The scores of the `vectors` that were ranked, and whether to believe them."""
    works = [track.work for track in tracks]
    sample = by_work(ranking.average_precision[None], [works[row] for row in ranking.query])
    found, query_works = estimate(sample), len(sample.weights)
    chance = chance_map(works, [track.role for track in tracks])
    return {
        "tracks": len(tracks),
        "queries": len(ranking.query),
        "coverage": len(tracks) / listed,
        **ranking.means(),
        "chance": chance,
        "collapsed": is_collapsed(vectors.vectors if isinstance(vectors, Stack) else vectors),
        "map_low": found.low,
        "map_high": found.high,
        "beats_chance": beats_chance(found, chance, query_works),
        "query_works": query_works,
    }


def score_part(
    embeddings: Path,
    catalogue: Path,
    selection: Selection,
    trained_on: Path | None,
    split: Split | None,
    scores: Path,
    queries: Path,
    neighbours: Path,
    segments: Path | None = None,
) -> None:
    """Score one part, by its `segments` if given. A part with nothing to query gets a `problem` in place of scores."""
    entries = select(catalogue, selection)
    tracks = [entry.track for entry in entries if entry.key]
    vectors = np.load(embeddings)
    stack = None
    if segments:
        with np.load(segments) as stored:
            stack = Stack(stored["vectors"], stored["counts"])
    if len(vectors) != len(tracks) or (stack and len(stack.counts) != len(tracks)):
        raise Damaged(
            f"{segments or embeddings} does not belong to {catalogue}. Delete it and run again to rebuild it."
        )
    each_query: list[tuple] = []
    hits: list[tuple] = []
    if relevant_rows([track.work for track in tracks], [track.role for track in tracks]):
        references = np.flatnonzero([track.role != "query" for track in tracks])
        if stack:
            ranking, found = _by_segments(stack, tracks, references)
        else:
            ranking = rank_tracks(vectors, tracks)
            found = list(nearest(vectors, ranking.query, references, NEIGHBOURS))
        result = summary(ranking, stack or vectors, tracks, len(entries))
        trained = select(trained_on, Selection(split, "train")) if trained_on and split else []
        same_set = bool(trained_on and trained_on.parent == catalogue.parent)
        result["leaked_works"] = leaked_works(trained, entries, same_set)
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
