"""Opens the archives that releases left, and holds today's answers against theirs."""

import csv
import json
import os
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest
import yaml
from commands import as_json
from projects import Project

V1, RUNS = (Path(__file__).parent / name for name in ("v1", "runs"))
TIMES = "query_start", "query_end", "start", "end", "a_start", "a_end", "b_start", "b_end"
MESSAGES = ("reason", "such_as")


def unpack(archive, folder):
    """With its times to the nanosecond, as `cp -a` would keep them."""
    with tarfile.open(archive) as packed:
        packed.extraction_filter = getattr(tarfile, "data_filter", None)  # Debian's Python 3.11.2 has none
        packed.extractall(folder)
        for member in packed:
            nanoseconds = int(member.pax_headers["mtime"].replace(".", ""))
            os.utime(folder / member.name, ns=(nanoseconds, nanoseconds))


def stored_project(archive, config, folder):
    """With `config` as its config.yaml."""
    unpack(archive, folder)
    shutil.copytree(archive.parent / "configs", folder, dirs_exist_ok=True)
    return Project(folder, **yaml.safe_load((folder / config).read_text()))


def table(text):
    def typed(cell):
        try:
            return float(cell)
        except ValueError:
            return cell

    lines = text.splitlines()
    return {
        "header": lines[0],
        "rows": [{key: typed(cell) for key, cell in row.items()} for row in csv.DictReader(lines)],
    }


def run_folders(config):
    return sorted(row["run"] for row in as_json(f"status --configfile {config}")["runs"])


def history(run):
    return json.loads(Path("results/runs", run, "training.json").read_text())


def model_and_seed(run):
    """What tells a config's runs apart, and stays when they are renamed."""
    return run[: run.index(".seed") + len(".seed0")]


def times_of(pattern):
    """A file that was made again might have the same bytes. Renaming keeps its inode."""
    return {(path.stat().st_ino, path.stat().st_mtime_ns) for path in Path("results").glob(pattern)}


def assert_same_weights(now, then):
    """A step moves a weight by about 1e-3. Adam magnifies rounding in the odd one, so the mean is what is held."""
    assert np.concatenate([np.abs(now[name] - then[name]).ravel() for name in then]).mean() < 5e-5


def assert_agrees(now, then, where):
    """Records may gain keys, tables later columns, and messages words. Numbers may differ as CPUs do.

    Passages are now placed more exactly, so a time may move by a second or two, and anywhere if the pair is no match.
    """
    if isinstance(then, dict):
        for key, value in then.items():
            assert key in now, f"{where} has lost {key}"
            if key in TIMES and isinstance(value, float):
                assert abs(now[key] - value) <= (np.inf if then.get("match") is False else 2), f"{where}.{key}"
            else:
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
