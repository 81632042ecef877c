"""Extraction, its stamp and the step that collects its results."""

import csv
import json
import logging
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from csi.corpus.tracks import Entry, Track, read_catalogue, write_catalogue
from csi.errors import CsiError
from csi.features import extract as module
from csi.features.collect import collect
from csi.features.compute import compute
from csi.features.layout import open_store
from csi.features.stamps import stamp_holds
from csi.settings import Recipe, Selection
from csi.storage.shards import shard_of

ALL, TRAIN, TEST = (Selection("unseen", part) for part in ("all", "train", "test"))
CQT = {"cqt": [ALL]}
CATALOGUE, FOLDER, STAMP = Path("catalogue.jsonl"), Path("features"), Path("stamp.json")


@pytest.fixture
def entries(tmp_path, monkeypatch, recording):
    monkeypatch.chdir(tmp_path)
    return [
        Entry(Track(f"t{n}", "w", recording(f"{n}.wav", 1 + n / 4, seed=n)), {"unseen": part}, f"key{n}")
        for n, part in enumerate(["train", "train", "train", "test", "test"])
    ]


@pytest.fixture
def run(caplog):
    """Extract, and return how many tracks were decoded."""

    def extract(entries, needs=CQT, job=0, jobs=1):
        write_catalogue(CATALOGUE, entries)
        with caplog.at_level(logging.INFO):
            module.extract(CATALOGUE, needs, Recipe(), FOLDER, job, jobs, 2, STAMP)
        assert caplog.messages[-1].startswith("decoded")
        return int(caplog.messages[-1].split()[1])

    return extract


def test_only_what_is_lacking_is_decoded(entries, run):
    twin = Entry(Track("twin", "other", entries[0].track.path), {}, "key0")
    assert run([*entries[:2], twin]) == 2
    assert run(entries, {"cqt": [ALL], "f0": [TRAIN]}) == 5
    assert run(entries, {"cqt": [ALL], "f0": [TRAIN]}) == 0
    with open_store(FOLDER, "cqt", Recipe()) as cqt, open_store(FOLDER, "f0", Recipe()) as f0:
        assert [entry.key in f0 for entry in entries] == [True] * 3 + [False] * 2
        for entry in entries:
            np.testing.assert_equal(cqt.read(entry.key, "cqt"), compute(entry.track, ["cqt"], Recipe())["cqt"]["cqt"])


def test_jobs_share_the_shards(entries, run):
    odd = sum(shard_of(entry.key) % 2 for entry in entries)
    assert 0 < odd < 5
    assert [run(entries, job=1, jobs=2), run(entries, job=0, jobs=2), run(entries)] == [odd, 5 - odd, 0]


def test_a_damaged_shard_is_named_and_rebuilt(entries, run, caplog):
    run(entries)
    with open_store(FOLDER, "cqt", Recipe()) as store:
        path, values = store.path(shard_of("key1")), store.read("key1", "cqt").tobytes()
    path.write_bytes(path.read_bytes().replace(values, values[::-1]))
    assert run(entries) == 1
    assert f"{path} is damaged" in caplog.text


def test_a_fault_of_the_machine_keeps_finished_shards_and_blames_no_track(entries, run, monkeypatch):
    real = module.compute_many

    def failing(*arguments):
        with closing(real(*arguments)) as results:
            yield next(results)
            yield next(results)
            raise MemoryError

    with monkeypatch.context() as patch, pytest.raises(MemoryError):
        patch.setattr(module, "compute_many", failing)
        run(entries)
    assert not STAMP.exists()
    assert run(entries) == 3


