"""A study of kind `scores`: each model's retrieval over seeds, its gain over the plain encoder, and the paper's."""

from functools import cache

import numpy as np

from csi.metrics.intervals import Sample, by_work
from csi.report import cells
from csi.report.cells import Record
from csi.report.results import Results, read_rows
from csi.report.scores import METRICS
from csi.report.tables import Table
from csi.studies import places
from csi.studies.plan import Cell, PlannedStudy

PER_QUERY = {"map": "ap", "p10": "p10", "mr1": "first_rank"}  # in the order of a study's published figures
FEW_WORKS = 5
PUBLISHED = (
    "Paper: as the DisCover paper prints it, from one run. Diff.: ours minus the paper's. Its splits cannot be rebuilt "
    "exactly, and its downloads and training settings differ from ours, so the two compare only roughly."
)


def query_samples(runs: tuple[str, ...], holdout: str) -> dict[str, Sample]:
    """Each metric of some runs on one test set, for `csi.metrics.intervals`."""
    seeds = [list(read_rows(places.queries(run, holdout))) for run in runs]
    works = [row["work"] for row in seeds[0]]
    return {
        metric: by_work(np.array([[float(row[column]) for row in rows] for rows in seeds]), works)
        for metric, column in PER_QUERY.items()
    }


def comparison_table(results: Results, planned: PlannedStudy) -> Table:
    samples = cache(query_samples)

    def measure(cell: Cell) -> Record:
        assert cell.holdout
        own = samples(cell.runs, cell.holdout.name)
        record: Record = {}
        for metric, sample in own.items():
            record |= cells.estimated(metric, sample)
        if cell.base:
            record |= cells.compared("gain", own["map"], samples(cell.base, cell.holdout.name)["map"])
        for metric, value in zip(PER_QUERY, results.published(cell), strict=False):
            record |= {f"published_{metric}": value, f"{metric}_minus_published": record[metric] - value}
        works = len(own["map"].weights)
        notes = [f"Works with queries: only {works}, too few to trust the intervals or p."] * (works < FEW_WORKS)
        return record | {"notes": notes + [PUBLISHED] * ("published_map" in record)}

    keys = [key for metric in PER_QUERY for key in cells.estimate_keys(metric)] + cells.difference_keys("gain")
    ours, papers = [], []
    for metric in PER_QUERY:
        heading, decimals, best = METRICS[metric]
        ours += [cells.mean_column(heading, metric, best, decimals)] + [cells.interval_column(metric)] * (
            metric == "map"
        )
        papers.append(cells.plain_column(f"Paper {heading}", f"published_{metric}", f".{decimals}f"))
        papers.append(cells.plain_column("Diff.", f"{metric}_minus_published", f"+.{decimals}f"))
    columns = [*ours, *cells.difference_columns("MAP gain", "gain"), *papers]
    return cells.cell_table(results, planned, measure, keys + [column.key for column in papers], columns, [])
