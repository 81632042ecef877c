"""A study of kind `statistics`: the size of each data set, as listed and as obtained."""

from typing import Any

from csi.corpus.tracks import Entry
from csi.planning.plan import PlannedStudy
from csi.report.results import Results
from csi.report.scores import SYNTHETIC, is_synthetic, labelled
from csi.report.tables import Block, Table

SIZES = {"works": ",.0f", "tracks": ",.0f", "versions": ".1f"}  # in the order of a study's published figures
FORMS = SIZES | {"hours": ",.2f"}


def sizes(entries: list[Entry], state: str) -> dict[str, Any]:
    works = len({entry.track.work for entry in entries})
    measured = all(entry.key for entry in entries)  # a length comes from the audio
    hours = sum(float(entry.track.columns["seconds"]) for entry in entries) / 3600 if measured else None
    values = (works, len(entries), len(entries) / works if works else None, hours)
    return {f"{state}_{name}": value for name, value in zip(FORMS, values, strict=True)}


def statistics_table(results: Results, planned: PlannedStudy) -> Table:
    config, records = results.config, []
    named = (name.partition(":")[0] for name in (config.train, config.collection, *results.plan.tests) if name)
    for dataset in dict.fromkeys(named):
        listed, kind = results.entries(dataset), config.datasets[dataset].kind
        obtained = [entry for entry in listed if entry.key]
        record: dict[str, Any] = {"dataset": dataset, "kind": kind, "synthetic": is_synthetic(config, dataset)}
        record |= sizes(listed, "listed") | sizes(obtained, "obtained") | {"coverage": len(obtained) / len(listed)}
        published = planned.study.published.get(kind, ()) if results.is_papers(dataset) else ()
        for name, value in zip(SIZES, published, strict=False):
            record |= {f"published_{name}": value, f"{name}_minus_published": record[f"listed_{name}"] - value}
        records.append(record)

    def block(caption: str, columns: list[tuple[str, str, str]], shown: list[dict[str, Any]], *notes: str) -> Block:
        rows = [
            [labelled(config, each["dataset"])]
            + ["" if each[key] is None else format(each[key], form) for _, key, form in columns]
            for each in shown
        ]
        return Block(caption, ["Data set", *(heading for heading, _, _ in columns)], rows, notes)

    listing, having = (
        [(name.title(), f"{state}_{name}", FORMS[name]) for name in FORMS] for state in ("listed", "obtained")
    )
    having.append(("Coverage", "coverage", ".1%"))
    papers = []
    for name, form in SIZES.items():
        papers += [(f"Paper {name}", f"published_{name}", form), ("Diff.", f"{name}_minus_published", f"+{form}")]
    note = "Versions: the mean number of tracks of a work. Hours are known only where every track was obtained."
    blocks = [block("As listed", listing, records, note), block("As obtained", having, records)]
    if compared := [record for record in records if all(key in record for _, key, _ in papers)]:
        note = "Diff.: as listed, minus the paper's. The paper's lists and splits cannot be rebuilt exactly."
        blocks.append(block("As the paper prints them", papers, compared, note))
    columns = ["dataset", "kind", "synthetic", *(key for _, key, _ in listing + having + papers)]
    notes = [SYNTHETIC] * any(record["synthetic"] for record in records)
    return Table(planned.study.title, columns, records, blocks, notes)
