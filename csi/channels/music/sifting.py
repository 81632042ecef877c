"""Segments and frames that were made of a whole recording, without those that hold no music.

This is all that can be done without the audio. A stretch of music that is embedded by itself gives better ones.
"""

from collections.abc import Sequence

import numpy as np

from csi.channels.alignment import Grid
from csi.channels.channel import Channel, Descriptors
from csi.channels.frames.vectors import PRIOR, packed, unpacked
from csi.channels.music.sounds import MUSIC, Stretch, stored_stretches
from csi.channels.segments.grid import frame_grid, grid
from csi.features.layout import FRAME_SECONDS

MOSTLY = 0.8  # of a segment must be music, unless none has more of a short stretch
LITTLE = 22  # frames of the CQT; a track with less than 5 s of anything else is left as it is
SHORTEST = 65  # frames; in a track of under 15 s, stored cues take too much singing for talk


def _shares(stretches: Sequence[Stretch], cells: int, size: Grid, frames: int) -> np.ndarray:
    """(stretches, cells): how much of each cell each stretch fills, in a CQT of so many frames."""
    spans = np.array([size.span(cell, cell, frames * FRAME_SECONDS) for cell in range(cells)]) / FRAME_SECONDS
    inside = np.array([np.diff(spans.clip(*stretch))[:, 0] for stretch in stretches]).reshape(-1, cells)
    return inside / np.diff(spans)[:, 0].clip(1e-6)


def _centred(rows: np.ndarray, music: np.ndarray) -> np.ndarray:
    """Frames lack their track's mean. Beside talk, what all music has in common is therefore still in them."""
    weights = rows["weight"] * music
    frames = unpacked(rows) / rows["weight"].clip(1e-9)[:, None, None]
    centred = packed(frames - frames[weights > 0].sum(0) / (np.count_nonzero(weights) + PRIOR))
    centred["weight"] = weights
    return centred


def sifted(track: Descriptors, channels: Sequence[Channel]) -> Descriptors:
    """The very same `track` if there is nothing to take out. Otherwise, the `channels` load their model."""
    own = dict(track.channels)
    if not own.keys() >= {"segments", "chroma", "copies"} or len(own["chroma"].values) < SHORTEST:
        return track
    frames, stretches = len(own["chroma"].values), stored_stretches(own["chroma"].values, own["copies"], MUSIC)
    if stretches and frames - np.diff(stretches).sum() < LITTLE:
        return track
    model = channels[0].model
    shares = _shares(stretches, len(own["segments"]), grid(model), frames)
    kept = (shares >= shares.max(1, keepdims=True).clip(max=MOSTLY)).any(0)
    own["segments"] = own["segments"] * kept[:, None]
    if "frames" in own:
        whole = _shares(stretches, len(own["frames"]), frame_grid(model), frames) > 0.99
        own["frames"] = _centred(own["frames"], np.asarray(whole.any(0)))
    return track._replace(channels=own)
