"""The step that writes one study's table."""

from threadpoolctl import threadpool_limits

from csi.planning.plan import Plan
from csi.planning.schema import Config
from csi.report.comparison import comparison_table
from csi.report.probes import probes_table
from csi.report.results import Results
from csi.report.statistics import statistics_table
from csi.report.tables import write_table

TABLES = {"scores": comparison_table, "statistics": statistics_table, "probes": probes_table}


def write_study(config: Config, name: str) -> None:
    plan = Plan(config)
    planned = plan.studies[name]
    with threadpool_limits(1):  # the job was given one core
        write_table(name, TABLES[planned.study.kind](Results(plan), planned))
