"""A track to a vector for each of its overlapping segments: (segments, size) float32, in order of time.

A row's length is its weight: 1, or less where many songs have such a segment, or 0 where it holds no music.
An encoder with `with_segments` gives its own in one pass; any other embeds windows as it would short tracks.
"""

import math
from collections.abc import Iterator, Mapping

import numpy as np
import torch

from csi.channels.alignment import Grid
from csi.channels.music.sounds import music_in
from csi.channels.segments.grid import frame_grid, grid
from csi.channels.segments.whitening import weighted
from csi.features.chroma import CLASSES
from csi.features.inputs import Input, cqt_of, values_of
from csi.features.layout import FRAME_SECONDS
from csi.metrics.ranking import unit_rows
from csi.models.model import Model
from csi.models.named import stated

PASS_FRAMES = 2_400  # of the encoder's, in one pass: this bounds memory whatever the track's length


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
    """The last window is moved back to end with the track, unless the encoder `wraps` it round to the start."""
    last = max(0, cqt.shape[1] - size.frames)
    if stated(model.encoder, "wraps"):
        cqt, last = torch.cat([cqt, cqt[:, : -last % size.hop]], 1), last + -last % size.hop
    windows = [cqt[:, min(start, last) :][:, : size.frames] for start in range(0, last + size.hop, size.hop)]
    step = max(1, PASS_FRAMES // size.frames)
    return torch.cat([model(torch.stack(windows[first : first + step])) for first in range(0, len(windows), step)])


def _embedded(model: Model, given: Input, raw: bool, with_maps: bool) -> tuple[np.ndarray, np.ndarray | None]:
    """Of music alone."""
    prepared, size = model.prepare(given), grid(model)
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
    return vectors, None if maps is None else maps.cpu().numpy()


def _laid_out(parts: Mapping[float, np.ndarray], size: Grid, frames: int, shape: tuple[int, ...]) -> np.ndarray:
    """The cells of a track of so many frames: zeros, but for parts that begin at so many seconds."""
    cells = np.zeros((1 + max(0, math.ceil((frames - size.frames) / size.hop)), *shape), np.float32)
    for start, part in parts.items():
        first = max(0, min(round(start / size.frame_seconds / size.hop), len(cells) - len(part)))
        cells[first : first + len(part)] = part[: len(cells)]
    return cells


@torch.no_grad()
def segments_and_maps(
    model: Model, given: Input, raw: bool = False, with_maps: bool = False
) -> tuple[np.ndarray, np.ndarray | None]:
    """`raw` rows are as the network gives them, neither whitened nor scaled. The maps are what frames are made of.

    Each stretch of music is embedded as a track of its own, so what lies around it leaves no trace. Its rows and maps
    are put at the nearest places in the whole track, and all others are zeros.
    """
    found = {
        start * FRAME_SECONDS: _embedded(model, given[start:end], raw, with_maps)
        for start, end in music_in(cqt_of(given))
    }
    frames, width = (
        max(model.test_frames, model.frames(len(values_of(given)))),
        model.size if raw else model.segment_size,
    )
    vectors = _laid_out({start: rows for start, (rows, _) in found.items()}, grid(model), frames, (width,))
    if not with_maps:
        return vectors, None
    maps = {start: each for start, (_, each) in found.items() if each is not None}
    shape = next((each.shape[1:] for each in maps.values()), (CLASSES, 0))
    return vectors, _laid_out(maps, frame_grid(model), frames, shape)
