"""`tables/robustness` and `figures/robustness`: each model's retrieval when the query's sound is degraded."""

from pathlib import Path

from matplotlib.figure import Figure

from csi.corpus.tracks import grouped
from csi.features.degradations import CLEAN, KINDS
from csi.planning import places
from csi.planning.cells import Cell
from csi.planning.plan import Plan
from csi.planning.schema import Config
from csi.report import captions, figures
from csi.report.altered import NUMBERS, READING, Chart, altered_record, chart_notes, columns_with
from csi.report.columns import Column, subtable
from csi.report.folds import pooled
from csi.report.frames import frame_of
from csi.report.remarks import explanations
from csi.report.results import PER_QUERY, Results, by_test_set, files_of, read_rows
from csi.report.tables import Table, write_table
from csi.storage.tables import Record

COLUMNS = columns_with("degradation", "level", "strength")
LABELS = [Column("Model", "model"), Column("Degradation", "degradation"), Column("Strength", "strength")]
METHOD = "Each query is degraded in the same way for every model, and searches the clean tracks without its own."


def degraded_records(results: Results, cell: Cell) -> list[Record]:
    plain, records = results.record(cell, *PER_QUERY), []
    for name, each in results.plan.degradations.items():
        seeds = [read_rows(files_of(places.degraded, run, cell, name)) for run in cell.runs]
        record = altered_record(plain, seeds)
        records.append(record | {"degradation": each.kind, "level": each.level, "strength": each.strength or None})
    return records


def draw_curves(plan: Plan, sets: dict[str, list[Record]], notes: list[str]) -> Figure:
    """A panel for each test set and kind, which begins with the clean query."""
    kinds = plan.config.evaluation.degrade
    chart = Chart(plan, [record for records in sets.values() for record in records], len(sets) * len(kinds))
    for title, records in sets.items():
        for kind in kinds:
            axes = chart.panel(f"{title}: {kind}", KINDS[kind].title, records[0]["chance"])
            labels = ["clean", *KINDS[kind].strengths]
            axes.set_xticks(range(len(labels)), labels)
            drawn = (record for record in records if record["degradation"] in (CLEAN, kind))
            models = grouped(drawn, lambda record: record["model"])
            for number, (model, own) in enumerate(models.items()):
                aside = (number - (len(models) - 1) / 2) / 5 / len(models)  # so that intervals do not cover each other
                across = [each["level"] + aside for each in own]
                axes.plot(across, [each["map"] for each in own], linewidth=1.5, **chart.styles[model])
                chart.points(axes, across, own)
    return chart.finished(notes)


def save_robustness(results: Results, folder: Path) -> None:
    plan, sets, shown = results.plan, {}, []
    for cells, scores in by_test_set(pooled(plan.config, plan.degraded_cells), lambda cell: cell.test):
        by_model = [degraded_records(results, cell) for cell in cells]
        rows = [record for alike in zip(*by_model, strict=True) for record in alike]
        notes = explanations(rows) + captions.few_works(scores["query_works"])
        frame = frame_of([row | {"query": f"{row['degradation']} {row['level']}"} for row in rows])
        shown.append(
            subtable(captions.caption(plan, cells, scores), LABELS, NUMBERS, frame, notes, best_of_each="query")
        )
        sets[captions.holdout_label(plan.config, cells[0])] = rows
    records, missing = [record for rows in sets.values() for record in rows], []
    if lacking := dict.fromkeys(f"{c.model} on {c.test}" for c in plan.scores if c not in plan.degraded_cells):
        missing.append(f"These have no model's file or no audio, and so cannot be degraded: {', '.join(lacking)}.")
    units = "; ".join(f"{kind}: {KINDS[kind].title}" for kind in plan.config.evaluation.degrade)
    notes = [f"{METHOD} Strengths are, for {units}.", READING, *missing, *plan.omitted]
    notes += captions.model_notes(plan, plan.degraded_cells)
    write_table("robustness", Table("Degraded queries", frame_of(records, COLUMNS)[COLUMNS], shown, notes), folder)
    drawn = chart_notes(plan, [record for record in records if not record["level"]], missing)
    with figures.plain_text():
        figures.save_chart("robustness", draw_curves(plan, sets, drawn), COLUMNS, records, folder)


def write_robustness(config: Config, folder: Path = places.RESULTS) -> None:
    save_robustness(Results(Plan(config)), folder)
