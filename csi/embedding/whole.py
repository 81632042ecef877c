"""Whole tracks to vectors of unit length."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from csi.features.layout import BINS
from csi.metrics.ranking import unit_rows
from csi.models.devices import send
from csi.models.model import Model
from csi.storage.shards import ShardStore

GPU_BATCH_FRAMES = 20_000


@torch.no_grad()
def _embedded(model: Model, stored: Sequence[np.ndarray], device: torch.device) -> Tensor:
    """It never waits for the device, so the next batch is read while a GPU works on this one."""
    lengths = [model.frames(len(cqt)) * model.pool for cqt in stored]
    batch = np.zeros((len(stored), max(model.test_frames * model.pool, *lengths), BINS), stored[0].dtype)
    for row, cqt, length in zip(batch, stored, lengths, strict=True):
        row[: min(length, len(cqt))] = cqt[:length]
    return model.eval()(model.prepare_batch(send(batch, device)).transpose(1, 2).contiguous())


def embed_cqts(model: Model, stored: Sequence[np.ndarray], device: torch.device) -> np.ndarray:
    """Embed stored CQTs as one batch. Each is padded on the right to the longest, so pass equal lengths."""
    return unit_rows(_embedded(model, stored, device).cpu().numpy())


def embed_store(model: Model, store: ShardStore, keys: Sequence[str], device: torch.device) -> np.ndarray:
    """(keys, size). A GPU takes tracks of one length together, so no padding can change an embedding."""
    by_length = defaultdict(list)
    for row, key in enumerate(keys):
        by_length[max(model.test_frames, model.frames(store.length(key, "cqt")))].append(row)
    vectors = torch.empty(len(keys), model.size, device=device)
    with torch.backends.cudnn.flags(enabled=True, benchmark=False):  # tuning costs more than it saves on a new shape
        for frames, rows in by_length.items():
            step = max(1, GPU_BATCH_FRAMES // frames) if device.type == "cuda" else 1
            for first in range(0, len(rows), step):
                batch = rows[first : first + step]
                stored = [store.read(keys[row], "cqt") for row in batch]
                vectors[send(np.array(batch), device)] = _embedded(model, stored, device)
    return unit_rows(vectors.cpu().numpy())
