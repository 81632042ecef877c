"""Two configs in one folder may mean different things by a data set's name, or score in different ways.

The first meaning gets the plain names of runs and test sets. Any other gets a *mark* in those names, so that neither
config replaces the other's results. A config that is edited keeps its names, unless another config relies on them.
"""

import json
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from csi.corpus.tracks import portable
from csi.planning.schema import Config
from csi.settings import changes, stable_hash
from csi.storage.atomic import check_format, write_json

FORMAT = 1
FILE = Path("results/data/meanings.json")
MATCHING, EXCERPTS = "evaluation.matching", "evaluation.query_seconds"  # no data set's name has a dot

Claims = dict[str, dict[str, list[str]]]  # a name -> a config file -> what it means by the name, and its mark


def meanings(config: Config) -> dict[str, str]:
    """A set's `url` is only a mirror."""
    sets = {name: (changes(replace(each.source, url=None)), each.exclude) for name, each in config.datasets.items()}
    meant = {name: stable_hash(*each)[:6] for name, each in sets.items()}
    meant[MATCHING] = config.evaluation.matching or "own"
    if config.evaluation.query_seconds:
        meant[EXCERPTS] = stable_hash(config.evaluation.query_seconds)[:6]
    return meant


def _claims() -> Claims:
    if not FILE.exists():
        return {}
    stored = json.loads(FILE.read_bytes())
    check_format(FILE, stored["format"], FORMAT)
    return dict(stored["names"])


def _mark(meaning: str, claims: dict[str, list[str]], own: str) -> str:
    for claimed, mark in claims.values():
        if claimed == meaning:
            return mark
    taken = {mark for file, (_, mark) in claims.items() if file != own and Path(file).exists()}
    return meaning if "" in taken else ""


def with_marks(config: Config, file: Path) -> Config:
    claims, own = _claims(), str(portable(file))
    marks = {name: _mark(meaning, claims.get(name, {}), own) for name, meaning in meanings(config).items()}
    return replace(config, marks={name: mark for name, mark in marks.items() if mark})


def claim(config: Config, file: Path, datasets: Iterable[str]) -> None:
    """Record what a config that is being run means by these sets, and how it scores."""
    claims, meant = _claims(), meanings(config)
    for name in sorted(meant.keys() & {*datasets, MATCHING, EXCERPTS}):
        meaning, mark = meant[name], config.marks.get(name, "")
        others = {other: each for other, each in claims.get(name, {}).items() if each[1] != mark or each[0] == meaning}
        claims[name] = others | {str(portable(file)): [meaning, mark]}
    write_json(FILE, {"format": FORMAT, "names": claims})
