"""Whole tracks to vectors of unit length. A GPU takes tracks of one length together, so padding changes nothing."""

from collections.abc import Iterable, Sequence
from itertools import groupby, islice

import numpy as np
import torch
from torch import Tensor

from csi.features.inputs import Input, values_of
from csi.metrics.ranking import unit_rows
from csi.models.devices import send
from csi.models.model import Model

GPU_BATCH_FRAMES = 20_000


def _one_batch(model: Model, cqts: Sequence[np.ndarray], frames: int) -> Tensor:
    """It never waits for the device, so the next batch is read while a GPU works on this one."""
    batch = np.stack(
        [model.lengthened(cqt[: model.frames(len(cqt)) * model.pool], frames * model.pool) for cqt in cqts]
    )
    return model.eval()(model.prepare_batch(send(batch, model.device)).transpose(1, 2).contiguous())


@torch.no_grad()
def track_vectors(model: Model, inputs: Iterable[Input]) -> np.ndarray:
    """(tracks, size)."""
    vectors = [torch.empty(0, model.size, device=model.device)]
    for frames, alike in groupby(map(values_of, inputs), lambda each: max(model.test_frames, model.frames(len(each)))):
        at_once = max(1, GPU_BATCH_FRAMES // frames) if model.device.type == "cuda" else 1
        while batch := list(islice(alike, at_once)):
            vectors.append(_one_batch(model, batch, frames))
    return unit_rows(torch.cat(vectors).cpu().numpy())
