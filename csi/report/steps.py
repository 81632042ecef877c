"""The steps that write the config's own tables, and a study's table or figure."""

import logging
from collections.abc import Callable, Iterable
from pathlib import Path

from threadpoolctl import threadpool_limits

from csi.planning import places
from csi.planning.plan import Plan
from csi.planning.schema import Config
from csi.report.audit import audit_table
from csi.report.comparison import comparison_table
from csi.report.datasets import DATASET_TABLES
from csi.report.differences import differences_table
from csi.report.probes import probes_table
from csi.report.results import Results
from csi.report.scores import scores_table
from csi.report.singing_tables import singing_table, sung_study_table
from csi.report.statistics import statistics_table
from csi.report.tables import Table, write_table

TABLES: dict[str, Callable[[Plan], Table]] = {
    "scores": scores_table,
    "differences": lambda plan: differences_table(Results(plan)),
    "audit": lambda plan: audit_table(Results(plan)),
    "singing": lambda plan: singing_table(plan.singing),
    **DATASET_TABLES,
}
STUDY_TABLES = {"scores": comparison_table, "statistics": statistics_table, "probes": probes_table}

log = logging.getLogger(__name__)


def write_tables(config: Config, names: Iterable[str], folder: Path = places.RESULTS) -> None:
    plan = Plan(config)
    for name in names:
        write_table(name, table := TABLES[name](plan), folder)
        if name == "leaks" and len(table.frame):
            log.warning("The data leaks. %s See %s.", " ".join(table.subtables[0].notes), places.table(name)[0])


def save_study(results: Results, name: str, folder: Path, *warnings: str) -> None:
    """Only a figure loads matplotlib. The poster shows the `warnings`."""
    plan, kind = results.plan, results.plan.all_studies[name].kind
    if kind == "projection":
        from csi.report.projection import save_projections

        save_projections(results, name, folder)
    elif kind == "pictures":
        from csi.report.singing_figure import save_poster

        save_poster(plan.singing, name, folder, *warnings)
    elif name in plan.singing.studies:
        write_table(name, sung_study_table(plan.singing, name), folder)
    else:
        with threadpool_limits(1):  # the job was given one core
            write_table(name, STUDY_TABLES[kind](results, plan.studies[name]), folder)


def write_study(config: Config, name: str, folder: Path = places.RESULTS) -> None:
    save_study(Results(Plan(config)), name, folder)
