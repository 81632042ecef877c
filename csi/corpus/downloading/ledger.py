"""What became of each video: a file of JSON lines in the audio folder that only ever grows.

A video's last line counts. A line that a kill or a full disk tore is passed over, so that video is tried again.
"""

import json
import os
import time
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from csi.storage.atomic import check_format

FORMAT = 1
NAME = "ledger.jsonl"


class Record(NamedTuple):
    outcome: str  # ok, gone, restricted, transient, unclear; or setup, which every run tries again
    message: str
    url: str


def read_ledger(audio: Path) -> dict[str, Record]:
    """The latest record of each video."""
    records: dict[str, Record] = {}
    if (audio / NAME).exists():
        with (audio / NAME).open("rb") as file:
            for line in file:
                try:
                    row = json.loads(line)
                    check_format(audio / NAME, row["format"], FORMAT)
                    records[row["video"]] = Record(row["outcome"], row["message"], row["url"])
                except (ValueError, KeyError, TypeError):
                    continue
    return records


def append(audio: Path, video: str, record: Record) -> None:
    row = {"format": FORMAT, "time": time.strftime("%Y-%m-%dT%H:%M:%S%z"), "video": video, **record._asdict()}
    with (audio / NAME).open("ab+") as file:
        torn = file.tell() and os.pread(file.fileno(), 1, file.tell() - 1) != b"\n"
        file.write(b"\n" * bool(torn) + json.dumps(row).encode() + b"\n")
        file.flush()
        os.fsync(file.fileno())


def summary(audio: Path) -> dict[str, int]:
    """How many videos have each outcome, commonest first."""
    return dict(Counter(record.outcome for record in read_ledger(audio).values()).most_common())
