"""The step that writes one study's table."""

from pathlib import Path

from threadpoolctl import threadpool_limits

from csi.planning import places
from csi.planning.plan import Plan
from csi.planning.schema import Config
from csi.report.comparison import comparison_table
from csi.report.probes import probes_table
from csi.report.results import Results
from csi.report.statistics import statistics_table
from csi.report.tables import Table, write_table

TABLES = {"scores": comparison_table, "statistics": statistics_table, "probes": probes_table}


def study_table(results: Results, name: str) -> Table:
    planned = results.plan.studies[name]
    with threadpool_limits(1):  # the job was given one core
        return TABLES[planned.study.kind](results, planned)


def write_study(config: Config, name: str, folder: Path = places.RESULTS) -> None:
    write_table(name, study_table(Results(Plan(config)), name), folder)
