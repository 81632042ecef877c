"""Prepared tracks in a temporary file, from which a crop is one plain read. The system keeps it in memory if it can.

A track is added when it is first asked for. The file has no name, so it goes with its process, however that ends.
"""

import logging
import os
import shutil
import tempfile
import weakref
from collections.abc import Callable

import numpy as np

Reader = Callable[[int], np.ndarray]  # a track's number -> (frames, the feature's columns and others) float16

log = logging.getLogger(__name__)


def free_bytes(folder: str) -> int:
    return shutil.disk_usage(folder).free


def roomy_folder(size: int) -> str:
    """The temporary folder, which is usually a local disk, unless it is too small and the working folder is larger."""
    folders = [each for each in (tempfile.gettempdir(), os.curdir) if os.access(each, os.W_OK)]
    return max(folders, key=lambda folder: min(free_bytes(folder), 2 * size))


class Spill:
    """It never takes more than half of the disk's free space. Tracks beyond that are read from the shards each time."""

    def __init__(self, read: Reader, size: int) -> None:
        self.read, self.folder = read, roomy_folder(size)
        self.file = tempfile.TemporaryFile(dir=self.folder, buffering=0)  # noqa: SIM115
        weakref.finalize(self, self.file.close)
        self.reserve, self.full = free_bytes(self.folder) // 2, False
        self.starts: dict[int, int] = {}  # each track's first byte

    def _add(self, track: int, values: np.ndarray) -> None:
        start = self.file.tell()
        try:
            self.full = free_bytes(self.folder) < self.reserve or self.file.write(values.tobytes()) < values.nbytes
        except OSError:  # a quota, which the free space does not show
            self.full = True
        if self.full:
            log.warning("There is no room in %s for all features, which slows a GPU. Set TMPDIR.", self.folder)
        else:
            self.starts[track] = start

    def read_into(self, rows: np.ndarray, track: int, first: int) -> None:
        """Fill `rows` with a track's, from its row `first` on. Only one thread may call this."""
        if track in self.starts:
            os.preadv(self.file.fileno(), [rows.data], self.starts[track] + first * rows.strides[0])
            return
        values = self.read(track)
        rows[:] = values[first : first + len(rows)]
        if not self.full:
            self._add(track, values)
