"""The workflow's step that embeds a test set."""

from pathlib import Path

import numpy as np
import torch

from csi.corpus.tracks import select
from csi.embedding.segments import embed_segments
from csi.embedding.whole import embed_store
from csi.features.layout import open_store
from csi.models.devices import choose_device
from csi.models.files import load_model
from csi.settings import Selection
from csi.storage.atomic import replacing


def embed_part(
    model: Path,
    catalogue: Path,
    selection: Selection,
    features: Path,
    output: Path,
    device: str,
    threads: int,
) -> None:
    """Write a vector for each usable track of one part, in the catalogue's order.

    An `.npz` gets the segments' instead: `vectors`, track after track, and each track's number of them in `counts`.
    """
    torch.set_num_threads(threads)
    chosen = choose_device(device)
    loaded = load_model(model).to(chosen)
    keys = [entry.key for entry in select(catalogue, selection) if entry.key]
    with open_store(features, "cqt", loaded.run.recipe) as store, replacing(output) as temporary:
        if output.suffix == ".npz":
            each = [embed_segments(loaded, store.read(key, "cqt"), chosen) for key in keys]
            vectors = np.concatenate([np.empty((0, loaded.segment_size), np.float32), *each])
            np.savez(temporary, vectors=vectors, counts=np.array([len(rows) for rows in each], int))
        else:
            np.save(temporary, embed_store(loaded, store, keys, chosen))
