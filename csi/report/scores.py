"""`tables/scores`: one row for each run on each test set."""

import json
import logging
from collections import defaultdict
from dataclasses import replace
from typing import Any

from csi.corpus.sources import KINDS
from csi.errors import CsiError, Damaged
from csi.models.encoders import encoder_spec
from csi.objectives import clusters_needed, settings_of
from csi.planning import places
from csi.planning.plan import Cell, Plan
from csi.planning.schema import Config
from csi.report.remarks import explanations, failed, remarks
from csi.report.tables import Best, Block, Table, markdown, write_table

COLUMNS = "model run train split test seed matching synthetic train_synthetic".split()  # noqa: SIM905
COLUMNS += "tracks queries coverage leaked_works map p10 mr1 nar".split()  # noqa: SIM905
COLUMNS += ["chance", "collapsed", "map_low", "map_high", "beats_chance", "query_works", "fitted"]
# Heading, decimals, and which end is best.
METRICS = {"map": ("MAP", 3, max), "p10": ("P@10", 3, max), "mr1": ("MR1", 2, min), "nar": ("NAR", 2, min)}
SYNTHETIC = "Synthetic data is audio rendered from notes. Scores on it say nothing of how a model does on recordings."
INTERVAL = "95%: the MAP's interval, from resampling works. Chance: the MAP of a random ranking."
FITTED_BELOW = 0.5  # of the task loss of guessing

log = logging.getLogger(__name__)


def is_synthetic(config: Config, dataset: str | None) -> bool:
    return bool(dataset and KINDS[config.datasets[dataset.partition(":")[0]].kind].synthetic)


def labelled(config: Config, dataset: str) -> str:
    return dataset + " (synthetic)" * is_synthetic(config, dataset)


def read_scores(run: str, cell: Cell) -> dict[str, Any]:
    assert cell.holdout
    path = places.scores(run, cell.holdout.name)
    scores = json.loads(path.read_bytes())
    if "map" in scores and "chance" not in scores:
        raise CsiError(f"{path} is from an earlier release. Run the workflow with `--forcerun score` to renew it.")
    return scores


def read_training(run: str) -> dict[str, Any]:
    path = places.training(run)
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        raise Damaged(f"{path} is missing or damaged. Run the workflow to rebuild it.") from None


def fitted(run: str) -> bool | None:
    """Whether a run's last task loss is well below that of guessing. None if its record does not say."""
    training = read_training(run)
    if not (training.get("guessing") and training.get("history")):
        return None
    return training["history"][-1]["task"] <= FITTED_BELOW * training["guessing"]


def caption(config: Config, cell: Cell, record: dict[str, Any]) -> str:
    """What a block of scores was trained and tested on, with its coverage."""
    trained = f"Trained on {labelled(config, cell.train)}, {cell.split} split; tested" if cell.train else "Tested"
    sizes = f"{record['tracks']:,} tracks, {record['queries']:,} queries, coverage {record['coverage']:.1%}"
    return f"{trained} on {labelled(config, cell.test)}: {sizes}"


def number(metric: str, record: dict[str, Any], rivals: list[dict[str, Any]], suffix: str = "") -> str:
    """A score as text, in bold if its run worked and none of several rivals prints better."""
    _, decimals, best = METRICS[metric]
    values = [round(rival[metric], decimals) for rival in rivals if metric in rival]
    text = f"{record[metric]:.{decimals}f}{suffix}"
    is_best = len(values) > 1 and round(record[metric], decimals) == best(values)
    return Best(text) if is_best and not failed(record) else text


