"""The queries that a model got most wrong, and what it ranked above their covers."""

import csv
from collections import Counter, defaultdict

from csi.corpus.tracks import Track
from csi.planning import places
from csi.planning.plan import Cell
from csi.report.remarks import explanations
from csi.report.results import Results, read_rows
from csi.report.scores import caption, model_name, read_scores
from csi.report.tables import Block
from csi.storage.tables import unguarded

MODELS, QUERIES, RIVALS = 4, 8, 3  # shown for each test set, model and query


def described(track: Track) -> str:
    words = " / ".join(filter(None, map(track.columns.get, ("title", "performer"))))
    return f"{words} [{track.track}]" if words else track.track


def worst_queries(results: Results, cell: Cell) -> Block:
    """One for each work, since its versions tend to fail together."""
    assert cell.holdout
    run, holdout = cell.runs[0], cell.holdout.name
    tracks = {entry.track.track: entry.track for entry in results.scored(cell)}
    missed = (row for row in read_rows(places.queries(run, holdout)) if float(row["ap"]) < 1)
    by_work: dict[str, dict[str, str]] = {}
    for row in sorted(missed, key=lambda row: float(row["ap"])):
        by_work.setdefault(row["work"], row)
    worst = list(by_work.values())[:QUERIES]
    rivals: dict[str, list[str]] = {row["track"]: [] for row in worst}
    references = Counter(track.work for track in tracks.values() if track.role != "query")
    unfound = {name: references[tracks[name].work] - (tracks[name].role == "both") for name in rivals}
    with places.neighbours(run, holdout).open(encoding="utf-8", newline="") as file:
        for query, rank, track, work, score in csv.reader(file):
            if not unfound.get(query := unguarded(query)):
                continue
            if unguarded(work) == tracks[query].work:
                unfound[query] -= 1
            else:
                rivals[query].append(f"{rank}. {described(tracks[unguarded(track)])} ({float(score):.3f})")
    rows = [
        [described(tracks[name]), "\n".join(rivals[name][:RIVALS]), f"{float(row['ap']):.3f}", row["first_rank"]]
        for name, row in zip(rivals, worst, strict=True)
    ]
    notes = [] if rows else ["Every query ranks all its covers first."]
    notes += explanations([read_scores(run, cell)])
    headings = ["Query", "Ranked above a cover (cosine)", "AP", "First cover's rank"]
    return Block(f"{model_name(results.plan, cell)} ({run})", headings, rows, notes, labels=2)


def misses(results: Results) -> dict[str, list[Block]]:
    """By test set: the first seed of the config's own models, then of the studies' best."""
    groups: dict[tuple, dict[str, Cell]] = defaultdict(dict)
    for cell in results.plan.cells:
        if cell.runs:
            groups[cell.train, cell.split, cell.holdout].setdefault(cell.runs[0], cell)
    found = {}
    for cells in groups.values():
        scores = {run: read_scores(run, cell) for run, cell in cells.items()}
        scored = (run for run in cells if "map" in scores[run])
        if runs := sorted(scored, key=lambda run: (cells[run] not in results.plan.scores, -scores[run]["map"]))[
            :MODELS
        ]:
            title = caption(results.config, cells[runs[0]], scores[runs[0]])
            found[title] = [worst_queries(results, cells[run]) for run in runs]
    return found
