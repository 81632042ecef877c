"""The configs that a data set's catalogue was made for. The next one serves them too, so that all can share it."""

import json
from dataclasses import dataclass, field
from pathlib import Path

from csi.settings import Selection, from_plain, to_json
from csi.storage.atomic import write_text

FORMAT = 1
PREPARED_FILE = "prepared.json"  # beside the catalogue


@dataclass(frozen=True)
class Share:
    """What one config needs."""

    families: dict[str, list[Selection]]  # each family of features, for which tracks
    downloaded: list[Selection]


@dataclass(frozen=True)
class Prepared:
    meaning: str  # of the set's name: its source, and where its audio and features lie
    shares: dict[str, Share] = field(default_factory=dict)  # by config file

    def with_family(self, name: str) -> list[Selection]:
        return sorted({each for share in self.shares.values() for each in share.families.get(name, ())}, key=repr)

    @property
    def downloaded(self) -> list[Selection]:
        return sorted({each for share in self.shares.values() for each in share.downloaded}, key=repr)


def write_prepared(path: Path, prepared: Prepared) -> None:
    write_text(path, to_json({"format": FORMAT, "prepared": prepared}))


def read_prepared(path: Path, meaning: str) -> Prepared:
    """Nothing is prepared if the name meant something else, or the record is lost. That only costs some quick jobs."""
    try:
        stored = json.loads(path.read_bytes())
        found = from_plain(Prepared, stored["prepared"])
        return found if (stored["format"], found.meaning) == (FORMAT, meaning) else Prepared(meaning)
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return Prepared(meaning)
