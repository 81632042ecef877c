"""Where a model's segments and frames lie in time."""

import math
from typing import TYPE_CHECKING

from csi.channels.alignment import Grid
from csi.features.layout import FRAME_SECONDS

if TYPE_CHECKING:
    from csi.models.model import Model

WINDOW_SECONDS = 20  # or the encoder's shortest input, if that is longer


def grid(model: "Model") -> Grid:
    seconds = model.pool * FRAME_SECONDS
    if model.has_segments:
        return Grid(getattr(model.encoder, "segment_frames"), getattr(model.encoder, "segment_hop"), seconds)  # noqa: B009
    frames = max(model.test_frames, round(WINDOW_SECONDS / seconds))
    return Grid(frames, math.ceil(frames / 4), seconds)


def frame_grid(model: "Model") -> Grid:
    hop = getattr(model.encoder, "frame_hop")  # noqa: B009
    return Grid(hop, hop, model.pool * FRAME_SECONDS)
