"""The queries that a model got most wrong, and what it ranked above their covers."""

from collections import defaultdict
from typing import NamedTuple

import pandas as pd

from csi.corpus.tracks import Track
from csi.planning import places
from csi.planning.cells import Cell
from csi.report.captions import description, model_label, tested_on
from csi.report.columns import Column, subtable
from csi.report.frames import read_frame, rows_of
from csi.report.grids import Grid
from csi.report.pairs import Pairs, Shown
from csi.report.remarks import explanations
from csi.report.results import Results, read_scores

MODELS, QUERIES, RIVALS = 4, 8, 3  # shown for each test set, model and query
DRAWN = 3  # of a model's queries
ABOVE = Column("Ranked above a cover (score)", "rivals")
NUMBERS = [Column("AP", "ap", ".3f"), Column("First cover's rank", "first_rank")]


def described(track: Track) -> str:
    words = " / ".join(filter(None, map(track.columns.get, ("title", "performer"))))
    return f"{words} [{track.track}]" if words else track.track


def ranked_above_covers(query: Track, neighbours: pd.DataFrame, tracks: dict[str, Track]) -> str:
    """A line for each of a query's first neighbours of other works, until its last cover is found."""
    covers = sum(each.work == query.work and each.role != "query" and each is not query for each in tracks.values())
    ranked = neighbours[neighbours["query"] == query.track]
    is_cover = ranked["work"] == query.work
    rivals = rows_of(ranked[~is_cover & (is_cover.cumsum() < covers)].head(RIVALS))
    return "\n".join(f"{each['rank']}. {described(tracks[each['track']])} ({each['score']:.3f})" for each in rivals)


class Misses(NamedTuple):
    table: Grid
    basis: str  # of the pictures: frames, segments or chroma
    pictures: dict[str, list[tuple[str, Shown]]]  # for a query, each of its pairs with a caption


def telling_pairs(query: Track, neighbours: pd.DataFrame, tracks: dict[str, Track]) -> dict[str, Track]:
    """By caption: the first cover that stands below a wrong track, and the first wrong track."""
    own = neighbours[neighbours["query"] == query.track].assign(is_cover=lambda rows: rows["work"] == query.work)
    order = own.sort_values(["score", "is_cover"], ascending=[False, True])  # in a tie, the wrong track comes first
    ranked = [tracks[name] for name in order["track"]]
    place = next((place for place, each in enumerate(ranked) if each.work != query.work), None)
    if place is None:  # its mistakes lie beyond the neighbours that are kept
        return {}
    further = (each for each in (*ranked[place:], *tracks.values()) if each not in (query, *ranked[:place]))
    cover = next((each for each in further if each.work == query.work and each.role != "query"), ranked[0])
    return {f"Its cover {described(cover)}": cover, f"The wrong track {described(ranked[place])}": ranked[place]}


def worst_queries(results: Results, cell: Cell) -> Misses:
    """One for each work, since its versions tend to fail together."""
    assert cell.holdout
    run, holdout = cell.runs[0], cell.holdout.name
    tracks = {entry.track.track: entry.track for entry in results.scored(cell)}
    queries, neighbours = read_frame(places.queries(run, holdout)), read_frame(places.neighbours(run, holdout))
    worst = queries[queries["ap"] < 1].sort_values("ap", kind="stable").drop_duplicates("work").head(QUERIES)
    rivals = [ranked_above_covers(tracks[name], neighbours, tracks) for name in worst["track"]]
    query = Column("Query", "track", write=lambda row: described(tracks[row["track"]]))
    notes = ["Every query ranks all its covers first."] if worst.empty else []
    notes += [*explanations([read_scores(run, cell)]), f"Run: {run}."]
    training = description(results.plan, cell)
    trained = f", trained on {training['training']}" if training["train"] else ""
    title = model_label(results.plan, cell) + trained
    pairs, rows, pictures = Pairs(results, cell), {name: row for row, name in enumerate(tracks)}, {}
    for name in worst["track"].head(DRAWN):
        others = telling_pairs(tracks[name], neighbours, tracks).items()
        drawn = [(caption, pairs.shown(rows[name], rows[other.track])) for caption, other in others]
        if found := [(caption, shown) for caption, shown in drawn if shown]:
            pictures[described(tracks[name])] = found
    return Misses(subtable(title, [query, ABOVE], NUMBERS, worst.assign(rivals=rivals), notes), pairs.basis, pictures)


def misses(results: Results) -> dict[str, list[Misses]]:
    """By test set: the first seed of the config's own models, then of the studies' best."""
    scenarios: dict[tuple, dict[str, Cell]] = defaultdict(dict)
    for cell in results.plan.cells:
        if cell.runs:
            scenarios[cell.train, cell.split, cell.holdout].setdefault(cell.runs[0], cell)
    found: dict[str, list[Misses]] = defaultdict(list)
    for cells in scenarios.values():
        scores = {cell: read_scores(run, cell) for run, cell in cells.items()}
        ranked = [cell for cell in scores if "map" in scores[cell]]
        ranked.sort(key=lambda cell: (cell not in results.plan.scores, -scores[cell]["map"]))
        if ranked:
            title = tested_on(results.config, ranked[0], scores[ranked[0]])
            found[title] += [worst_queries(results, cell) for cell in ranked[:MODELS]]
    return found
