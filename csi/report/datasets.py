"""Tables about the data behind the scores: coverage, leaks between parts, and titles shared with training."""

import logging
from collections import Counter
from functools import partial

from csi.corpus.leaks import leaks
from csi.corpus.titles import title_overlap
from csi.corpus.tracks import Entry, read_catalogue, select
from csi.planning import places
from csi.planning.plan import Plan
from csi.planning.schema import Config
from csi.report.scores import labelled
from csi.report.tables import Block, Table, write_table
from csi.settings import Selection

SHOWN = 25  # rows or names for a reader; the CSV has them all

log = logging.getLogger(__name__)


def fate(entry: Entry) -> str:
    return "usable" if entry.key else "lost" if entry.lost else "unavailable"


def some(names: list[str] | tuple[str, ...], most: int) -> str:
    return ", ".join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)


def coverage_table(plan: Plan) -> Table:
    records, rows = [], []
    counts = ("listed", "usable", "unavailable", "lost")
    for dataset in plan.needs:
        for selection in plan.wanted(dataset):
            fates = Counter(map(fate, select(places.catalogue(dataset), selection)))
            fates["listed"] = fates.total()
            split = "" if selection.part == "all" else selection.split
            share = fates["usable"] / max(1, fates["listed"])
            numbers = {name: fates[name] for name in counts}
            records.append({"dataset": dataset, "split": split, "part": selection.part, **numbers, "coverage": share})
            label = labelled(plan.config, dataset)
            rows.append([label, split, selection.part, *(f"{fates[name]:,}" for name in counts), f"{share:.1%}"])
    headings = ["Data set", "Split", "Part", "Listed", "Usable", "Unavailable", "Lost", "Coverage"]
    note = "Unavailable: a dead link, or not downloaded yet. Lost: a file that is missing, unreadable or silent."
    columns = ["dataset", "split", "part", *counts, "coverage"]
    return Table("Coverage", columns, records, [Block("", headings, rows, [note], labels=3)])


def leaks_table(plan: Plan) -> Table:
    records, rows = [], []
    for dataset in plan.needs:
        for split in {each.split: None for each in plan.wanted(dataset) if each.part != "all"} or [""]:
            for leak in leaks(read_catalogue(places.catalogue(dataset)), split or None):
                start = {"dataset": dataset, "split": split, "kind": leak.kind, "name": leak.name}
                lists = {"parts": leak.parts, "works": leak.works, "tracks": leak.tracks}
                records.append(start | {name: "; ".join(values) for name, values in lists.items()})
                rows.append([dataset, split, leak.kind, *map(partial(some, most=3), lists.values())])
    kinds = Counter(record["kind"] for record in records)
    found = "Found: " + ", ".join(f"{count:,} of kind '{kind}'" for kind, count in kinds.items()) + "."
    note = found if records else "No work, video or recording is in two parts, and no recording is under two works."
    notes = [note] + [f"The first {SHOWN} are shown; leaks.csv has them all."] * (len(rows) > SHOWN)
    block = Block("", ["Data set", "Split", "Kind", "Parts", "Works", "Tracks"], rows[:SHOWN], notes, labels=6)
    return Table("Leaks", ["dataset", "split", "kind", "name", "parts", "works", "tracks"], records, [block])


def overlap_table(plan: Plan) -> Table:
    records, rows = [], []
    sources = {cell: places.trained_on(plan.runs[cell.runs[0]]) for cell in plan.cells if cell.runs}
    pairs = {(c.train, c.split, c.holdout): (c.test, catalogue) for c, catalogue in sources.items() if catalogue}
    for (train, split, holdout), (test, catalogue) in pairs.items():
        assert train and split and holdout
        trained = [entry.track for entry in select(catalogue, Selection(split, "train")) if entry.key]
        tested = [entry.track for entry in select(places.catalogue(holdout.dataset), holdout.selection) if entry.key]
        shared, works = title_overlap(trained, tested), len({track.work for track in tested})
        sizes = {"works": works, "shared_titles": len(shared), "which": "; ".join(shared)}
        records.append({"train": train, "split": split, "test": test} | sizes)
        rows.append([train, split, test, some(shared, 3), f"{len(shared):,} of {works:,}"])
    note = "An equal title hints that a test work was trained on. It proves nothing: different songs share titles."
    block = Block("", ["Train", "Split", "Test", "Such as", "Test works with a training title"], rows, [note], labels=4)
    return Table("Title overlap", ["train", "split", "test", "works", "shared_titles", "which"], records, [block])


DATASET_TABLES = {"coverage": coverage_table, "leaks": leaks_table, "overlap": overlap_table}


def write_dataset_tables(config: Config) -> None:
    plan = Plan(config)
    for name, build in DATASET_TABLES.items():
        table = build(plan)
        write_table(name, table)
        if name == "leaks" and table.records:
            log.warning("The data leaks. %s See %s.", table.blocks[0].notes[0], places.table(name)[0])
