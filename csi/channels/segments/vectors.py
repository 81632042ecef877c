"""A track to a vector for each of its overlapping segments: (segments, size) float32, in order of time.

A row's length is its weight: 1, or less where many songs have such a segment, or 0 where it holds no music.
An encoder with `with_segments` gives its own in one pass; any other embeds windows as it would short tracks.
"""

import math
from collections.abc import Iterator

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view

from csi.channels.alignment import Grid
from csi.channels.segments.grid import frame_grid, grid
from csi.channels.segments.whitening import weighted
from csi.features.chroma import is_chroma
from csi.features.inputs import Input, cqt_of
from csi.features.layout import FRAME_SECONDS
from csi.metrics.ranking import unit_rows
from csi.models.model import Model

PASS_FRAMES = 2_400  # of the encoder's, in one pass: this bounds memory whatever the track's length
TONAL_FROM = 30  # lower bins have windows so long that even noise lasts from frame to frame
LEAST_MUSIC = 0.004  # steady noise stays below 0.001, and rendered music is near 0.1


def musicality(stored: np.ndarray) -> float:
    """How much of a stored CQT is notes: peaks that last into the next frame, but not for ever.

    It is near zero for silence, a hum, and noise of any colour or loudness.
    """
    if len(stored) < 3:
        return 0.0
    levels = np.log(stored[:, TONAL_FROM:].astype(np.float32) + 1e-3)
    peaks = levels[:, 2:-2] - sliding_window_view(levels, 5, axis=1).mean(2)
    peaks -= peaks.mean(0)
    return float((peaks[1:] * peaks[:-1]).mean())


def _own(model: Model, cqt: torch.Tensor, size: Grid, with_maps: bool) -> tuple[torch.Tensor, torch.Tensor | None]:
    """Mirrored at its ends: a segment that borders on nothing lies far from the same music within a track."""
    frames, context = cqt.shape[1], math.ceil(size.frames / 2 / size.hop)
    count = 1 + max(0, math.ceil((frames - size.frames) / size.hop))
    after = (count - 1 + context) * size.hop + size.frames - frames
    mirrored = cqt[:, np.pad(np.arange(frames), (context * size.hop, after), "symmetric")]
    hop = frame_grid(model).hop if with_maps else size.hop
    segments, maps = [], []
    for piece, kept in _passes(mirrored, size):
        if with_maps:
            rows, found = model.with_frames(piece)
            maps.append(found[0, kept.start * size.hop // hop : kept.stop * size.hop // hop])
        else:
            rows = model.with_segments(piece)
        segments.append(rows[0, 1:][kept])
    own_maps = torch.cat(maps)[context * size.hop // hop :][: math.ceil(frames / hop)] if maps else None
    return torch.cat(segments)[context : context + count], own_maps


def _passes(cqt: torch.Tensor, size: Grid) -> Iterator[tuple[torch.Tensor, slice]]:
    """Each pass's input, and which of its segments to keep. Passes overlap, so each has its surroundings."""
    step, margin = max(1, PASS_FRAMES // size.hop), math.ceil(size.frames / size.hop)
    for first in range(0, math.ceil(cqt.shape[1] / size.hop), step):
        begin, end = max(0, first - margin), (first + step + 2 * margin) * size.hop
        last = end >= cqt.shape[1]
        yield cqt[None, :, begin * size.hop : end], slice(first - begin, end if last else first - begin + step)
        if last:
            return


def _windows(model: Model, cqt: torch.Tensor, size: Grid) -> torch.Tensor:
    """The last window is moved back to end with the track."""
    last = max(0, cqt.shape[1] - size.frames)
    windows = [cqt[:, min(start, last) :][:, : size.frames] for start in range(0, last + size.hop, size.hop)]
    step = max(1, PASS_FRAMES // size.frames)
    return torch.cat([model(torch.stack(windows[first : first + step])) for first in range(0, len(windows), step)])


@torch.no_grad()
def segments_and_maps(
    model: Model, given: Input, raw: bool = False, with_maps: bool = False
) -> tuple[np.ndarray, np.ndarray | None]:
    """`raw` rows are as the network gives them, neither whitened nor scaled, but zeros where there is no music.

    The maps, which frames are made of, come from the same pass. They are zeros where the nearest segment is.
    """
    prepared, stored, size = model.prepare(given), cqt_of(given), grid(model)
    padded = model.lengthened(prepared, max(model.test_frames, len(prepared)))
    cqt = torch.from_numpy(padded.T.copy()).to(model.device)
    model.eval()
    rows, maps = _own(model, cqt, size, with_maps) if model.has_segments else (_windows(model, cqt, size), None)
    if raw:
        vectors = rows.cpu().numpy()
    elif model.whitening:
        vectors = weighted(rows, model.whitening).cpu().numpy()
    else:
        vectors = unit_rows(rows.cpu().numpy())
    chroma = is_chroma(stored)  # it may be too smooth to have the peaks by which a CQT's music is told
    scale = size.frame_seconds / FRAME_SECONDS  # the CQT's frames in one of the encoder's
    for number in range(len(vectors)):
        segment = stored[round(number * size.hop * scale) :][: round(size.frames * scale)]
        if not (segment.any() if chroma else musicality(segment) >= LEAST_MUSIC):
            vectors[number] = 0
    if maps is None:
        return vectors, None
    music = np.asarray(vectors.any(1))
    nearest = np.rint((np.arange(len(maps)) * frame_grid(model).hop - size.frames / 2) / size.hop).astype(int)
    return vectors, maps.cpu().numpy() * music[nearest.clip(0, len(vectors) - 1), None, None]
