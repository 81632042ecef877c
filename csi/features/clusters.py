"""k-means labels of timbre, fitted on one split's training part alone. Reading them needs only numpy and h5py."""

import logging
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np

from csi.corpus.leaks import without_leaked
from csi.corpus.tracks import select
from csi.errors import CsiError
from csi.features.layout import TIMBRE_SIZE, family, open_store
from csi.settings import Recipe, Selection, Split
from csi.storage.atomic import check_format
from csi.storage.shards import reading, writing

log = logging.getLogger(__name__)

FORMAT = 1
TRACKS_A_CLUSTER = 2  # on average, at least; with one, a label would only name its track


@dataclass(frozen=True)
class Clusters:
    count: int
    labels: dict[str, int]  # key -> cluster, below `count`


def fit_clusters(
    catalogue: Path,
    split: Split,
    recipe: Recipe,
    folder: Path,
    clusters: int,
    output: Path,
    left_out: Path | None = None,
) -> None:
    """The tracks that are `left_out` as leaks move no centroid. They get labels, for a config that keeps them."""
    import faiss

    entries = [entry for entry in select(catalogue, Selection(split, "train")) if entry.key]
    keys = sorted({entry.key for entry in entries})
    kept = without_leaked(entries, left_out, split, output)
    fitted = np.isin(keys, [entry.key for entry in kept])
    if not fitted.any():
        raise CsiError(f"{catalogue} has no usable track in the train part of split {split}. Add audio to that part.")
    with open_store(folder, "timbre", recipe) as store:
        vectors = np.stack([store.read(key, "timbre") for key in keys])
    count = min(clusters, max(1, int(fitted.sum()) // TRACKS_A_CLUSTER))
    if count < clusters:
        log.warning("%d training tracks are too few for %d clusters; using %d", fitted.sum(), clusters, count)
    faiss.omp_set_num_threads(1)  # the same sums on any number of cores
    means = faiss.Kmeans(TIMBRE_SIZE, count, seed=0, min_points_per_centroid=1, max_points_per_centroid=len(keys))
    means.train(vectors[fitted])
    labels = means.assign(vectors)[1]
    with writing(output) as (file, _):
        file.attrs.update(format=FORMAT, requested=clusters, count=count, recipe=np.bytes_(family("timbre", recipe)))
        file.create_dataset("keys", data=np.array(keys, "S"), fletcher32=True)
        file.create_dataset("labels", data=labels, fletcher32=True)
        file.create_dataset("centroids", data=means.centroids, fletcher32=True)


def read_clusters(path: Path) -> Clusters:
    with reading(path), h5py.File(path, "r", locking=False) as file:
        check_format(path, int(file.attrs["format"]), FORMAT)
        labels = dict(zip(file["keys"][:].astype(str).tolist(), file["labels"][:].tolist(), strict=True))
        return Clusters(int(file.attrs["count"]), labels)
