"""Whole tracks to vectors of unit length, and the workflow's step that embeds a test set."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from csi.corpus.tracks import select
from csi.errors import CsiError
from csi.features.layout import BINS, open_store
from csi.metrics.ranking import unit_rows
from csi.models.files import load_model
from csi.models.model import Model
from csi.models.segments import embed_segments
from csi.settings import Selection
from csi.storage.atomic import replacing
from csi.storage.shards import ShardStore

GPU_BATCH_FRAMES = 20_000


def choose_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise CsiError(f"training.device is {name}, but PyTorch finds no such GPU here. Use auto or cpu.")
    return device


def on_device(model: str | Path | Model) -> Model:
    """As `load_model`, on a GPU if there is one. A model that is already loaded stays put."""
    return load_model(model).to(choose_device("auto")) if isinstance(model, str | Path) else model


@torch.no_grad()
def embed_cqts(model: Model, stored: Sequence[np.ndarray], device: torch.device) -> np.ndarray:
    """Embed stored CQTs as one batch. Each is padded on the right to the longest, so pass equal lengths."""
    prepared = [model.prepare(cqt) for cqt in stored]
    batch = np.zeros((len(prepared), BINS, max(model.test_frames, *map(len, prepared))), np.float32)
    for row, cqt in zip(batch, prepared, strict=True):
        row[:, : len(cqt)] = cqt.T
    return unit_rows(model.eval()(torch.from_numpy(batch).to(device)).cpu().numpy())


def embed_store(model: Model, store: ShardStore, keys: Sequence[str], device: torch.device) -> np.ndarray:
    """(keys, size). A GPU takes tracks of one length together, so no padding can change an embedding."""
    by_length = defaultdict(list)
    for row, key in enumerate(keys):
        by_length[max(model.test_frames, model.frames(store.length(key, "cqt")))].append(row)
    vectors = np.empty((len(keys), model.size), np.float32)
    with torch.backends.cudnn.flags(enabled=True, benchmark=False):  # tuning costs more than it saves on a new shape
        for frames, rows in by_length.items():
            step = max(1, GPU_BATCH_FRAMES // frames) if device.type == "cuda" else 1
            for first in range(0, len(rows), step):
                batch = rows[first : first + step]
                vectors[batch] = embed_cqts(model, [store.read(keys[row], "cqt") for row in batch], device)
    return vectors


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
