"""A test set to its scores. The workflow, `evaluate` and `score` all come through `evaluate_similarity`."""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from csi.channels.embedded import EmbeddedSet, read_set
from csi.channels.query import Query
from csi.cores import limited_to
from csi.corpus.leaks import leaked_works, read_leaked, without_leaked
from csi.corpus.tracks import Entry, Track, select
from csi.errors import CsiError, Damaged
from csi.evaluation.similarity import helped_by, similarity_by
from csi.metrics.chance import beats_chance, chance_map
from csi.metrics.collapse import is_collapsed
from csi.metrics.intervals import Sample, by_work, estimate
from csi.metrics.ranking import Ranking, Similarity, is_one_work, rank, relevant_rows
from csi.settings import Selection, Split
from csi.storage.atomic import write_json
from csi.storage.tables import write_csv

NEIGHBOURS = 10
QUERY_COLUMNS = ["track", "work", "ap", "p10", "first_rank", "nar"]

log = logging.getLogger(__name__)


class Evaluated(NamedTuple):
    scores: dict[str, Any]  # with whether to believe them
    ranking: Ranking
    neighbours: list[tuple]  # rows of query, rank, track, work and score
    sample: Sample  # of each work's average precision


def closest(scores: np.ndarray, among: np.ndarray, count: int) -> np.ndarray:
    """The `count` of the tracks `among` that score highest, best first. Of equals, the earlier comes first."""
    if len(among) > count:
        among = among[scores[among] >= np.partition(scores[among], -count)[-count]]
    return among[np.argsort(-scores[among], kind="stable")[:count]]


def evaluate_set(
    embedded: EmbeddedSet, tracks: Sequence[Track], listed: int, keep: int = 0, queries: Sequence[Query] = ()
) -> Evaluated:
    """Rank the embedded `tracks`, of so many `listed`, and `keep` so many neighbours of each query.

    `queries` are the same tracks in any channels that join those of the matching.
    """
    collapsed = is_collapsed(np.concatenate([track.vectors for track in embedded.tracks]))
    similarity = similarity_by(embedded)
    if queries and embedded.calibration:
        similarity = helped_by(queries, similarity, embedded.calibration)
    return evaluate_similarity(similarity, collapsed, tracks, listed, keep)


def evaluate_similarity(
    similarity: Similarity, collapsed: bool, tracks: Sequence[Track], listed: int, keep: int = 0
) -> Evaluated:
    works, roles = [track.work for track in tracks], [track.role for track in tracks]
    references, neighbours = np.flatnonzero(np.array(roles) != "query"), []
    if relevant_rows(works, roles) and is_one_work(works, roles):
        fault = f"All {len(references)} tracks to search among are of one work, {works[references[0]]!r}, so any model"
        if not tracks[0].split:
            raise CsiError(f"{fault} would score a MAP of 1. Give each song its own `work`, or its own folder.")
        log.warning("%s scores a MAP of 1. Put more works in this part.", fault)  # the list's other parts may have them

    def keeping_neighbours(queries: np.ndarray) -> np.ndarray:
        block = similarity(queries)
        for query, scores in zip(queries, block, strict=True):
            for place, row in enumerate(closest(scores, references[references != query], keep), 1):
                score = round(float(scores[row]), 5)
                neighbours.append((tracks[query].track, place, tracks[row].track, works[row], score))
        return block

    ranking = rank(keeping_neighbours if keep else similarity, works, roles)
    sample = by_work(ranking.average_precision[None], [works[row] for row in ranking.query])
    found, query_works, chance = estimate(sample), len(sample.weights), chance_map(works, roles)
    scores = {
        "tracks": len(tracks),
        "queries": len(ranking.query),
        "coverage": len(tracks) / listed,
        **ranking.means(),
        "chance": chance,
        "collapsed": collapsed,
        "map_low": found.low,
        "map_high": found.high,
        "beats_chance": beats_chance(found, chance, query_works),
        "query_works": query_works,
    }
    return Evaluated(scores, ranking, neighbours, sample)


def query_rows(ranking: Ranking, tracks: Sequence[Track]) -> list[tuple]:
    """Under `QUERY_COLUMNS`."""
    rows = zip(*(column.tolist() for column in vars(ranking).values()), strict=True)
    return [(tracks[query].track, tracks[query].work, *values) for query, *values in rows]


def nothing_to_rank(entries: Sequence[Entry]) -> str:
    """Why no model can be scored on these listed tracks; empty if one can."""
    tracks = [entry.track for entry in entries if entry.key]
    works, roles = [track.work for track in tracks], [track.role for track in tracks]
    count = f"{len(tracks)} of its {len(entries)} tracks have audio"
    if not relevant_rows(works, roles):
        return f"{count}, and none has another version"
    return f"{count}, and all are of one work" if is_one_work(works, roles) else ""


def write_part(
    entries: Sequence[Entry],
    evaluate: Callable[[], Evaluated],
    matching: str,
    leaked: int | None,
    files: tuple[Path, Path, Path],
) -> None:
    """Write a part's scores, queries and neighbours. With nothing to rank, it gets a `problem` in place of scores."""
    tracks = [entry.track for entry in entries if entry.key]
    result: dict[str, Any]
    if problem := nothing_to_rank(entries):
        result, each_query, hits = {"problem": problem}, [], []
    else:
        found = evaluate()
        result = found.scores | {"leaked_works": leaked}
        each_query, hits = query_rows(found.ranking, tracks), found.neighbours
    scores, queries, neighbours = files
    write_csv(queries, QUERY_COLUMNS, each_query)
    write_csv(neighbours, ["query", "rank", "track", "work", "score"], hits)
    write_json(scores, result | {"matching": matching})


def score_part(
    vectors: Path,
    catalogue: Path,
    selection: Selection,
    trained_on: Path | None,
    split: Split | None,
    scores: Path,
    queries: Path,
    neighbours: Path,
    threads: int = 1,
    leaks: Path | None = None,
    left_out: Path | None = None,
) -> None:
    """The workflow's step. Some matchings use the `threads`. The `leaks` were trained on unless `left_out`."""
    entries = select(catalogue, selection)
    tracks = [entry.track for entry in entries if entry.key]
    embedded = read_set(vectors)
    if len(embedded.tracks) != len(tracks):
        raise Damaged(f"{vectors} does not belong to {catalogue}. Delete it and run again to rebuild it.")
    trained = select(trained_on, Selection(split, "train")) if trained_on and split else []
    same_set = bool(trained_on and trained_on.parent == catalogue.parent)
    kept = [] if left_out else read_leaked(leaks, split)
    copied = {each.held_track for each in kept if each.part == "train" and each.held_set == catalogue.parent.name}
    leaked = leaked_works(without_leaked(trained, left_out, split), entries, same_set, copied)
    evaluate = partial(evaluate_set, embedded, tracks, len(entries), NEIGHBOURS)
    with limited_to(threads):
        write_part(entries, evaluate, embedded.matching, leaked, (scores, queries, neighbours))