def model_notes(plan: Plan, cells: list[Cell]) -> list[str]:
    rebuilt = dict.fromkeys(encoder_spec(c.encoder).title for c in cells if encoder_spec(c.encoder).reconstruction)
    notes = [f"{title} is a reconstruction: the original's layers are not public." for title in rebuilt]
    caveats = {model_name(plan, cell): settings_of(plan.runs[cell.runs[0]]).caveat for cell in cells if cell.runs}
    for caveat in sorted(set(caveats.values()) - {""}):
        notes.append(f"These models use {caveat}: {', '.join(name for name in caveats if caveats[name] == caveat)}.")
    sets = {name for cell in cells if cell.holdout for name in (cell.train, cell.test)}
    return notes + [SYNTHETIC] * any(is_synthetic(plan.config, name) for name in sets)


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
        "synthetic": is_synthetic(plan.config, cell.test),
        "train_synthetic": run.synthetic,
        "fitted": fitted(name),
    } | read_scores(name, cell)


def base_cell(plan: Plan, cell: Cell) -> Cell:
    """The plain encoder that a study's cell is compared with. It may have been trained on another set."""
    base = replace(cell, model=encoder_spec(cell.encoder).title, runs=cell.base, base=())
    run = plan.runs[cell.base[0]]
    return replace(base, train=run.train, split=run.split) if run.train else base


def scores_block(title: str, records: list[dict[str, Any]]) -> Block:
    """Remarks stand before the numbers, and only in a block that has any."""
    notes = explanations(records)
    labels = ["Model", "Seed", "Matching", "Remarks"] if notes else ["Model", "Seed", "Matching"]
    headings = [*labels, "Queries", "MAP", "95%", "Chance", "P@10", "MR1", "NAR", "Leaked works"]
    rows = []
    for record in records:
        texts = {
            "Model": record["model"],
            "Seed": "" if record["seed"] is None else str(record["seed"]),
            "Matching": record["matching"],
            "Remarks": remarks(record),
            "Queries": f"{record['queries']:,}",
            "95%": "none" if record["map_low"] is None else f"({record['map_low']:.3f}, {record['map_high']:.3f})",
            "Chance": f"{record['chance']:.3f}",
            "Leaked works": str(record["leaked_works"]),
        }
        texts |= {heading: number(metric, record, records) for metric, (heading, _, _) in METRICS.items()}
        rows.append([texts[heading] for heading in headings])
    return Block(title, headings, rows, notes, len(labels))


def scores_table(plan: Plan) -> Table:
    """The config's models first, then the runs that only its studies need."""
    groups: dict[tuple, list[tuple[Cell, dict[str, Any]]]] = defaultdict(list)
    done = set()
    for position, cell in enumerate(plan.cells):
        asked = position < len(plan.scores)
        listed = [(cell, name, model_name(plan, cell)) for name in cell.runs]
        if cell.base:
            base = base_cell(plan, cell)
            listed += [(base, name, base.model) for name in base.runs]
        for owner, name, label in listed:
            if asked or (name, owner.split, owner.holdout) not in done:
                done.add((name, owner.split, owner.holdout))
                record = score_record(plan, owner, name, label)
                if "problem" not in record:
                    groups[owner.train, owner.split, owner.holdout].append((owner, record))
                elif asked:
                    raise CsiError(f"The test set {cell.test} cannot be scored: {record['problem']}. See `csi status`.")
    blocks = [
        scores_block(caption(plan.config, *members[0]), [record for _, record in members])
        for members in groups.values()
    ]
    records = [record for members in groups.values() for _, record in members]
    wanted = {name: clusters_needed(run) for name, run in plan.runs.items()}
    counts = {(asked, read_training(name)["clusters"]) for name, asked in wanted.items() if asked}
    lowered = ", ".join(f"{asked:,} to {used:,}" for asked, used in sorted(counts) if used < asked)
    notes = [f"Timbre clusters were lowered for want of training tracks: {lowered}."] * bool(lowered)
    return Table("Scores", COLUMNS, records, blocks, [INTERVAL, *notes, *model_notes(plan, plan.cells)])


def write_scores(config: Config) -> None:
    table = scores_table(Plan(config))
    write_table("scores", table)
    log.info("\n%s", markdown(table))
