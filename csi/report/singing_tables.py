"""`tables/singing`, whose CSV has a row for each run, and the singing studies, which have one for each model."""

import logging
from collections import defaultdict
from dataclasses import replace
from itertools import chain

from csi.metrics.transcription import METRICS
from csi.planning.plan import Plan
from csi.planning.schema import Config
from csi.planning.singing_plan import SungCell, why_empty
from csi.report.cells import (
    FEW,
    ONE_SEED,
    Record,
    difference_keys,
    estimate_keys,
    interval_column,
    mean_column,
    plain_column,
)
from csi.report.fairness import SungResults
from csi.report.tables import Block, Table, markdown, write_table
from csi.singing.catalogue import SIMULATED

FIRST = "model run train test seed synthetic metric clips utility fairness".split()  # noqa: SIM905
REST = "utility_low utility_high fairness_low fairness_high compared singers fewest_singers coverage".split()  # noqa: SIM905
REST += "train_synthetic unseparated encoder method lambda eta3 pitch_shift chosen".split()  # noqa: SIM905
PUBLISHED = ("utility", "fairness", "female", "male")
OF_STUDIES = [
    "seeds",
    "utility_sd",
    "fairness_sd",
    *difference_keys("utility_change"),
    *difference_keys("fairness_change"),
]
OF_STUDIES += [
    *(f"published_{key}" for key in PUBLISHED),
    "utility_minus_published",
    "fairness_minus_published",
    "reason",
]
METHOD = (
    "Scores are F-measures in percent, averaged over clips: mean ± standard deviation over seeds, and a 95% interval "
    "from resampling singers, or clips where singers are unknown. U is the mean over all groups. A change is from "
    "plain ERM on the same clips, and its interval allows for both singers and seeds."
)
LABELS = {
    "synthetic": "Synthetic voices are rendered from notes. Scores on them say nothing of how a model does on singers.",
    "simulated": f"Simulated groups come from Praat's voice change: {SIMULATED[0]} is a clip resynthesised as it was, "
    f"and {SIMULATED[1]} has its pitch and formants moved. They are no one's gender.",
}

log = logging.getLogger(__name__)


def cell_records(results: SungResults, cell: SungCell, whole_sweep: bool) -> list[Record]:
    if cell.reason:
        return [{"model": cell.model, "train": " ".join(cell.train), "test": cell.test, "reason": cell.reason}]
    chosen, records = results.chosen(cell), []
    for seeds in cell.settings if whole_sweep else [chosen]:
        for metric in METRICS:
            record = results.record(cell, seeds, metric, cell.base)
            record |= {"seeds": len(seeds), "chosen": seeds == chosen if len(cell.settings) > 1 else None}
            for key, value in zip(PUBLISHED, cell.published.get(metric, ()) if seeds == chosen else (), strict=False):
                record[f"published_{key}"] = value
                alike = key == "utility" or (key == "fairness" and record["compared"] == "male less female")
                if alike and not record["unseparated"]:
                    record[f"{key}_minus_published"] = record[key] - value
            records.append(record)
    return records


def group_keys(records: list[Record]) -> list[str]:
    return list(dict.fromkeys(key for record in records for key in record if f"{key}_sd" in record and " " in key))


