import hashlib
import os
import subprocess
import sys

import pytest

from csi.errors import CsiError
from csi.storage import atomic


def test_a_failed_write_keeps_the_old_file_and_leaves_nothing(tmp_path):
    path = tmp_path / "new" / "a.txt"
    atomic.write_text(path, "старый")
    with pytest.raises(OSError, match="full"), atomic.replacing(path) as temporary:
        temporary.write_text("half")
        raise OSError("full")
    assert path.read_text("utf-8") == "старый"
    assert list(path.parent.iterdir()) == [path]


def test_a_killed_writer_keeps_the_old_file_and_is_swept_later(tmp_path):
    path = tmp_path / "a.txt"
    path.write_text("old")
    script = """
import os, pathlib, sys
from csi.storage.atomic import replacing
with replacing(pathlib.Path(sys.argv[1])) as temporary:
    temporary.write_text("half")
    os.kill(os.getpid(), 9)
"""
    assert subprocess.run([sys.executable, "-c", script, path]).returncode == -9
    atomic.sweep(tmp_path)
    assert sorted(file.read_text() for file in tmp_path.iterdir()) == ["half", "old"]
    for file in tmp_path.iterdir():
        os.utime(file, (0, 0))
    atomic.sweep(tmp_path)
    assert list(tmp_path.iterdir()) == [path]


def test_only_a_newer_format_is_refused(tmp_path):
    atomic.check_format(tmp_path, 2, 2)
    with pytest.raises(CsiError, match="Upgrade"):
        atomic.check_format(tmp_path, 3, 2)


def test_digest(tmp_path):
    (tmp_path / "a").write_bytes(b"abc")
    assert atomic.file_digest(tmp_path / "a") == hashlib.sha256(b"abc").hexdigest()[:32]
