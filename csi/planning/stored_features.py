"""A project's stored features, for a user's own training loop. Nothing here needs PyTorch."""

import operator
import os
from collections.abc import Sequence
from contextlib import chdir
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from csi.corpus.leaks import without_leaked
from csi.corpus.tracks import Entry, select
from csi.errors import CsiError
from csi.features.layout import array_of, open_store
from csi.features.prepared import read_prepared
from csi.planning import places
from csi.planning.features import needed_feature
from csi.planning.jobs.sets import cover_set
from csi.planning.plan import Plan, load_plan
from csi.planning.splits import set_and_part
from csi.storage.shards import ShardStore

Row = dict[str, str]


class StoredFeatures(Sequence[tuple[Row, np.ndarray]]):
    """Each process opens the shards for itself, so it serves a DataLoader's workers, forked or spawned."""

    def __init__(self, rows: list[Row], keys: list[str], store: ShardStore, array: str) -> None:
        self.rows = rows
        self._keys, self._folder, self._family, self._array = keys, store.folder.absolute(), store.family, array
        self._stores: dict[int, ShardStore] = {}  # by process

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[each] for each in range(len(self))[index]]
        store = self._stores.setdefault(os.getpid(), ShardStore(self._folder, self._family))
        place = operator.index(index)
        return self.rows[place], store.read(self._keys[place], self._array).astype(np.float32)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_stores": {}}


def _entries(plan: Plan, dataset: str) -> tuple[list[Entry], str]:
    """The listed tracks of NAME or NAME:PART that training or testing would use, and their split."""
    name, part = set_and_part(dataset, "dataset")
    plan.splits.check(name, "dataset")
    selection, prepared = plan.splits.holdout(f"{name}:{part or 'all'}", None, None).selection, places.prepared(name)
    is_of_another = prepared.exists() and not read_prepared(prepared, cover_set(plan, name).prepared.meaning).shares
    if is_of_another or not places.catalogue(name).exists():
        return [], selection.split
    leaks = plan.left_out(name) if part in ("train", "val") else None
    entries = select(places.catalogue(name), selection)
    entries = without_leaked(entries, leaks if leaks and leaks.exists() else None, selection.split)
    return [entry for entry in entries if not entry.problem], plan.splits.usual(name)


def _rows(entries: list[Entry], split: str) -> list[Row]:
    """All have the same keys, as a DataLoader needs."""
    blank = dict.fromkeys(sorted({name for entry in entries for name in entry.track.columns}), "")
    where = ({"path": str(Path(e.track.path or "").absolute()), "part": e.parts.get(split, "")} for e in entries)
    return [blank | entry.track.texts | more for entry, more in zip(entries, where, strict=True)]


def stored_features(project: Path, dataset: str, feature: str) -> StoredFeatures:
    config = project / "config.yaml" if project.is_dir() else project
    if not config.is_file():
        raise CsiError(f"There is no {config}. Name a project's folder, or a config file in it.")
    with chdir(config.parent):
        plan, name = load_plan(Path(config.name)), dataset.partition(":")[0]
        entries, split = _entries(plan, dataset)
        stored, extractor = needed_feature(plan.config, feature, "feature")
        recipe = replace(plan.recipe, extractors=(extractor,) if extractor else ())
        with open_store(places.features(plan.config, name), stored, recipe) as store:
            if not entries or not all(entry.key and entry.key in store for entry in entries):
                mend = f"Add `extract: [{feature}]` to datasets.{name}, and run the workflow."
                raise CsiError(f"{config}: not all tracks of {dataset} have their {feature} stored. {mend}")
        return StoredFeatures(_rows(entries, split), [entry.key for entry in entries], store, array_of(stored))
