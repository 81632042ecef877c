"""The workflow's step that embeds a test set."""

from pathlib import Path

import numpy as np
import torch

from csi.channels.embedded import EmbeddedSet, write_set
from csi.channels.vectors import embed_shards
from csi.corpus.tracks import select
from csi.features.inputs import StoredInputs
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

    `embeddings` gets a row for each track, which is empty if the model has no embedding. `vectors` gets what the
    matching compares.
    """
    torch.set_num_threads(threads)
    loaded = on_device(model, device)
    matching = loaded.matching_for(matching)
    keys = [entry.key for entry in select(catalogue, selection) if entry.key]
    with StoredInputs(features, loaded.run.recipe) as store:
        whole = embed_shards(loaded, store, keys, "track") if loaded.embeds else []
        compared = whole if matching == "track" else embed_shards(loaded, store, keys, matching)
    nothing = [np.empty((len(keys), loaded.size if loaded.embeds else 0), np.float32)]
    with replacing(embeddings) as temporary:
        np.save(temporary, np.concatenate([each.vectors for each in whole] or nothing))
    write_set(vectors, EmbeddedSet(compared, matching, loaded.calibration_for(matching)))
