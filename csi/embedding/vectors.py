"""Stored CQTs to the vectors that a matching compares. Every command, the workflow and validation come through here."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch

from csi.embedding.segments import segment_vectors
from csi.embedding.whole import track_vectors
from csi.features.chroma import chroma_frames
from csi.models.devices import enough_memory
from csi.models.model import Model
from csi.settings import Matching
from csi.storage.shards import ShardStore


def embed_cqts(model: Model, cqts: Iterable[np.ndarray], matching: Matching) -> list[np.ndarray]:
    """(rows, size) for each track: a row for each of its segments, or one for the whole. Qmax gets frames of chroma."""
    model.check_matching(matching)
    if matching == "qmax":
        return [chroma_frames(cqt) for cqt in cqts]
    with enough_memory():
        if matching in ("segments", "best-pairs"):
            return [segment_vectors(model, cqt, raw=matching == "best-pairs") for cqt in cqts]
        return list(track_vectors(model, cqts)[:, None])


def embed_shards(model: Model, store: ShardStore, keys: Sequence[str], matching: Matching) -> list[np.ndarray]:
    """In the order of `keys`. They are read from short to long, so that tracks of one length meet."""
    by_length = sorted(set(keys), key=lambda key: (store.length(key, "cqt"), key))
    with torch.backends.cudnn.flags(enabled=True, benchmark=False):  # tuning costs more than it saves on a new shape
        vectors = embed_cqts(model, (store.read(key, "cqt") for key in by_length), matching)
    by_key = dict(zip(by_length, vectors, strict=True))
    return [by_key[key] for key in keys]
