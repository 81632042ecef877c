import errno
import subprocess
import sys

import h5py
import numpy as np
import pytest

from csi.errors import CsiError, Damaged, UnusableAudio
from csi.storage.shards import ShardStore, shard_of

NUMBER = shard_of("0")
KEYS = [key for key in map(str, range(3000)) if shard_of(key) == NUMBER]


def arrays(seed, rows=None):
    random = np.random.default_rng(seed)
    return {"wide": random.random((rows or seed * 37 % 300, 84)).astype(np.float16), "one": np.array([seed + 1])}


@pytest.fixture
def store(tmp_path):
    with ShardStore(tmp_path, "recipe") as store:
        with store.extending(NUMBER) as writer:
            writer.add("0", arrays(0, 400))
        yield store


def test_the_hash_is_stable():
    assert shard_of("123456789") == 0xCBF43926 % 128  # CRC-32's check value


def test_random_extensions_behave_as_a_dict(tmp_path):
    random, expected = np.random.default_rng(0), {}
    with ShardStore(tmp_path, "recipe") as store:
        for _ in range(6):
            with store.extending(NUMBER) as writer:
                for key in random.choice(KEYS[:10], 3, replace=False).tolist():
                    expected[key] = arrays(random.choice([0, random.integers(1000)]))
                    writer.add(key, expected[key])
            assert {key for key in KEYS if key in store} == set(expected)
            for key, each in expected.items():
                start, stop = random.integers(350, size=2)
                assert store.length(key, "wide") == len(each["wide"])
                np.testing.assert_array_equal(store.read(key, "wide", start, stop), each["wide"][start:stop])
                np.testing.assert_array_equal(store.read(key, "one"), each["one"])


def test_a_failure_is_kept_until_the_key_has_arrays(store):
    with store.extending(NUMBER) as writer:
        writer.add(KEYS[1], UnusableAudio("silent"))
    assert (store.failure(KEYS[1]), store.failure("0"), KEYS[1] in store) == ("silent", None, False)
    with pytest.raises(CsiError, match="lacks a track"):
        store.read(KEYS[1], "one")
    with store.extending(NUMBER) as writer:
        writer.add(KEYS[1], arrays(1))
    assert store.failure(KEYS[1]) is None


def test_overlapping_writers_both_count(store):
    with store.extending(NUMBER) as first, ShardStore(store.folder, "recipe").extending(NUMBER) as second:
        first.add(KEYS[1], arrays(1))
        second.add(KEYS[2], arrays(2))
    assert [store.read(key, "one")[0] for key in KEYS[:3]] == [1, 2, 3]


def test_damage_is_never_read_as_good(store):
    path, random, caught = store.path(NUMBER), np.random.default_rng(0), 0
    clean = path.read_bytes()
    faults = [clean[:size] for size in (0, 100, len(clean) - 1)]
    for at in [*range(0, 2500, 23), *random.integers(len(clean), size=40)]:
        faults.append(clean[:at] + bytes([clean[at] ^ 16]) + clean[at + 1 :])
    faults += [(clean[:at] + bytes(4096) + clean[at + 4096 :])[: len(clean)] for at in range(0, len(clean), 4096)]
    for content in faults:
        path.unlink()
        path.write_bytes(content)
        with store:
            try:
                store.verify(NUMBER)
            except Damaged as error:
                assert str(path) in str(error)
                caught += 1
            else:
                np.testing.assert_equal({name: store.read("0", name) for name in ("wide", "one")}, arrays(0, 400))
    assert caught > len(faults) / 2


def test_a_fault_of_the_machine_is_not_damage(store, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EMFILE, "Too many open files")

    monkeypatch.setattr(h5py, "File", refuse)
    with pytest.raises(OSError, match="Too many"):
        store.verify(NUMBER)


def test_another_recipe_or_a_newer_format_is_refused(store):
    with pytest.raises(Damaged, match="holds recipe, not other"):
        ShardStore(store.folder, "other").verify(NUMBER)
    with h5py.File(store.path(NUMBER), "r+") as file:
        file.attrs["format"] = 99
    with pytest.raises(CsiError, match="Upgrade"):
        store.verify(NUMBER)


@pytest.mark.parametrize("room", [10, 3000, 50_000, 150_000])
def test_running_out_of_room_keeps_the_old_shard(store, room):
    before = store.path(NUMBER).read_bytes()
    script = f"""
import pathlib, resource, sys, numpy
from csi.storage.shards import ShardStore
resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room}))
try:
    with ShardStore(pathlib.Path(sys.argv[1]), "recipe").extending({NUMBER}) as writer:
        writer.add({KEYS[1]!r}, {{"wide": numpy.ones((400, 84), numpy.float16)}})
except OSError as error:
    print(error.errno)
"""
    done = subprocess.run([sys.executable, "-c", script, store.folder], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, f"{errno.EFBIG}\n", "")
    assert store.path(NUMBER).read_bytes() == before
    assert not list(store.folder.glob(".partial*"))


def test_filling_gives_each_key_its_own_result_and_asks_for_none_twice(tmp_path):
    keys = [str(number) for number in range(12)]
    with ShardStore(tmp_path, "recipe") as store:
        lacking = store.lacking(keys)
        store.fill(lacking, (UnusableAudio("bad") if key == "7" else {"x": np.array([int(key)])} for key in lacking))
        assert store.lacking([*keys, "new"]) == ["new"] and store.failure("7") == "bad"
        assert all(store.read(key, "x").tolist() == [int(key)] for key in keys if key != "7")