def test_nothing_to_do_loads_no_heavy_library(entries, run):
    run(entries)
    script = f"""
import sys
from pathlib import PosixPath
from csi.settings import Recipe, Selection
from csi.features.stamps import stamp_holds
assert stamp_holds({STAMP!r}, {FOLDER!r}, {CQT}, Recipe()) and "h5py" not in sys.modules
from csi.features.extract import extract
extract({CATALOGUE!r}, {CQT}, Recipe(), {FOLDER!r}, 0, 1, 1, {STAMP!r})
assert not {{"av", "torch", "librosa", "parselmouth", "soxr", "scipy"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_when_a_stamp_holds(entries, run, tmp_path, monkeypatch):
    def holds(needs=CQT, folder=FOLDER, **recipe):
        return stamp_holds(STAMP, folder, needs, Recipe(**recipe))

    assert not holds()
    run(entries, {"cqt": [ALL], "f0": [TRAIN]})
    assert holds() and holds({"cqt": [TEST], "f0": [TRAIN]}) and holds(f0="reference")
    assert not (holds({"f0": [TEST]}) or holds({"f0": [ALL]}) or holds({"timbre": [TRAIN]}))
    assert not (holds(cqt="librosa") or holds(folder=Path("elsewhere")))
    (moved := tmp_path / "moved").mkdir()
    for path in FOLDER, STAMP:
        path.rename(moved / path)
    monkeypatch.chdir(moved)
    assert holds(folder=moved / FOLDER)
    next(FOLDER.glob("f0*/*.h5")).unlink()
    assert holds() and not holds({"f0": [TRAIN]})
    next(FOLDER.glob("cqt*/*.h5")).touch()
    assert not holds()
    STAMP.write_text("{")
    assert not holds()


def test_an_earlier_release_s_failures_are_tried_once_more_and_nothing_else(entries, run):
    def shards():
        return {path.name: path.stat().st_mtime_ns for path in FOLDER.rglob("*.h5")}

    def as_first_released():
        shutil.rmtree(next(FOLDER.glob("*/failed-*")), ignore_errors=True)
        STAMP.write_text(json.dumps({k: v for k, v in json.loads(STAMP.read_text()).items() if k != "reader"}))

    good = entries[0].track.path.read_bytes()
    for entry in entries[:2]:
        entry.track.path.write_bytes(b"junk" * 100)
    run(entries)
    as_first_released()
    entries[0].track.path.write_bytes(good)  # under the same key, as if the reader had learnt its format
    before = shards()
    assert not stamp_holds(STAMP, FOLDER, CQT, Recipe())
    assert [run(entries), run(entries)] == [2, 0]
    assert stamp_holds(STAMP, FOLDER, CQT, Recipe())
    assert [name for name, _ in before.items() - shards().items()] == [f"{shard_of('key0'):03d}.h5"]
    with open_store(FOLDER, "cqt", Recipe()) as store:
        assert "key0" in store and not store.failure("key0") and "unreadable" in store.failure("key1")
        store.path(shard_of("key1")).unlink()
    run(entries[2:])
    as_first_released()
    assert stamp_holds(STAMP, FOLDER, CQT, Recipe())


def test_lost_tracks_are_remembered_listed_and_counted(entries, run):
    entries[0].track.path.write_bytes(b"junk" * 100)
    entries += [
        Entry(Track("absent", "w", Path("absent.wav")), {}, problem="no such file", lost=True),
        *(Entry(Track(f"dead{n}", "w"), {}, problem="gone") for n in range(20)),
    ]
    assert [run(entries), run(entries)] == [5, 0]
    output, lost = Path("final.jsonl"), Path("lost.csv")
    with pytest.raises(CsiError, match=r"(?s)2 of 6 tracks.*0\.wav.*lost\.csv.*max_lost"):
        collect(CATALOGUE, CQT, Recipe(), FOLDER, 0.33, output, lost)
    assert not output.exists()
    rows = list(csv.DictReader(lost.read_text().splitlines()))
    assert [(row["track"], row["reason"].split(":")[0]) for row in rows] == [
        ("t0", "unreadable"),
        ("absent", "no such file"),
    ]
    collect(CATALOGUE, CQT, Recipe(), FOLDER, 1 / 3, output, lost)
    final = list(read_catalogue(output))
    assert (len(final), final[0].key, final[0].lost, final[-1]) == (26, "", True, entries[-1])
    assert [float(entry.track.columns["seconds"]) for entry in final if entry.key] == [1.25, 1.5, 1.75, 2]

    collect(CATALOGUE, {"cqt": [TEST]}, Recipe(), FOLDER, 0, output, lost)
    assert [entry.key for entry in read_catalogue(output) if entry.key] == ["key3", "key4"]
    with pytest.raises(CsiError, match="lacks a track"):
        collect(CATALOGUE, {"f0": [TEST]}, Recipe(), FOLDER, 1, output, lost)
