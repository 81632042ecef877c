"""`csi report`: the tables, figures and page from whatever has finished.

They are made in a temporary folder and copied to `results/`. The workflow judges its work by the config's own folder,
which this leaves alone, so a part is never taken for the whole.
"""

import logging
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from csi.errors import CsiError
from csi.planning import places
from csi.planning.finished import finished_results, made_after, prepared_otherwise
from csi.planning.jobs.reports import all_altered, all_catalogues, all_clip_scores, all_scores, copies
from csi.planning.latest import show, showing
from csi.planning.plan import Plan
from csi.planning.schema import FIGURES
from csi.report.audit import audit_table
from csi.report.datasets import DATASET_TABLES
from csi.report.differences import differences_table
from csi.report.excerpts import save_excerpts
from csi.report.frames import frame_of
from csi.report.grids import Box, Grid
from csi.report.overview import save_overview
from csi.report.page import save_page
from csi.report.remarks import NOT_FINISHED
from csi.report.results import Results
from csi.report.robustness import save_robustness
from csi.report.scores import scores_table
from csi.report.singing_tables import singing_table
from csi.report.steps import save_study
from csi.report.tables import Table, write_table
from csi.report.unfinished import plan_so_far
from csi.storage.tables import Record

ATTEMPTS = 3  # a job that starts removes its old outputs, perhaps while they are being read

log = logging.getLogger(__name__)


class Draft:
    """The report of one moment, in a folder."""

    def __init__(self, plan: Plan, folder: Path) -> None:
        self.whole, self.folder = plan, folder
        self.foreign = prepared_otherwise(plan)
        self.has_data = not self.foreign and all(map(Path.exists, all_catalogues(plan)))
        altered = [*all_altered(plan, "excerpts"), *all_altered(plan, "robustness")]
        self.due = [*all_scores(plan), *altered, *all_clip_scores(plan)]
        self.done = finished_results(plan).intersection(self.due)
        self.results = Results(plan_so_far(plan, self.done))
        self.lacking: list[str] = []  # tables and figures that could not be made

    @property
    def warning(self) -> str:
        if len(self.done) == len(self.due) and not self.lacking:
            return ""
        return f"Not finished: {len(self.done):,} of the {len(self.due):,} evaluations are done."

    def attempt(
        self, name: str, title: str, ready: object, make: Callable[[], Table | None], drawn: bool = False
    ) -> None:
        """One that cannot be made yet keeps none of the others back. A table then says so in its place."""
        note = "Not finished."
        try:
            if ready:
                if table := make():
                    write_table(name, table, self.folder)
                return
        except CsiError as error:
            log.warning("%s cannot be made yet: %s", name, error)
            note = f"It cannot be made yet: {error}"
        self.lacking.append(name)
        if not drawn:
            short = Grid("", [[Box(NOT_FINISHED, unfinished=True)]], []) if name in self.whole.all_studies else None
            table = Table(title, frame_of([{"finished": False}]), [], [note], summary=short)
            write_table(name, table, self.folder)

    def write_tables(self) -> None:
        part = self.results.plan
        excerpts, degraded = (Results(plan_so_far(self.whole, self.done, each)) for each in ("excerpts", "robustness"))
        makers: dict[str, tuple[object, Callable[[], Table | None]]] = {
            "scores": (True, partial(scores_table, self.whole, self.done)),
            "differences": (len({cell.model for cell in part.scores}) > 1, partial(differences_table, self.results)),
            "audit": (part.evaluations, partial(audit_table, self.results)),
            "excerpts": (excerpts.plan.excerpt_cells, partial(save_excerpts, excerpts, self.folder)),
            "robustness": (degraded.plan.degraded_cells, partial(save_robustness, degraded, self.folder)),
            "singing": (True, partial(singing_table, part.singing)),
        }
        makers |= {name: (self.has_data, partial(make, self.whole)) for name, make in DATASET_TABLES.items()}
        for name in self.whole.tables:
            self.attempt(name, name.capitalize(), *makers[name])

    def write_studies(self) -> None:
        for name, study in self.whole.all_studies.items():
            make = partial(save_study, self.results, name, self.folder, *filter(None, [self.warning]))
            self.attempt(name, study.title, self.has_data or study.kind != "statistics", make, study.kind in FIGURES)

    def write(self) -> None:
        self.write_tables()
        self.write_studies()
        if self.whole.evaluations:
            chart = partial(save_overview, self.results, self.folder, *filter(None, [self.warning]))
            self.attempt("The chart", "", self.results.plan.evaluations, chart, drawn=True)
        save_page(self.results, self.whole.tables, self.folder, self.warning)


def _write_and_show(plan: Plan) -> Draft:
    places.REPORTS.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".draft-", dir=places.REPORTS) as temporary:
        (begun := Path(temporary, "begun")).touch()
        draft = Draft(plan, Path(temporary))
        draft.write()
        with showing():
            sources = {}
            for copy, final in copies(plan).items():
                drafted = draft.folder / final.relative_to(plan.folder)
                if (source := final if made_after(final, [begun]) else drafted).exists():  # a run may have got there
                    sources[copy] = source
            show(plan.folder, sources)
    if draft.foreign:
        page = places.page(plan.folder)
        kept = f" Its last finished report is {page}." if page.exists() else ""
        sets = ", ".join(draft.foreign)
        log.warning(
            "%s was last prepared with other settings, and has no results until this config runs.%s", sets, kept
        )
    return draft


def report_so_far(plan: Plan) -> Record:
    """Write the report, and say where it is and how much it holds."""
    for attempts_left in reversed(range(ATTEMPTS)):
        try:
            draft = _write_and_show(plan)
            break
        except FileNotFoundError:
            if not attempts_left:
                raise
    return {
        "page": str(places.REPORT),
        "tables": str(places.RESULTS / "tables"),
        "evaluations_done": len(draft.done),
        "evaluations": len(draft.due),
        "finished": not draft.warning,
    }
