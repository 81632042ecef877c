"""The queries that a model got most wrong, and what it ranked above their covers."""

import csv
from collections import Counter, defaultdict
from pathlib import Path

from csi.corpus.tracks import Track
from csi.planning import places
from csi.planning.plan import Cell
from csi.report.captions import model_label, tested_on, training_record
from csi.report.grids import Subtable
from csi.report.remarks import explanations
from csi.report.results import Results, read_rows, read_scores
from csi.storage.tables import unguarded

MODELS, QUERIES, RIVALS = 4, 8, 3  # shown for each test set, model and query


def described(track: Track) -> str:
    words = " / ".join(filter(None, map(track.columns.get, ("title", "performer"))))
    return f"{words} [{track.track}]" if words else track.track


def ranked_above_covers(neighbours: Path, queries: list[str], tracks: dict[str, Track]) -> dict[str, list[str]]:
    """For each query, its neighbours of other works, until its last cover is found."""
    references = Counter(track.work for track in tracks.values() if track.role != "query")
    unfound = {name: references[tracks[name].work] for name in queries}
    for name in queries:
        if tracks[name].role == "both":
            unfound[name] -= 1  # it is no cover of itself
    rivals = defaultdict(list)
    with neighbours.open(encoding="utf-8", newline="") as file:
        for query, rank, track, work, score in csv.reader(file):
            if not unfound.get(query := unguarded(query)):
                continue
            if unguarded(work) == tracks[query].work:
                unfound[query] -= 1
            else:
                rivals[query].append(f"{rank}. {described(tracks[unguarded(track)])} ({float(score):.3f})")
    return rivals


def worst_queries(results: Results, cell: Cell) -> Subtable:
    """One for each work, since its versions tend to fail together."""
    assert cell.holdout
    run, holdout = cell.runs[0], cell.holdout.name
    tracks = {entry.track.track: entry.track for entry in results.scored(cell)}
    missed = (row for row in read_rows(places.queries(run, holdout)) if float(row["ap"]) < 1)
    by_work: dict[str, dict[str, str]] = {}
    for row in sorted(missed, key=lambda row: float(row["ap"])):
        by_work.setdefault(row["work"], row)
    worst = {row["track"]: row for row in list(by_work.values())[:QUERIES]}
    rivals = ranked_above_covers(places.neighbours(run, holdout), list(worst), tracks)
    rows: list[list] = [
        [described(tracks[name]), "\n".join(rivals[name][:RIVALS]), f"{float(row['ap']):.3f}", row["first_rank"]]
        for name, row in worst.items()
    ]
    notes = [] if rows else ["Every query ranks all its covers first."]
    notes += explanations([read_scores(run, cell)])
    headings = ["Query", "Ranked above a cover (score)", "AP", "First cover's rank"]
    training = training_record(results.plan, cell)
    trained = f", trained on {training['training']}" if training["train"] else ""
    return Subtable(model_label(results.plan, cell) + trained, headings, rows, [*notes, f"Run: {run}."], labels=2)


def misses(results: Results) -> dict[str, list[Subtable]]:
    """By test set: the first seed of the config's own models, then of the studies' best."""
    scenarios: dict[tuple, dict[str, Cell]] = defaultdict(dict)
    for cell in results.plan.cells:
        if cell.runs:
            scenarios[cell.train, cell.split, cell.holdout].setdefault(cell.runs[0], cell)
    found: dict[str, list[Subtable]] = defaultdict(list)
    for cells in scenarios.values():
        scores = {cell: read_scores(run, cell) for run, cell in cells.items()}
        ranked = [cell for cell in scores if "map" in scores[cell]]
        ranked.sort(key=lambda cell: (cell not in results.plan.scores, -scores[cell]["map"]))
        if ranked:
            title = tested_on(results.config, ranked[0], scores[ranked[0]])
            found[title] += [worst_queries(results, cell) for cell in ranked[:MODELS]]
    return found
