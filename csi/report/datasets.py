"""Tables about the data: a study's `statistics`, coverage, leaks between parts, and titles shared with training."""

import logging
from collections import Counter
from collections.abc import Sequence

from csi.corpus.leaks import Leak, leaks
from csi.corpus.titles import title_overlap
from csi.corpus.tracks import Entry, Track, read_catalogue, select
from csi.features.layout import open_store
from csi.matching.copies import copies_warning, same_recordings, thumbnail
from csi.planning import places
from csi.planning.plan import Holdout, Plan, PlannedStudy
from csi.planning.schema import Config
from csi.report.captions import SYNTHETIC, dataset_label, is_synthetic
from csi.report.columns import Column, paper_columns, subtable
from csi.report.results import Results
from csi.report.tables import Record, Table, write_table
from csi.settings import Selection

SIZES = {"works": ",.0f", "tracks": ",.0f", "versions": ".1f"}  # in the order of a study's published figures
FORMS = SIZES | {"hours": ",.2f"}
SHOWN = 25  # leaks for a reader; the CSV has them all

log = logging.getLogger(__name__)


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


def statistics_table(results: Results, planned: PlannedStudy) -> Table:
    config = results.config
    named = (name.partition(":")[0] for name in (config.train, config.collection, *results.plan.tests) if name)
    records = [dataset_record(results, planned, dataset) for dataset in dict.fromkeys(named)]
    labels = [Column("Data set", "dataset", write=lambda record: dataset_label(config, record["dataset"]))]
    listed, obtained = size_columns("listed"), [*size_columns("obtained"), Column("Coverage", "coverage", ".1%")]
    papers = [column for name, form in SIZES.items() for column in paper_columns(name, name, form)]
    note = "Versions: the mean number of tracks of a work. Hours are known only where every track was obtained."
    shown = [subtable("As listed", labels, listed, records, [note]), subtable("As obtained", labels, obtained, records)]
    if compared := [record for record in records if all(column.key in record for column in papers)]:
        note = "Diff.: as listed, minus the paper's. The paper's lists and splits cannot be rebuilt exactly."
        shown.append(subtable("As the paper prints them", labels, papers, compared, [note]))
    header = ["dataset", "kind", "synthetic", *(column.key for column in listed + obtained + papers)]
    notes = [SYNTHETIC] if any(record["synthetic"] for record in records) else []
    return Table(planned.study.title, header, records, shown, notes)


def fate(entry: Entry) -> str:
    return "usable" if entry.key else "lost" if entry.lost else "unavailable"


def few_of(names: Sequence[str]) -> str:
    return ", ".join(names) if len(names) <= 3 else f"{', '.join(names[:3])} and {len(names) - 3:,} more"


def coverage_table(plan: Plan) -> Table:
    records, counts = [], ("listed", "usable", "unavailable", "lost")
    for dataset in plan.needs:
        for selection in plan.wanted(dataset):
            fates = Counter(map(fate, select(places.catalogue(dataset), selection)))
            fates["listed"] = fates.total()
            record: Record = {"dataset": dataset, "label": dataset_label(plan.config, dataset), "part": selection.part}
            record["split"] = "" if selection.part == "all" else selection.split
            record["coverage"] = fates["usable"] / max(1, fates["listed"])
            records.append(record | {name: fates[name] for name in counts})
    labels = [Column("Data set", "label"), Column("Split", "split"), Column("Part", "part")]
    numbers = [*(Column(name.title(), name, ",") for name in counts), Column("Coverage", "coverage", ".1%")]
    note = "Unavailable: a dead link, or not downloaded yet. Lost: a file that is missing, unreadable or silent."
    shown = subtable("", labels, numbers, records, [note])
    return Table("Coverage", ["dataset", "split", "part", *counts, "coverage"], records, [shown])


