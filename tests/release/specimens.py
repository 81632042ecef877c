"""Opens the archives that releases left, and holds today's answers against theirs."""

import os
import tarfile
from pathlib import Path

import pytest

V1, RUNS = (Path(__file__).parent / name for name in ("v1", "runs"))
MESSAGES = ("reason", "such_as")


def unpack(archive, folder):
    """With its times to the nanosecond, as `cp -a` would keep them."""
    with tarfile.open(archive) as packed:
        packed.extractall(folder, filter="data")
        for member in packed:
            nanoseconds = int(member.pax_headers["mtime"].replace(".", ""))
            os.utime(folder / member.name, ns=(nanoseconds, nanoseconds))


def assert_agrees(now, then, where):
    """Records may gain keys, tables later columns, and messages words. Numbers may differ as CPUs do."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert key in now, f"{where} has lost {key}"
            assert_agrees(now[key], value, f"{where}.{key}")
    elif isinstance(then, list):
        assert len(now) == len(then), where
        for number, value in enumerate(then):
            assert_agrees(now[number], value, f"{where}[{number}]")
    elif isinstance(then, float):
        assert now == pytest.approx(then, rel=2e-3, abs=3e-4), where
    elif where.endswith(".header"):
        assert f"{now},".startswith(f"{then},"), where
    elif where.endswith(MESSAGES):
        assert then in now, where
    else:
        assert now == then, where