def block(results: SungResults, cell: SungCell, records: list[Record]) -> Block:
    plan, first = results.plan, records[0]
    columns = []
    for heading, key in [("U", "utility"), *((key[6:], key) for key in group_keys(records)), ("F", "fairness")]:
        columns += [mean_column(heading, key, max, 1), interval_column(key, ".1f")]
    for heading, key in ("Change in U", "utility_change"), ("Change in F", "fairness_change"):
        columns += [plain_column(heading, key, "+.1f"), interval_column(key, "+.1f")]
    for heading, key in ("Paper U", "utility"), ("Paper F", "fairness"):
        columns += [
            plain_column(heading, f"published_{key}", ".2f"),
            plain_column("Diff.", f"{key}_minus_published", "+.1f"),
        ]
    columns += [plain_column(f"Paper {key}", f"published_{key}", ".2f") for key in PUBLISHED[2:]]
    columns = [column for column in columns if any(record.get(column.key) is not None for record in records)]
    rows = [
        [plan.titled(record["model"], record["run"].split()) + ", chosen" * bool(record["chosen"]), metric]
        + ["" if record.get(column.key) is None else column.text(record) for column in columns]
        for metric in METRICS
        for record in records
        if record["metric"] == metric
    ]
    trained = f"Trained on {plan.labelled(*cell.train)}; tested" if any(r["train"] for r in records) else "Tested"
    part = f":{cell.part}" * (cell.part not in ("test", "own"))
    caption = (
        f"{trained} on {plan.labelled(cell.test)}{part}: {first['clips']:,} clips, coverage {first['coverage']:.1%}"
    )
    wanted = " and ".join(plan.singing.compare) or "two groups, or two named in singing.compare"
    present = ", ".join(key[6:] for key in group_keys(records)) or "none"
    no_gap = f"There is no F: it needs {wanted}, and these clips have: {present}."
    notes = [f"F is {first['compared']}." if first["compared"] else no_gap]
    if (fewest := first["fewest_singers"] or first["singers"]) < FEW:
        where = "in the smaller group" if first["compared"] else "in all"
        notes.append(f"Singers are too few to trust the intervals: {fewest} {where}.")
    if mixed := next((record["unseparated"] for record in records if record["unseparated"]), None):
        notes.append(
            f"Not separated: clips of {mixed} keep their accompaniment, so no difference from the paper is shown."
        )
    if any(record["chosen"] for record in records):
        notes.append(
            "Chosen: on validation clips, the fairest setting of a sweep whose COnPOff is near enough to ERM's."
        )
    fold = next(
        (at for at, column in enumerate(columns, 2) if column.key in ("utility_change", "published_utility")), None
    )
    return Block(caption, ["Model", "Metric", *(column.heading for column in columns)], rows, notes, 2, fold)


def flat(records: list[Record], more: list[str]) -> tuple[list[str], list[Record]]:
    """The CSV's columns and rows. A group's columns take its name, unless that is another column's."""
    fixed = [*FIRST, *REST, *more]
    names = {key: key if key[6:] in fixed else key[6:] for group in group_keys(records) for key in estimate_keys(group)}
    columns = [*FIRST, *(name for key, name in names.items() if more or not key.endswith("_sd")), *REST, *more]
    return columns, [{names.get(key, key): value for key, value in record.items()} for record in records]


def sung_table(results: SungResults, title: str, cells: list[SungCell], whole_sweep: bool = False) -> Table:
    plan, records = results.plan, []
    groups: dict[tuple, list[Record]] = defaultdict(list)
    firsts = {}
    for cell in cells:
        records += (found := cell_records(results, cell, whole_sweep))
        if not cell.reason:
            firsts[cell.train, cell.test, cell.part] = cell
            groups[cell.train, cell.test, cell.part] += found
    blocks = [block(results, firsts[key], members) for key, members in groups.items()]
    notes = [f"No numbers for some rows: {why}." for why in why_empty(cells)]
    labels = {plan.label(name) for cell in firsts.values() for name in (*cell.train, cell.test)}
    notes += [METHOD] * bool(blocks) + [text for label, text in LABELS.items() if label in labels]
    notes += [ONE_SEED] * any(record.get("seeds") == 1 and record["train"] for record in records)
    columns, rows = flat(records, OF_STUDIES)
    return Table(title, [column for column in columns if column != "seed"], rows, blocks, notes)


def write_study(config: Config, name: str) -> None:
    plan = Plan(config).singing
    study, cells = plan.studies[name]
    write_table(name, sung_table(SungResults(plan), study.title, cells, study.kind == "tradeoff"))


def write_singing(config: Config) -> None:
    """The config's models first, then the runs that only its studies need."""
    plan = Plan(config).singing
    results, cells, records = SungResults(plan), list(plan.scores), []
    shown = {(cell.settings, cell.test, cell.part) for cell in cells}
    for cell in (cell for cell in plan.cells if not cell.reason):
        plain = replace(cell, model=plan.models.get(cell.base, ""), settings=(cell.base,), base=())
        for each in [cell] + [plain] * bool(cell.base):
            if (each.settings, each.test, each.part) not in shown:
                shown.add((each.settings, each.test, each.part))
                cells.append(replace(each, published={}))
    for cell in cells:
        chosen = results.chosen(cell) if len(cell.settings) > 1 else None
        for run in chain(*cell.settings):
            facts = {"seed": plan.runs[run].seed, "chosen": chosen and run in chosen}
            records += [results.record(cell, (run,), metric) | facts for metric in METRICS]
    columns, rows = flat(records, [])
    table = replace(sung_table(results, "Singing transcription", cells), columns=columns, records=rows)
    write_table("singing", table)
    log.info("\n%s", markdown(table))
