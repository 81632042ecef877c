"""An extraction job's record of what it covered. Shards are side files, so the workflow asks it whether they stand."""

import json
from collections.abc import Iterable
from pathlib import Path

from csi.corpus.tracks import Entry, portable
from csi.errors import Damaged
from csi.features.layout import VERSIONS, family, open_store
from csi.settings import Feature, Recipe, Selection
from csi.storage.atomic import write_json
from csi.storage.shards import READER, ShardStore, shard_path

FORMAT = 1

FeatureNeeds = dict[str, list[Selection]]  # feature -> the selections that need it


def wanted(needs: FeatureNeeds, entry: Entry | None = None) -> list[Feature]:
    """The features that one entry needs, or that any does."""
    features = [feature for feature in dict.fromkeys([*VERSIONS, *needs]) if needs.get(feature)]
    return [feature for feature in features if entry is None or entry.within(*needs[feature])]


def _state(path: Path) -> list[int]:
    status = path.stat()
    return [status.st_size, status.st_mtime_ns]


def write_stamp(stamp: Path, folder: Path, needs: FeatureNeeds, recipe: Recipe, shards: range) -> None:
    families = {}
    for feature in wanted(needs):
        name = family(feature, recipe)
        paths = [shard_path(folder / name, number) for number in shards]
        families[name] = {
            "selections": [[each.split, each.part] for each in needs[feature]],
            "files": {path.name: _state(path) for path in paths if path.exists()},
        }
    write_json(stamp, {"format": FORMAT, "reader": READER, "folder": str(portable(folder)), "families": families})


def _worth_retrying(store: ShardStore, files: Iterable[str]) -> bool:
    with store:
        return any(store.unsettled_failures(int(Path(file).stem)) for file in files)


def stamp_holds(stamp: Path, folder: Path, needs: FeatureNeeds, recipe: Recipe) -> bool:
    """Whether the stamp covers `needs` or more, and the shards that they use are as its job left them."""
    try:
        record = json.loads(stamp.read_bytes())
        for feature in wanted(needs):
            name = family(feature, recipe)
            covered, files = record["families"][name]["selections"], record["families"][name]["files"]
            everything = any(part == "all" for _, part in covered)
            if not everything and any([each.split, each.part] not in covered for each in needs[feature]):
                return False
            if any(_state(folder / name / file) != state for file, state in files.items()):
                return False
            if record.get("reader") != READER and _worth_retrying(open_store(folder, feature, recipe), files):
                return False
        return record["format"] == FORMAT and record["folder"] == str(portable(folder))
    except (Damaged, FileNotFoundError, ValueError, KeyError, TypeError):
        return False
