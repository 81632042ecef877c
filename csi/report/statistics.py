"""A study of kind `statistics`: the size of each data set, as listed and as obtained."""

import pandas as pd

from csi.corpus.tracks import Entry
from csi.planning.plan import PlannedStudy
from csi.report.captions import SYNTHETIC, dataset_label, is_synthetic
from csi.report.columns import Column, paper_columns, subtable
from csi.report.frames import frame_of
from csi.report.grids import Grid
from csi.report.results import Results
from csi.report.summaries import summary
from csi.report.tables import Table
from csi.storage.tables import Record

SIZES = {"works": ",.0f", "tracks": ",.0f", "versions": ".1f"}  # in the order of a study's published figures
FORMS = SIZES | {"hours": ",.2f"}


def sizes(entries: list[Entry], state: str) -> Record:
    works = len({entry.track.work for entry in entries})
    measured = all(entry.key for entry in entries)  # a length comes from the audio
    hours = sum(float(entry.track.columns["seconds"]) for entry in entries) / 3600 if measured else None
    values = (works, len(entries), len(entries) / works if works else None, hours)
    return {f"{state}_{name}": value for name, value in zip(FORMS, values, strict=True)}


def size_columns(state: str) -> list[Column]:
    return [Column(name.title(), f"{state}_{name}", form) for name, form in FORMS.items()]


def dataset_record(results: Results, planned: PlannedStudy, dataset: str) -> Record:
    listed, kind = results.entries(dataset), results.config.datasets[dataset].kind
    obtained = [entry for entry in listed if entry.key]
    record: Record = {"dataset": dataset, "kind": kind, "synthetic": is_synthetic(results.config, dataset)}
    record |= sizes(listed, "listed") | sizes(obtained, "obtained") | {"coverage": len(obtained) / len(listed)}
    if results.is_papers(dataset):
        for name, value in zip(SIZES, planned.study.published.get(kind, ()), strict=False):
            record |= {f"published_{name}": value, f"{name}_minus_published": record[f"listed_{name}"] - value}
    return record


def size_summary(frame: pd.DataFrame, labels: list[Column]) -> Grid:
    states = [
        frame.rename(columns={f"{state}_{name}": name for name in SIZES}).assign(across=f"As {state}")
        for state in ("listed", "obtained")
    ]
    both = pd.concat([each[["dataset", "across", *SIZES]] for each in states], ignore_index=True)
    numbers = [Column(name.title(), name, form) for name, form in SIZES.items()]
    return summary(both.assign(scenario="", section="", reason=""), labels, numbers, {})


def statistics_table(results: Results, planned: PlannedStudy) -> Table:
    config = results.config
    named = (name.partition(":")[0] for name in (config.train, config.collection, *results.plan.tests) if name)
    labels = [Column("Data set", "dataset", write=lambda record: dataset_label(config, record["dataset"]))]
    listed, obtained = size_columns("listed"), [*size_columns("obtained"), Column("Coverage", "coverage", ".1%")]
    papers = [column for name, form in SIZES.items() for column in paper_columns(name, name, form)]
    header = ["dataset", "kind", "synthetic", *(column.key for column in listed + obtained + papers)]
    frame = frame_of((dataset_record(results, planned, dataset) for dataset in dict.fromkeys(named)), header)
    note = "Versions: the mean number of tracks of a work. Hours are known only where every track was obtained."
    shown = [subtable("As listed", labels, listed, frame, [note]), subtable("As obtained", labels, obtained, frame)]
    if len(compared := frame.dropna(subset=[column.key for column in papers])):
        note = "Diff.: as listed, minus the paper's. The paper's lists and splits cannot be rebuilt exactly."
        shown.append(subtable("As the paper prints them", labels, papers, compared, [note]))
    notes = [SYNTHETIC] if frame["synthetic"].any() else []
    return Table(planned.study.title, frame[header], shown, notes, summary=size_summary(frame, labels))
