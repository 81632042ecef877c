"""A study of kind `scores`: each model's retrieval over seeds, its gain over its base, and the paper's."""

from functools import partial

from csi.metrics.intervals import Difference, Estimate, difference, keyed, keys_of
from csi.planning.cells import Cell
from csi.planning.plan import PlannedStudy
from csi.report import columns
from csi.report.captions import few_works
from csi.report.cells import Layout, cell_table
from csi.report.results import PER_QUERY, Results
from csi.report.scores import CHANCE, MAP, MR1, P10, base_cell
from csi.report.tables import Table
from csi.storage.tables import Record

PUBLISHED = (
    "Paper: as the DisCover paper prints it, from one run. Diff.: ours minus the paper's. Its splits cannot be rebuilt "
    "exactly, and its downloads and training settings differ from ours, so the two compare only roughly."
)


def retrieval(results: Results, cell: Cell) -> Record:
    record, own = results.record(cell, *PER_QUERY), results.samples(cell.runs, cell)["map"]
    notes = few_works(len(own.weights))
    if cell.base:
        record |= keyed("gain", difference(own, results.samples(cell.base, cell)["map"]))
        if (elsewhere := base_cell(results.plan, cell).train) != cell.train:
            notes.append(f"{cell.model}'s gain is from the same model trained on {elsewhere}.")
    if published := results.published(cell):
        notes.append(PUBLISHED)
        for metric, value in zip(PER_QUERY, published, strict=False):
            record |= {f"published_{metric}": value, f"{metric}_minus_published": record[metric] - value}
    return record | {"notes": notes}


def comparison_table(results: Results, planned: PlannedStudy) -> Table:
    shown = MAP, P10, MR1
    mean_map, *other_means = (columns.mean_column(each.heading, each.key, each.form, each.best) for each in shown)
    papers = [column for each in shown for column in columns.paper_columns(each.heading, each.key, each.form)]
    numbers = [mean_map, columns.interval_column("MAP", "map", ".3f"), CHANCE, *other_means]
    numbers += [*columns.change_columns("MAP gain", "gain", ".3f"), columns.p_column("gain"), *papers]
    keys = [key for metric in PER_QUERY for key in keys_of(metric, Estimate)]
    keys += keys_of("gain", Difference) + [column.key for column in papers]
    layout = Layout(keys, numbers, list(map(columns.with_arrow, shown)), {"map": "gain"})
    return cell_table(results, planned, partial(retrieval, results), layout)
