"""What became of each video: a file of JSON lines in the audio folder that only ever grows.

A video's last line counts. A line that a kill or a full disk tore is passed over, so that video is tried again.
"""

import json
import os
import time
from collections import Counter, deque
from contextlib import AbstractContextManager, suppress
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from csi.corpus.downloading.failures import DEAD
from csi.settings import Download
from csi.storage.atomic import check_format, locked
from csi.storage.migrations.secrets import migrated_attempt

FORMAT = 2
NAME = "ledger.jsonl"
_FEWEST_TIMED, _TIMED = 10, 1_000  # attempts from which the pace is measured
_BREAK = 3_600  # seconds


class Attempt(NamedTuple):
    outcome: str  # ok, gone, restricted, transient, unclear; or setup, which every run tries again
    message: str
    url: str
    confirmed: bool = False  # it failed while other videos arrived

    @property
    def given_up(self) -> bool:
        """Whether only `download.retry` brings the video back."""
        return self.outcome in DEAD or (self.confirmed and self.outcome != "setup")

    def is_open(self, settings: Download) -> bool:
        """Whether the video may yet arrive."""
        return not self.given_up or self.outcome in settings.retry


def read_ledger(audio: Path) -> dict[str, Attempt]:
    """The latest record of each video."""
    records: dict[str, Attempt] = {}
    with suppress(FileNotFoundError, NotADirectoryError), (audio / NAME).open("rb") as file:
        for line in file:
            with suppress(ValueError, KeyError, TypeError):
                row = json.loads(line)
                check_format(audio / NAME, row["format"], FORMAT)
                row = row if row["format"] == FORMAT else migrated_attempt(row)
                records[row["video"]] = Attempt(row["outcome"], row["message"], row["url"], row["confirmed"])
    return records


def writing(audio: Path) -> AbstractContextManager[None]:
    """The lock that whoever writes to the folder holds."""
    return locked(audio / ".download.lock", f"Another run is downloading into {audio}; waiting for it.")


def append(audio: Path, video: str, record: Attempt) -> None:
    row = {"format": FORMAT, "time": time.strftime("%Y-%m-%dT%H:%M:%S%z"), "video": video, **record._asdict()}
    with (audio / NAME).open("ab+") as file:
        if file.tell() and os.pread(file.fileno(), 1, file.tell() - 1) != b"\n":  # the last line is torn
            file.write(b"\n")
        file.write(json.dumps(row).encode() + b"\n")
        file.flush()
        os.fsync(file.fileno())


def seconds_a_video(audio: Path) -> float | None:
    """The pace of the latest attempts, if there are enough. A long gap is a break between two runs."""
    times = []
    with suppress(FileNotFoundError, NotADirectoryError), (audio / NAME).open("rb") as file:
        for line in deque(file, _TIMED):
            with suppress(ValueError, KeyError, TypeError):
                times.append(datetime.fromisoformat(json.loads(line)["time"]).timestamp())
    gaps = [later - earlier for earlier, later in pairwise(times) if 0 <= later - earlier < _BREAK]
    return sum(gaps) / len(gaps) if len(gaps) >= _FEWEST_TIMED else None


def summary(audio: Path) -> dict[str, int]:
    """How many videos have each outcome, commonest first."""
    return dict(Counter(record.outcome for record in read_ledger(audio).values()).most_common())
