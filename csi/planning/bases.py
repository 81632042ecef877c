"""A job's *basis* is what it reads of the catalogues: the tracks of its parts, and the leaks that it leaves out.

A catalogue lists a whole data set, and changes when any config needs more of it. A finished job stands for as long as
its recorded basis holds all of the present one. So a model that left out more tracks than it now must is kept.
"""

import json
from functools import lru_cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from csi.corpus.leaks import read_leaked
from csi.corpus.tracks import Entry, read_catalogue
from csi.errors import Damaged
from csi.planning import places
from csi.planning.cluster.locking import FOLDER
from csi.planning.plan import Plan
from csi.settings import Selection, stable_hash
from csi.storage.atomic import write_json

RULES = ("leaks", "clusters", "train", "embed", "score", "excerpts", "score_outside")  # whose jobs have a basis
LIST_RULES = ("collect", "notes", "leaks", "clusters")  # whose outputs a basis stands for
LEFT_OUT = "left out: "

Basis = set[str]


@lru_cache(4)
def _entries(catalogue: Path, written: int) -> list[Entry]:
    return list(read_catalogue(catalogue))


@lru_cache(256)
def _digest(catalogue: Path, written: int, selection: Selection) -> str:
    entries = (entry for entry in _entries(catalogue, written) if entry.within(selection))
    return stable_hash([(entry.track.track, entry.track.work, entry.track.role, entry.key) for entry in entries])


def _tracks(catalogue: Path, selection: Selection) -> Basis:
    digest = _digest(catalogue, catalogue.stat().st_mtime_ns, selection)
    return {f"{catalogue.parent.name} {selection.split} {selection.part}: {digest}"}


def _trained(catalogue: Path, split: Any) -> Basis:
    return _tracks(catalogue, Selection(split, "train")) | _tracks(catalogue, Selection(split, "val"))


def _left_out(plan: Plan, dataset: str | None, split: str | None) -> Basis:
    """Until the leaks have been looked for, there are taken to be none."""
    file = plan.left_out(dataset)
    return {LEFT_OUT + each.name for each in read_leaked(file, split)} if file and file.exists() else set()


def _basis(plan: Plan, rule: str, wildcards: Any) -> Basis:
    if rule == "leaks":
        basis: Basis = {"the test sets can be scored"} if plan.must_score else set()
        for trial in plan.trials(wildcards.dataset):
            basis |= _tracks(places.catalogue(trial.dataset), trial.selection)
            basis |= _trained(places.catalogue(wildcards.dataset), trial.split) if trial.from_audio else set()
        return basis
    if rule == "clusters":
        name, split = wildcards.dataset, wildcards.split
        kept = set() if plan.left_out(name) else {"leaks are kept"}
        return _tracks(places.catalogue(name), Selection(split, "train")) | _left_out(plan, name, split) | kept
    if rule == "train":
        run = plan.runs[wildcards.run]
        catalogue = places.trained_on(run)
        return _trained(catalogue, run.split) | _left_out(plan, run.train, run.split) if catalogue else set()
    holdout = plan.holdouts[wildcards.holdout]
    return _tracks(places.catalogue(holdout.dataset), holdout.selection)


def basis_of(plan: Plan, rule: str, wildcards: Any) -> Basis | None:
    """From the files as they are now. None if one is missing or damaged."""
    try:
        return _basis(plan, rule, wildcards)
    except (FileNotFoundError, Damaged, ValueError):
        return None


def _record_of(output: Path) -> Path:
    return FOLDER / "bases" / stable_hash(str(output))


def recorded_basis(output: Path) -> Basis | None:
    try:
        return set(json.loads(_record_of(output).read_bytes()))
    except (FileNotFoundError, ValueError):
        return None


def record_basis(output: Path, basis: Basis) -> None:
    write_json(_record_of(output), sorted(basis))


def is_outdated(plan: Plan, rule: str, output: Path, **wildcards: str) -> bool:
    """Whether the catalogues show that an output was made from other tracks. Where either is unknown, it is not."""
    then = recorded_basis(output)
    now = None if then is None else basis_of(plan, rule, SimpleNamespace(**wildcards))
    return then is not None and now is not None and not now <= then