def copies_in(plan: Plan, holdout: Holdout) -> list[tuple[Track, Track]]:
    entries = [entry for entry in select(places.catalogue(holdout.dataset), holdout.selection) if entry.key]
    with open_store(places.features(plan.config, holdout.dataset), "cqt", plan.config.features.recipe) as store:
        return same_recordings([e.track for e in entries], lambda row: thumbnail(store.read(entries[row].key, "cqt")))


def leaks_table(plan: Plan) -> Table:
    records: list[Record] = []
    lists = "parts", "works", "tracks"
    for dataset in plan.needs:
        splits = dict.fromkeys(selection.split for selection in plan.wanted(dataset) if selection.part != "all")
        for split in splits or [None]:
            for leak in leaks(read_catalogue(places.catalogue(dataset)), split):
                records.append({"dataset": dataset, "split": split} | vars(leak))
    found, notices = {(record["dataset"], record["tracks"]) for record in records}, []
    for holdout in plan.holdouts.values():
        pairs, part = copies_in(plan, holdout), holdout.selection.part
        if pairs:
            notices.append(f"{holdout.name}: {copies_warning(pairs)}")
        for one, other in pairs:
            works, tracks = tuple(sorted({one.work, other.work})), tuple(sorted((one.track, other.track)))
            if (holdout.dataset, tracks) not in found or len(works) == 1:
                leak = Leak("same recording", one.track, (part,), works, tracks)
                records.append({"dataset": holdout.dataset, "split": None} | vars(leak))
    if kinds := Counter(record["kind"] for record in records):
        notes = ["Found: " + ", ".join(f"{count:,} of kind '{kind}'" for kind, count in kinds.items()) + "."]
    else:
        notes = ["No work, video or recording is in two parts, and no recording is under two works or tested twice."]
    if len(records) > SHOWN:
        notes.append(f"The first {SHOWN} are shown; leaks.csv has them all.")
    labels = [Column("Data set", "dataset"), *(Column(key.title(), key) for key in ("split", "kind", *lists))]
    brief = [record | {key: few_of(record[key]) for key in lists} for record in records[:SHOWN]]
    whole = [record | {key: "; ".join(record[key]) for key in lists} for record in records]
    shown = subtable("", labels, [], brief, notes + notices)
    return Table("Leaks", ["dataset", "split", "kind", "name", *lists], whole, [shown], notices=notices)


def overlap_table(plan: Plan) -> Table:
    trained_on = {cell: places.trained_on(plan.runs[cell.runs[0]]) for cell in plan.cells if cell.runs}
    scenarios = {(cell.train, cell.split, cell.holdout): (cell.test, path) for cell, path in trained_on.items() if path}
    records = []
    for (train, split, holdout), (test, catalogue) in scenarios.items():
        assert split and holdout
        trained = [entry.track for entry in select(catalogue, Selection(split, "train")) if entry.key]
        tested = [entry.track for entry in select(places.catalogue(holdout.dataset), holdout.selection) if entry.key]
        shared, works = title_overlap(trained, tested), len({track.work for track in tested})
        record = {"train": train, "split": split, "test": test, "works": works, "shared_titles": len(shared)}
        shares = {"which": "; ".join(shared), "such_as": few_of(shared), "share": f"{len(shared):,} of {works:,}"}
        records.append(record | shares)
    labels = [Column("Train", "train"), Column("Split", "split"), Column("Test", "test"), Column("Such as", "such_as")]
    note = "An equal title hints that a test work was trained on. It proves nothing: different songs share titles."
    shown = subtable("", labels, [Column("Test works with a training title", "share")], records, [note])
    return Table("Title overlap", ["train", "split", "test", "works", "shared_titles", "which"], records, [shown])


DATASET_TABLES = {"coverage": coverage_table, "leaks": leaks_table, "overlap": overlap_table}


def write_dataset_tables(config: Config) -> None:
    plan = Plan(config)
    for name, build in DATASET_TABLES.items():
        table = build(plan)
        write_table(name, table)
        if name == "leaks" and table.records:
            log.warning("The data leaks. %s See %s.", " ".join(table.subtables[0].notes), places.table(name)[0])
