"""The step that writes one study's table or figure, of covers or of singing."""

from pathlib import Path

from threadpoolctl import threadpool_limits

from csi.planning import places
from csi.planning.plan import Plan
from csi.planning.schema import Config
from csi.report.comparison import comparison_table
from csi.report.probes import probes_table
from csi.report.results import Results
from csi.report.singing_tables import sung_study_table
from csi.report.statistics import statistics_table
from csi.report.tables import write_table

TABLES = {"scores": comparison_table, "statistics": statistics_table, "probes": probes_table}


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
            write_table(name, TABLES[kind](results, plan.studies[name]), folder)


def write_study(config: Config, name: str, folder: Path = places.RESULTS) -> None:
    save_study(Results(Plan(config)), name, folder)
