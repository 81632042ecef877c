"""A study of kind `scores`: each model's retrieval over seeds, its gain over the plain encoder, and the paper's."""

from functools import cache

from csi.metrics.chance import FEW_WORKS
from csi.planning.plan import Cell, Plan, PlannedStudy
from csi.report import cells
from csi.report.cells import Record
from csi.report.results import PER_QUERY, Results, query_samples
from csi.report.scores import METRICS, base_cell
from csi.report.tables import Table

PUBLISHED = (
    "Paper: as the DisCover paper prints it, from one run. Diff.: ours minus the paper's. Its splits cannot be rebuilt "
    "exactly, and its downloads and training settings differ from ours, so the two compare only roughly."
)


def base_notes(plan: Plan, cell: Cell) -> list[str]:
    base = base_cell(plan, cell)
    if base.train == cell.train:
        return []
    return [f"{cell.model}'s gain is from the same model trained on {base.train}."]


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
        if cell.base:
            notes += base_notes(results.plan, cell)
        return record | {"notes": notes + [PUBLISHED] * ("published_map" in record)}

    keys = [key for metric in PER_QUERY for key in cells.estimate_keys(metric)] + cells.difference_keys("gain")
    ours, papers = [], []
    for metric in PER_QUERY:
        heading, decimals, best = METRICS[metric]
        ours.append(cells.mean_column(heading, metric, best, decimals))
        if metric == "map":
            ours += [cells.interval_column(metric), cells.plain_column("Chance", "chance", ".3f")]
        papers.append(cells.plain_column(f"Paper {heading}", f"published_{metric}", f".{decimals}f"))
        papers.append(cells.plain_column("Diff.", f"{metric}_minus_published", f"+.{decimals}f"))
    columns = [*ours, *cells.difference_columns("MAP gain", "gain"), *papers]
    return cells.cell_table(results, planned, measure, keys + [column.key for column in papers], columns, [])
