"""Where a model's segments and frames lie in time."""

import math
from typing import TYPE_CHECKING

from csi.channels.alignment import Grid

if TYPE_CHECKING:
    from csi.models.model import Model


def grid(model: "Model") -> Grid:
    seconds = model.frame_seconds
    if model.has_segments:
        return Grid(getattr(model.encoder, "segment_frames"), getattr(model.encoder, "segment_hop"), seconds)  # noqa: B009
    frames = max(model.test_frames, model.window_frames)
    return Grid(frames, math.ceil(frames / 4), seconds)


def frame_grid(model: "Model") -> Grid:
    hop = getattr(model.encoder, "frame_hop")  # noqa: B009
    return Grid(hop, hop, model.frame_seconds)
