"""Named ragged arrays for each key, in a fixed number of HDF5 files.

A key's hash picks its shard. In a shard, the arrays of one name are joined along their first axis, and `index` holds
each key's row ranges, or the reason why it has none. Data and metadata carry checksums, so damage raises `Damaged`.
An empty file beside the shards marks each failure that today's reader has met.
"""

import errno
import io
import json
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from filelock import FileLock

from csi.errors import CsiError, Damaged, UnusableAudio
from csi.settings import stable_hash
from csi.storage.atomic import check_format, replacing, sweep, write_text

if TYPE_CHECKING:
    import h5py

FORMAT = 1
READER = 2  # raise it when csi learns to read more files, so that remembered failures are tried once more
SHARDS = 128
CHUNK_BYTES = 32_768  # a crop reads whole chunks, and a shard's last chunk is stored whole

Arrays = Mapping[str, np.ndarray]


def shard_of(key: str) -> int:
    return zlib.crc32(key.encode()) % SHARDS


def shard_path(folder: Path, number: int) -> Path:
    return folder / f"{number:03d}.h5"


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Report HDF5's errors as `Damaged`, except the machine's own, for which nobody should delete a good file."""
    try:
        yield
    except (OSError, KeyError, ValueError, RuntimeError, TypeError) as error:
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise
        raise Damaged(f"{path} is damaged. Delete it and run again to rebuild it.") from error


class _Sink(io.FileIO):
    """A file that holds back its write errors until asked, because HDF5 crashes after a failed write."""

    error: OSError | None = None

    def write(self, data: Any) -> int:
        rest = memoryview(data).cast("B")
        try:
            while rest and not self.error:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self.error = error
        return len(data)

    def truncate(self, size: int | None = None) -> int:
        try:
            super().truncate(size)
        except OSError as error:
            self.error = error
        return size or 0

    def check(self) -> None:
        if self.error:
            raise OSError(self.error.errno, self.error.strerror, str(self.name))


@contextmanager
def writing(path: Path) -> Iterator[tuple["h5py.File", Callable[[], None]]]:
    """A new HDF5 file that appears whole, and a function that raises at once if the disk has filled."""
    import h5py

    with replacing(path) as temporary, _Sink(temporary, "w+") as sink:
        try:
            with h5py.File(sink, "w", libver=("v110", "v110")) as file:  # this version checksums its metadata
                yield file, sink.check
        finally:
            sink.check()


class Shard:
    """One file, open for reading."""

    def __init__(self, path: Path, family: str) -> None:
        import h5py

        self.path = path
        with reading(self.path):
            self._file = h5py.File(path, "r", locking=False, rdcc_nbytes=0)
            check_format(path, int(self._file.attrs["format"]), FORMAT)
            index = json.loads(self._file["index"][:].tobytes())
            self._arrays = dict(self._file["arrays"].items())
        if index["recipe"] != family:  # the stored key's name
            raise Damaged(f"{path} holds {index['recipe']}, not {family}. Delete it and run again to rebuild it.")
        self.rows: dict[str, dict[str, list[int]]] = index["rows"]
        self.failures: dict[str, str] = index["failures"]

    def read(self, key: str, name: str, start: int = 0, stop: int | None = None) -> np.ndarray:
        first, last = self.rows[key][name]
        stop = last if stop is None else min(last, first + stop)
        with reading(self.path):
            return self._arrays[name][min(first + start, stop) : stop]

    def items(self) -> Iterator[tuple[str, Arrays]]:
        for key, names in self.rows.items():
            yield key, {name: self.read(key, name) for name in names}

    def close(self) -> None:
        self._file.close()


class ShardWriter:
    """Appends to a new file, so that memory holds one key's arrays at a time."""

    def __init__(self, file: "h5py.File", check: Callable[[], None]) -> None:
        self._check = check
        self._group = file.create_group("arrays")
        self.rows: dict[str, dict[str, list[int]]] = {}
        self.failures: dict[str, str] = {}

    def add(self, key: str, arrays: Arrays | UnusableAudio) -> None:
        """A failure is remembered in place of the arrays, so that `key` is not tried again."""
        if isinstance(arrays, UnusableAudio):
            self.failures[key] = str(arrays)
            return
        self.rows[key] = {}
        for name, array in arrays.items():
            row = array.shape[1:]
            if name not in self._group:
                chunk = max(1, CHUNK_BYTES // (array.itemsize * int(np.prod(row))))
                self._group.create_dataset(
                    name, (0, *row), array.dtype, maxshape=(None, *row), chunks=(chunk, *row), fletcher32=True
                )
            stored = self._group[name]
            first = len(stored)
            stored.resize(first + len(array), axis=0)
            stored[first:] = array
            self.rows[key][name] = [first, first + len(array)]
        self._check()

    def adopt(self, shard: Shard) -> None:
        """Copy what `shard` holds for keys that this writer has not had."""
        for key, arrays in shard.items():
            if key not in self.rows:
                self.add(key, arrays)
        self.failures = {key: why for key, why in (shard.failures | self.failures).items() if key not in self.rows}


class _Unchanged(Exception):
    """Drops a new shard that says nothing new. Rewriting it would make other projects' stamps stale."""


class ShardStore:
    """The shards in one folder, all of one family of features."""

    def __init__(self, folder: Path, family: str) -> None:
        self.folder = folder
        self.family = family
        self._open: dict[int, Shard] = {}

    def path(self, number: int) -> Path:
        return shard_path(self.folder, number)

    def _shard(self, number: int) -> Shard | None:
        if number not in self._open and self.path(number).exists():
            self._open[number] = Shard(self.path(number), self.family)
        return self._open.get(number)

    def _holding(self, key: str) -> Shard:
        shard = self._shard(shard_of(key))
        if shard is None or key not in shard.rows:
            raise CsiError(f"{self.path(shard_of(key))} is missing or lacks a track. Run the workflow to rebuild it.")
        return shard

    def __contains__(self, key: str) -> bool:
        shard = self._shard(shard_of(key))
        return shard is not None and key in shard.rows

    def __iter__(self) -> Iterator[str]:
        """The keys that have arrays."""
        return (key for shard in filter(None, map(self._shard, range(SHARDS))) for key in shard.rows)

    def failure(self, key: str) -> str | None:
        shard = self._shard(shard_of(key))
        return shard.failures.get(key) if shard else None

    def _mark(self, key: str) -> Path:
        return self.folder / f"failed-{READER}" / stable_hash(key)

    def settled(self, key: str) -> bool:
        """Whether `key` has arrays, or a failure that is not worth another try."""
        return key in self or (self.failure(key) is not None and self._mark(key).exists())

    def unsettled_failures(self, number: int) -> list[str]:
        shard = self._shard(number)
        return [key for key in shard.failures if not self.settled(key)] if shard else []

    def holds(self, key: str, name: str) -> bool:
        return name in self._holding(key).rows[key]

    def length(self, key: str, name: str) -> int:
        first, last = self._holding(key).rows[key][name]
        return last - first

    def read(self, key: str, name: str, start: int = 0, stop: int | None = None) -> np.ndarray:
        """Rows `start` to `stop` of one array; fewer where it ends sooner."""
        return self._holding(key).read(key, name, start, stop)

    def verify(self, number: int) -> None:
        """Read a whole shard, if it exists, to raise `Damaged` for any fault in it."""
        if shard := self._shard(number):
            for _ in shard.items():
                pass

    def forget(self, number: int) -> None:
        """Close one shard. It opens again when next read."""
        if shard := self._open.pop(number, None):
            shard.close()

    @contextmanager
    def extending(self, number: int) -> Iterator[ShardWriter]:
        """Add keys to a shard. Only the final merge holds a lock, so projects that share a folder rarely wait."""
        path = self.path(number)
        self.folder.mkdir(parents=True, exist_ok=True)
        sweep(self.folder)
        lock = FileLock(self.folder / ".lock")
        try:
            with suppress(_Unchanged), writing(path) as (file, check):
                writer = ShardWriter(file, check)
                yield writer
                failed = list(writer.failures)
                lock.acquire()
                self.forget(number)
                if earlier := self._shard(number):
                    if not writer.rows and writer.failures.items() <= earlier.failures.items():
                        raise _Unchanged
                    writer.adopt(earlier)
                self.forget(number)
                index = json.dumps({"recipe": self.family, "rows": writer.rows, "failures": writer.failures})
                file.create_dataset("index", data=np.frombuffer(index.encode(), np.uint8), fletcher32=True)
                file.attrs["format"] = FORMAT
        finally:
            lock.release(force=True)
        for key in failed:
            write_text(self._mark(key), "")

    def lacking(self, keys: Iterable[str]) -> list[str]:
        """The keys that are not settled, in the order of their shards."""
        return sorted((key for key in keys if not self.settled(key)), key=shard_of)

    def fill(self, lacking: Iterable[str], results: Iterator[Arrays | UnusableAudio]) -> None:
        """Store a result for each key. A shard is saved as it is finished, so a stopped job loses little."""
        for number, keys in groupby(lacking, shard_of):
            with self.extending(number) as writer:
                for key, result in zip(keys, results, strict=False):
                    writer.add(key, result)

    def __enter__(self) -> "ShardStore":
        return self

    def __exit__(self, *_: Any) -> None:
        for number in list(self._open):
            self.forget(number)
