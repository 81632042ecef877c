"""The row that `csi score` gives for anyone's results, with a paired test against others."""

import logging
from pathlib import Path
from typing import Any

import numpy as np

from csi.evaluation.copies import copies_warning, same_recordings
from csi.evaluation.outside import read_results
from csi.evaluation.outside.row_order import Order
from csi.evaluation.scores import QUERY_COLUMNS, Evaluated, evaluate_similarity, query_rows
from csi.metrics.intervals import difference, keyed
from csi.report.remarks import failed, remarks
from csi.settings import ResultKind
from csi.storage.tables import write_csv

log = logging.getLogger(__name__)


def _evaluated(results: np.ndarray | Path, kind: ResultKind | None, order: Order, option: str) -> Evaluated:
    similarity, collapsed, _ = read_results(results, kind, order.tracks, [order], option)
    return evaluate_similarity(similarity, collapsed, order.tracks, len(order.tracks))


def score_results(
    results: np.ndarray | Path,
    kind: ResultKind | None,
    against: np.ndarray | Path | None,
    against_kind: ResultKind | None,
    order: Order,
    output: Path | None,
) -> dict[str, Any]:
    """`order` holds the manifest's tracks. `output` gets each query's scores."""
    found = _evaluated(results, kind, order, "--kind")
    scores, columns, rows = found.scores, QUERY_COLUMNS, query_rows(found.ranking, order.tracks)
    if against is not None:
        # Left unsaid, `vectors` lets a matrix of pairs be noticed.
        base = _evaluated(against, against_kind or (None if kind == "vectors" else kind), order, "--against-kind")
        scores |= {"against_map": base.scores["map"]} | keyed("difference", difference(found.sample, base.sample))
        columns = [*columns, "against_ap"]
        rows = [(*row, ap) for row, ap in zip(rows, base.ranking.average_precision.tolist(), strict=True)]
        if failed(base.scores):
            log.warning("The results in --against are marked '%s', so the test says little.", remarks(base.scores))
    if copies := same_recordings(order.tracks):
        log.warning("%s", copies_warning(copies))
    if output:
        write_csv(output, columns, rows)
    return scores
