"""`tables/scores`: one row for each run on each test set."""

import json
import logging
from collections import defaultdict
from typing import Any

from csi.corpus.sources import KINDS
from csi.errors import CsiError, Damaged
from csi.models.catalog import encoder_spec
from csi.report.tables import Best, Block, Table, markdown, write_table
from csi.studies import places
from csi.studies.plan import Cell, Plan
from csi.studies.schema import Config

COLUMNS = "model run train split test seed matching synthetic train_synthetic".split()  # noqa: SIM905
COLUMNS += "tracks queries coverage leaked_works map p10 mr1 nar".split()  # noqa: SIM905
# Heading, decimals, and which end is best.
METRICS = {"map": ("MAP", 3, max), "p10": ("P@10", 3, max), "mr1": ("MR1", 2, min), "nar": ("NAR", 2, min)}
SYNTHETIC = "Synthetic data is audio rendered from notes. Scores on it say nothing of how a model does on recordings."

log = logging.getLogger(__name__)


def is_synthetic(config: Config, dataset: str | None) -> bool:
    return bool(dataset and KINDS[config.datasets[dataset.partition(":")[0]].kind].synthetic)


def labelled(config: Config, dataset: str) -> str:
    return dataset + " (synthetic)" * is_synthetic(config, dataset)


def read_scores(run: str, cell: Cell) -> dict[str, Any]:
    assert cell.holdout
    return json.loads(places.scores(run, cell.holdout.name).read_bytes())


def read_training(run: str) -> dict[str, Any]:
    path = places.training(run)
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        raise Damaged(f"{path} is missing or damaged. Run the workflow to rebuild it.") from None


def caption(config: Config, cell: Cell, record: dict[str, Any]) -> str:
    """What a block of scores was trained and tested on, with its coverage."""
    trained = f"Trained on {labelled(config, cell.train)}, {cell.split} split; tested" if cell.train else "Tested"
    sizes = f"{record['tracks']:,} tracks, {record['queries']:,} queries, coverage {record['coverage']:.1%}"
    return f"{trained} on {labelled(config, cell.test)}: {sizes}"


def number(metric: str, record: dict[str, Any], rivals: list[dict[str, Any]], suffix: str = "") -> str:
    """A score as text, in bold if none of several rivals prints better."""
    _, decimals, best = METRICS[metric]
    values = [round(rival[metric], decimals) for rival in rivals if metric in rival]
    text = f"{record[metric]:.{decimals}f}{suffix}"
    return Best(text) if len(values) > 1 and round(record[metric], decimals) == best(values) else text


def model_notes(config: Config, cells: list[Cell]) -> list[str]:
    rebuilt = dict.fromkeys(encoder_spec(c.encoder).title for c in cells if encoder_spec(c.encoder).reconstruction)
    notes = [f"{title} is a reconstruction: the original's layers are not public." for title in rebuilt]
    sets = {name for cell in cells if cell.holdout for name in (cell.train, cell.test)}
    return notes + [SYNTHETIC] * any(is_synthetic(config, name) for name in sets)


def model_name(plan: Plan, cell: Cell) -> str:
    """A study's label, such as "w/o KDM", with its encoder. The config's own models keep their names."""
    title = encoder_spec(cell.encoder).title
    return cell.model if cell in plan.scores or title in cell.model else f"{title}: {cell.model}"


def score_record(plan: Plan, cell: Cell, name: str, model: str) -> dict[str, Any]:
    run = plan.runs[name]
    return {
        "model": model,
        "run": name,
        "train": run.train,
        "split": cell.split,
        "test": cell.test,
        "seed": run.seed if encoder_spec(run.encoder).trainable else None,
        "matching": plan.config.evaluation.matching,
        "synthetic": is_synthetic(plan.config, cell.test),
        "train_synthetic": run.synthetic,
    } | read_scores(name, cell)


def scores_table(plan: Plan) -> Table:
    """The config's models first, then the runs that only its studies need."""
    groups: dict[tuple, list[tuple[Cell, dict[str, Any]]]] = defaultdict(list)
    done = set()
    for position, cell in enumerate(plan.cells):
        asked, title = position < len(plan.scores), encoder_spec(cell.encoder).title
        model = model_name(plan, cell)
        for name, label in [*((run, model) for run in cell.runs), *((run, title) for run in cell.base)]:
            if asked or (name, cell.split, cell.holdout) not in done:
                done.add((name, cell.split, cell.holdout))
                record = score_record(plan, cell, name, label)
                if "problem" not in record:
                    groups[cell.train, cell.split, cell.holdout].append((cell, record))
                elif asked:
                    raise CsiError(f"The test set {cell.test} cannot be scored: {record['problem']}. See `csi status`.")
    blocks = []
    for members in groups.values():
        records = [record for _, record in members]
        rows = [
            [each["model"], "" if each["seed"] is None else str(each["seed"]), each["matching"]]
            + [number(metric, each, records) for metric in METRICS]
            + [str(each["leaked_works"])]
            for each in records
        ]
        headings = ["Model", "Seed", "Matching", *(heading for heading, _, _ in METRICS.values()), "Leaked works"]
        blocks.append(Block(caption(plan.config, *members[0]), headings, rows, labels=3))
    records = [record for members in groups.values() for _, record in members]
    counts = {(run.clusters, read_training(name)["clusters"]) for name, run in plan.runs.items() if run.clusters}
    lowered = ", ".join(f"{asked:,} to {used:,}" for asked, used in sorted(counts) if used < asked)
    notes = [f"Timbre clusters were lowered for want of training tracks: {lowered}."] * bool(lowered)
    return Table("Scores", COLUMNS, records, blocks, notes + model_notes(plan.config, plan.cells))


def write_scores(config: Config) -> None:
    table = scores_table(Plan(config))
    write_table("scores", table)
    log.info("\n%s", markdown(table))
