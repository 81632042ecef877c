"""A full or read-only disk gives a sentence. A limit on the size of files stands in for a full one."""

import errno
import os
import resource
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import filelock
import numpy as np
import pytest
from libraries import contents
from projects import environment
from safetensors.numpy import save_file
from songs import song, write

import csi
from csi.storage import atomic

WRITERS = {
    "text": lambda path: path.write_text("x" * 100_000),
    "numpy": lambda path: np.save(path, np.zeros(100_000)),
    "safetensors": lambda path: save_file({"a": np.zeros(100_000)}, path),
}


@contextmanager
def little_room():
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("writer", WRITERS)
def test_any_writer_names_the_output_and_leaves_the_earlier_one(tmp_path, writer):
    (path := tmp_path / "a.npy").write_text("old")
    with (
        pytest.raises(csi.CsiError, match=r"/a\.npy cannot be written, because it would be larger"),
        little_room(),
        atomic.replacing(path) as temporary,
    ):
        WRITERS[writer](temporary)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_library_without_room_or_permission_stays_whole(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (library := csi.Library("library", "2dfm")).index([write(Path(f"{work}.wav"), song(work, 6)) for work in (0, 1)])
    Path("d.csv").write_text("a,b,decision\n0.wav,1.wav,same\n")
    before = contents(Path("library"))
    with pytest.raises(csi.CsiError, match=r"library\.sqlite cannot be written, because it would"), little_room():
        library.decide("d.csv")

    def refuse(*_, **__):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS), "library/writer.lock")

    monkeypatch.setattr(filelock.FileLock, "acquire", refuse)
    for change in lambda: library.decide("d.csv"), lambda: library.remove("0.wav"), library.index:
        with pytest.raises(csi.CsiError, match=r"^library cannot be written, because its disk is read-only"):
            change()
    assert contents(Path("library")) == before


def python(script, **options):
    return subprocess.run([sys.executable, "-c", script], stderr=subprocess.PIPE, text=True, **options)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_printing_to_a_full_disk_is_one_line():
    with Path("/dev/full").open("w") as full:
        result = python("from csi.cli.exits import run_and_exit; run_and_exit(lambda: print(1))", stdout=full)
    said = "csi: The output cannot be written, because its disk is full. Free some space, and run again.\n"
    assert (result.returncode, result.stderr) == (1, said)


def test_loops_run_when_their_cache_cannot_be_written_though_another_package_asks_for_it(tmp_path):
    (tmp_path / "loops.py").write_text(
        "import numba\nfrom csi.storage.compiling import compiled\n"
        "ours = compiled(lambda x: x + 1)\n"
        "theirs = numba.vectorize(['int64(int64)'], cache=True)(lambda x: x + 2)\n"
    )
    script = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10)); import loops\n"
    script += "assert (loops.ours(1), loops.theirs(1)) == (2, 3)"
    result = python(script, cwd=tmp_path, env=environment() | {"PYTHONDONTWRITEBYTECODE": "1"})
    assert not result.returncode, result.stderr
