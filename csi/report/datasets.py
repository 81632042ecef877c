"""Tables about the data: coverage, leaks between parts, and titles shared with training."""

from collections import Counter
from collections.abc import Iterator, Sequence

from csi.channels.copies.recording_index import sound_of
from csi.corpus.designs import cost_of
from csi.corpus.leaks import Leak, leaks, read_leaked
from csi.corpus.titles import title_overlap
from csi.corpus.tracks import Entry, Track, read_catalogue, select
from csi.evaluation.copies import copies_warning, same_recordings
from csi.features.layout import open_store
from csi.planning import places
from csi.planning.plan import Plan
from csi.planning.splits import Holdout
from csi.report.captions import dataset_label
from csi.report.columns import Column, subtable
from csi.report.frames import frame_of
from csi.report.tables import Table
from csi.settings import Selection
from csi.storage.tables import Record

SHOWN = 25  # leaks for a reader; the CSV has them all


def fate(entry: Entry) -> str:
    return "usable" if entry.key else "lost" if entry.lost else "unavailable"


def few_of(names: Sequence[str]) -> str:
    return ", ".join(names) if len(names) <= 3 else f"{', '.join(names[:3])} and {len(names) - 3:,} more"


def design_costs(plan: Plan) -> Iterator[str]:
    for dataset in (name for name in plan.needs if plan.config.datasets[name].design_columns):
        entries = list(read_catalogue(places.catalogue(dataset)))
        for split in dict.fromkeys(each.split for each in plan.wanted(dataset) if each.part != "all"):
            yield f"{dataset}: {cost_of(entries, plan.config.datasets[dataset].source, split)}"


def coverage_table(plan: Plan) -> Table:
    records, counts = [], ("listed", "usable", "unavailable", "lost")
    for dataset in plan.needs:
        for selection in plan.wanted(dataset):
            fates = Counter(map(fate, select(places.catalogue(dataset), selection)))
            fates["listed"] = fates.total()
            record: Record = {"dataset": dataset, "label": dataset_label(plan.config, dataset), "part": selection.part}
            record["split"] = "" if selection.part == "all" else selection.split
            records.append(record | {name: fates[name] for name in counts})
    columns = ["dataset", "split", "part", *counts, "coverage"]
    frame = frame_of(records, columns)
    frame["coverage"] = frame["usable"] / frame["listed"].clip(lower=1)
    labels = [Column("Data set", "label"), Column("Split", "split"), Column("Part", "part")]
    numbers = [*(Column(name.title(), name, ",") for name in counts), Column("Coverage", "coverage", ".1%")]
    note = "Unavailable: a dead link, or not downloaded yet. Lost: a file that is missing, unreadable or silent."
    return Table("Coverage", frame[columns], [subtable("", labels, numbers, frame, [note, *design_costs(plan)])])


def copies_in(plan: Plan, holdout: Holdout) -> list[tuple[Track, Track]]:
    entries = [entry for entry in select(places.catalogue(holdout.dataset), holdout.selection) if entry.key]
    with open_store(places.features(plan.config, holdout.dataset), "cqt", plan.config.features.recipe) as store:
        return same_recordings([e.track for e in entries], lambda row: sound_of(store.read(entries[row].key, "cqt")))


def copies_between_parts(plan: Plan, dataset: str) -> tuple[list[Record], list[str]]:
    """The tracks of a set that is trained on which are held-out recordings, and a sentence on them for each split."""
    file, records, notices = plan.leaks_file(dataset), [], []
    if file and not file.exists():
        return [], [f"The recordings of {dataset} have not yet been compared with the held-out ones."]
    fate = "left out of training" if plan.left_out(dataset) else "kept in training"
    for split in sorted({trial.split for trial in plan.trials(dataset)}):
        leaked = read_leaked(file, split)
        for each in leaked:
            held = each.held_track if each.held_set == dataset else f"{each.held_set}: {each.held_track}"
            leak = Leak(
                "copy", each.track, (each.part, each.held_part), (each.work, each.held_work), (each.track, held)
            )
            records.append({"dataset": dataset, "split": split} | vars(leak) | {"action": fate})
        if count := len({each.track for each in leaked}):
            notices.append(f"Tracks of {dataset} ({split} split) that are held-out recordings: {count:,}, {fate}.")
    return records, notices


def leaks_table(plan: Plan) -> Table:
    records: list[Record] = []
    lists = "parts", "works", "tracks"
    notices: list[str] = []
    for dataset in plan.needs:
        copies, said = copies_between_parts(plan, dataset)
        records, notices = records + copies, notices + said
        splits = dict.fromkeys(selection.split for selection in plan.wanted(dataset) if selection.part != "all")
        for split in splits or [None]:
            for leak in leaks(read_catalogue(places.catalogue(dataset)), split):
                records.append({"dataset": dataset, "split": split} | vars(leak))
    found = {(record["dataset"], record["tracks"]) for record in records}
    for holdout in plan.holdouts.values():
        pairs, part = copies_in(plan, holdout), holdout.selection.part
        if pairs:
            notices.append(f"{holdout.name}: {copies_warning(pairs)}")
        for one, other in pairs:
            works, tracks = tuple(sorted({one.work, other.work})), tuple(sorted((one.track, other.track)))
            if (holdout.dataset, tracks) not in found or len(works) == 1:
                leak = Leak("same recording", one.track, (part,), works, tracks)
                records.append({"dataset": holdout.dataset, "split": None} | vars(leak))
    columns = ["dataset", "split", "kind", "name", *lists, "action"]
    frame = frame_of(records, columns)[columns]
    if len(kinds := frame["kind"].value_counts(sort=False)):
        notes = ["Found: " + ", ".join(f"{count:,} of kind '{kind}'" for kind, count in kinds.items()) + "."]
    elif notices:
        notes = []
    else:
        notes = ["No work, video or recording is in two parts, and no recording is under two works or tested twice."]
    if len(frame) > SHOWN:
        notes.append(f"The first {SHOWN} are shown; leaks.csv has them all.")
    labels = [Column("Data set", "dataset"), *(Column(key.title(), key) for key in ("split", "kind", *lists))]
    brief = frame.assign(**{key: frame[key].map(few_of) for key in lists}).head(SHOWN)
    whole = frame.assign(**{key: frame[key].map("; ".join) for key in lists})
    shown = subtable("", labels, [], brief, notes + notices)
    return Table("Leaks", whole, [shown], notices=notices)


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
    columns = ["train", "split", "test", "works", "shared_titles", "which"]
    frame = frame_of(records, columns)
    labels = [Column("Train", "train"), Column("Split", "split"), Column("Test", "test"), Column("Such as", "such_as")]
    note = "An equal title hints that a test work was trained on. It proves nothing: different songs share titles."
    shown = subtable("", labels, [Column("Test works with a training title", "share")], frame, [note])
    return Table("Title overlap", frame[columns], [shown])


DATASET_TABLES = {"coverage": coverage_table, "leaks": leaks_table, "overlap": overlap_table}
