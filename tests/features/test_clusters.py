import subprocess
import sys

import h5py
import numpy as np
import pytest

from csi.corpus.tracks import Entry, Track, write_catalogue
from csi.errors import CsiError, Damaged
from csi.features.clusters import fit_clusters, read_clusters
from csi.features.layout import open_store
from csi.settings import Recipe
from csi.storage.shards import shard_of


@pytest.fixture
def entries(tmp_path):
    """Twelve training tracks in two tight groups, and test tracks whose timbre is not even stored."""
    random, store = np.random.default_rng(0), open_store(tmp_path, "timbre", Recipe())
    for n in range(12):
        with store.extending(shard_of(f"k{n}")) as writer:
            writer.add(f"k{n}", {"timbre": (np.eye(256)[n % 2] + random.normal(0, 0.001, 256)).astype(np.float32)})
    return [Entry(Track(f"t{n}", "w"), {"seen": "train" if n < 12 else "test"}, f"k{n}") for n in range(15)]


def fit(folder, entries, clusters):
    write_catalogue(folder / "catalogue", entries)
    fit_clusters(folder / "catalogue", "seen", Recipe(), folder, clusters, folder / "clusters.h5")
    return read_clusters(folder / "clusters.h5")


def test_finds_the_groups_of_the_training_part(tmp_path, entries):
    found = fit(tmp_path, entries, 2)
    assert found.labels == {f"k{n}": (n + found.labels["k0"]) % 2 for n in range(12)}


def test_row_order_does_not_matter(tmp_path, entries):
    assert fit(tmp_path, entries, 5) == fit(tmp_path, entries[::-1], 5)


@pytest.mark.parametrize(("tracks", "count"), [(12, 6), (1, 1)])
def test_too_few_tracks_lower_the_number(tmp_path, entries, tracks, count):
    found = fit(tmp_path, entries[:tracks], 100)
    with h5py.File(tmp_path / "clusters.h5") as file:
        assert (found.count, file.attrs["requested"]) == (count, 100)
    assert set(found.labels.values()) <= set(range(count))


def test_no_training_tracks(tmp_path, entries):
    with pytest.raises(CsiError, match="train part of split seen"):
        fit(tmp_path, entries[12:], 2)


def test_damage_is_refused(tmp_path, entries):
    fit(tmp_path, entries, 2)
    path = tmp_path / "clusters.h5"
    path.write_bytes(path.read_bytes().replace(b"k11", b"k12"))
    with pytest.raises(Damaged, match=r"clusters\.h5"):
        read_clusters(path)


def test_importing_loads_neither_faiss_nor_torch():
    script = "import sys, csi.features.clusters; assert not {'faiss', 'torch'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
