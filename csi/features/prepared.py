"""What a data set's catalogue was last made for. The next one covers that too, so two configs share one catalogue."""

import json
from dataclasses import dataclass, field
from pathlib import Path

from csi.settings import Selection, from_plain, to_json
from csi.storage.atomic import write_text

FORMAT = 1
PREPARED_FILE = "prepared.json"  # beside the catalogue


@dataclass(frozen=True)
class Prepared:
    meaning: str  # of the set's name: its source, and where its audio and features lie
    families: dict[str, list[Selection]] = field(default_factory=dict)  # each family of features, for which tracks
    downloaded: list[Selection] = field(default_factory=list)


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
