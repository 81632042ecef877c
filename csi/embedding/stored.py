"""The workflow's step that embeds a test set."""

from pathlib import Path

import numpy as np
import torch

from csi.corpus.tracks import select
from csi.embedding.vectors import embed_shards
from csi.features.layout import open_store
from csi.models.files import on_device
from csi.settings import Matching, Selection
from csi.storage.atomic import replacing


def embed_part(
    model: Path,
    catalogue: Path,
    selection: Selection,
    features: Path,
    matching: Matching | None,
    embeddings: Path,
    vectors: Path,
    device: str,
    threads: int,
) -> None:
    """Embed each usable track of one part, in the catalogue's order.

    `embeddings` gets a row for each track, which is empty if the model has no embedding. `vectors` gets the `matching`
    that was used, the `vectors` that it compares, track after track, and the `counts` of each track's.
    """
    torch.set_num_threads(threads)
    loaded = on_device(model, device)
    matching = loaded.matching_for(matching)
    keys = [entry.key for entry in select(catalogue, selection) if entry.key]
    with open_store(features, "cqt", loaded.run.recipe) as store:
        whole = embed_shards(loaded, store, keys, "track") if loaded.embeds else [np.empty((len(keys), 0), np.float32)]
        compared = whole if matching == "track" else embed_shards(loaded, store, keys, matching)
    nothing = [np.empty((0, loaded.size), np.float32)]
    with replacing(embeddings) as temporary:
        np.save(temporary, np.concatenate(whole or nothing))
    with replacing(vectors) as temporary:
        counts = np.array([len(rows) for rows in compared], int)
        np.savez(temporary, matching=matching, vectors=np.concatenate(compared or nothing), counts=counts)
