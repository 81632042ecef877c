"""From scores to the tables, figures and page in the config's own folder, and to their copies in `results/`."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from csi.planning import places
from csi.planning.jobs.estimates import reading
from csi.planning.jobs.job import Job, Step, step
from csi.planning.latest import show, showing
from csi.planning.plan import Plan
from csi.planning.schema import FIGURES
from csi.settings import stable_hash


def all_scores(plan: Plan) -> list[Path]:
    return [places.scores(run, holdout.name) for run, holdout in plan.evaluations]


def all_altered(plan: Plan, table: str) -> list[Path]:
    return [path for cell in plan.scores for run in cell.runs for path in plan.altered_files(cell, run, table)]


def all_clip_scores(plan: Plan) -> list[Path]:
    return [places.clip_scores(*each) for each in plan.singing.evaluations]


def all_catalogues(plan: Plan) -> list[Path]:
    trained = filter(None, map(places.trained_on, plan.runs.values()))
    return list(dict.fromkeys([*map(places.catalogue, plan.needs), *trained]))


def _report(plan: Plan, inputs: list[Path], *shown: Any, **arguments: Any) -> Job:
    """It may read every catalogue, and fit a probe or a projection. It shows every cell, unless `shown` says what."""
    return Job(
        dict(config=plan.config, folder=plan.folder, **arguments),
        inputs=inputs,
        watched=lambda: [stable_hash(*shown or (plan.cells, plan.config.datasets, plan.omitted))],
        need=lambda: reading(plan, *plan.needs, seconds=300, megabytes=1_000),
    )


def table_step(function: str, *tables: str, charts: tuple[str, ...] = (), **options: Any) -> Callable[..., Step]:
    """It applies only if the plan has its table, since a study may have the name of another."""

    def outputs(plan: Plan) -> list[Path]:
        files = [path for name in tables for path in places.table(name, plan.folder)]
        return files + [path for name in charts for path in places.chart(name, plan.folder)]

    return step(function, outputs, applies=lambda plan: tables[0] in plan.tables, **options)


@table_step("csi.report.steps:write_tables", "scores")
def scores(plan: Plan) -> Job:
    """One row for each run on each test set."""
    return _report(plan, all_scores(plan), names=["scores"])


@table_step("csi.report.steps:write_tables", "differences")
def differences(plan: Plan) -> Job:
    """The paired test for each pair of models."""
    return _report(plan, all_scores(plan), names=["differences"])


@table_step("csi.report.steps:write_tables", "coverage", "leaks", "overlap")
def datasets(plan: Plan) -> Job:
    """Coverage, leaks and title overlap."""
    return _report(plan, all_catalogues(plan) + plan.leaks_files, names=["coverage", "leaks", "overlap"])


@table_step("csi.report.steps:write_tables", "audit")
def audit(plan: Plan) -> Job:
    """MAP for each value of a manifest's column."""
    shown = plan.cells, plan.config.datasets, plan.omitted, plan.config.evaluation.audit
    return _report(plan, all_scores(plan), *shown, names=["audit"])


@table_step("csi.report.excerpts:write_excerpts", "excerpts", charts=("excerpts",))
def excerpt_table(plan: Plan) -> Job:
    """MAP by the length of the query, as a table and a curve."""
    return _report(plan, all_scores(plan) + all_altered(plan, "excerpts"))


@table_step("csi.report.robustness:write_robustness", "robustness", charts=("robustness",))
def robustness(plan: Plan) -> Job:
    """MAP for each degradation of the query, as a table and curves."""
    shown = plan.cells, plan.config.datasets, plan.omitted, plan.config.evaluation.degrade
    return _report(plan, all_scores(plan) + all_altered(plan, "robustness"), *shown)


def _sung_cells(plan: Plan) -> tuple:
    return plan.singing.scores, plan.singing.studies, plan.config.singing.compare


@table_step("csi.report.steps:write_tables", "singing", log="singing")
def singing_table(plan: Plan) -> Job:
    """Utility and fairness of each transcriber on each test set."""
    return _report(plan, all_clip_scores(plan), *_sung_cells(plan), names=["singing"])


@step("csi.report.overview:write_chart", lambda plan: places.chart("scores", plan.folder), applies=all_scores)
def chart(plan: Plan) -> Job:
    """Every model's MAP in one figure."""
    return _report(plan, all_scores(plan))


def _study(plan: Plan, study: str) -> Job:
    if study in plan.singing.studies:
        _, sung = plan.singing.studies[study]
        runs = {run for cell in sung for seeds in (*cell.settings, cell.base) for run in seeds}
        inputs = [places.clip_scores(*each) for each in plan.singing.evaluations if each[0] in runs]
        return _report(plan, inputs, *_sung_cells(plan), name=study)
    planned = plan.studies[study]
    inputs = [places.scores(run, c.holdout.name) for c in planned.cells if c.holdout for run in c.runs + c.base]
    return _report(plan, [*dict.fromkeys(inputs), *datasets(plan).inputs], planned, plan.config.datasets, name=study)


@step("csi.report.steps:write_study", lambda plan, name: places.table(name, plan.folder))
def study(plan: Plan, study: str) -> Job:
    """One study's table."""
    return _study(plan, study)


@step("csi.report.steps:write_study", lambda plan, name: places.figure(name, plan.folder))
def figure(plan: Plan, study: str) -> Job:
    """One study's figure."""
    return _study(plan, study)


@step("csi.report.page:write_page", lambda plan: [places.page(plan.folder)])
def page(plan: Plan) -> Job:
    """Every result on one page."""
    own = scores, differences, datasets, audit, excerpt_table, robustness, singing_table, chart
    files = [path for each in own if each.applies(plan) for path in each.outputs(plan)]
    for name, planned in plan.all_studies.items():
        files += (figure if planned.kind in FIGURES else study).outputs(plan, name)
    return _report(plan, files)


def results(plan: Plan) -> list[Path]:
    """Every table and figure, and the page."""
    return [*page(plan).inputs, *page.outputs(plan)]


def default_targets(plan: Plan) -> list[Path]:
    """The results, and the models, features and matrices that no result reads."""
    saved = plan.evaluations if plan.config.evaluation.save_matrix else []
    matrices = [places.matrix(run, holdout.name) for run, holdout in saved]
    return [*results(plan), *matrices, *map(places.model, plan.contours), *map(places.catalogue, plan.extracted)]


def copies(plan: Plan) -> dict[Path, Path]:
    """Each place in `results/`, with the file of the config's own folder that it shows."""
    return {places.RESULTS / path.relative_to(plan.folder): path for path in results(plan)}


def show_results(plan: Plan, unmade: Collection[Path]) -> None:
    """Copy the config's files to `results/`, but not those that a run has still to make, or to make again."""
    with showing():
        made = {copy: file if file.exists() and file not in unmade else None for copy, file in copies(plan).items()}
        show(plan.folder, made)
