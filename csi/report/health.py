"""Whether the seeds of one model worked, taken together: the facts that `remarks` puts into words."""

from typing import Any

from csi.metrics.chance import beats_chance
from csi.metrics.intervals import estimate
from csi.planning.plan import Cell
from csi.report.results import query_samples
from csi.report.scores import fitted, read_scores

HEALTH_COLUMNS = ["chance", "collapsed", "collapsed_seeds", "beats_chance", "query_works", "fitted", "unfitted_seeds"]


def health(runs: tuple[str, ...], cell: Cell) -> dict[str, Any]:
    """Of some runs on a cell's test set. One bad seed marks them all, but it is their mean that must beat chance."""
    assert cell.holdout
    scores = [read_scores(run, cell) for run in runs]
    chance, works = scores[0]["chance"], scores[0]["query_works"]
    mean_map = estimate(query_samples(runs, cell.holdout.name)["map"])
    collapsed = [each["collapsed"] for each in scores]
    fits = [fit for fit in map(fitted, runs) if fit is not None]
    return {
        "seeds": len(runs),
        "chance": chance,
        "collapsed": any(collapsed),
        "collapsed_seeds": collapsed.count(True),
        "beats_chance": beats_chance(mean_map, chance, works),
        "query_works": works,
        "fitted": all(fits) if fits else None,
        "unfitted_seeds": fits.count(False) if fits else None,
    }
