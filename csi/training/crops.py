"""Crops of stored features, cut and augmented on the device.

Features stay on the device if they fit. If not, each batch's tracks are read from the shards; the crops are the same.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from torch import Tensor

from csi.features.layout import BINS
from csi.models.devices import send
from csi.training.sampling import Draw
from csi.workers import ahead

CPU_RESIDENT_BYTES = 2**29  # on a CPU, reading a batch costs far less than training on it
READ_AHEAD = 4

Reader = Callable[[int], np.ndarray]  # a track's number -> (frames, 84 + other columns) float16


def room_on(device: torch.device) -> int:
    return torch.cuda.mem_get_info(device)[0] // 2 if device.type == "cuda" else CPU_RESIDENT_BYTES


def cut(bank: Tensor, offsets: np.ndarray, lengths: np.ndarray, draw: Draw) -> tuple[Tensor, Tensor]:
    """The CQT crops (batch, 84, frames), and the other columns (batch, frames, columns), zero past a track's end."""
    first, end = send(np.stack([offsets + draw.start, offsets + lengths])[:, :, None], bank.device)
    steps = torch.arange(draw.frames, device=bank.device)

    def rows(later: Tensor) -> Tensor:
        return bank[torch.minimum(first + later, end - 1)] * (first + later < end)[:, :, None]

    if draw.rate is None:
        crop = rows(steps)
        cqt = crop[:, :, :BINS].float()
    else:
        position = steps * send(draw.rate[:, None].astype(np.float32), bank.device)
        crop, following = rows(position.long()), rows(position.long() + 1)
        cqt = crop[:, :, :BINS].float().lerp(following[:, :, :BINS].float(), position.frac()[:, :, None])
    if draw.bands is not None:
        inside = (draw.bands[:, :, :1] <= np.arange(BINS)) & (np.arange(BINS) < draw.bands[:, :, 1:])
        cqt = cqt * send(~np.any(inside, axis=1, keepdims=True), bank.device)
    return cqt.transpose(1, 2).contiguous(), crop[:, :, BINS:]


class Cropper:
    def __init__(self, read: Reader, lengths: np.ndarray, device: torch.device) -> None:
        self.read, self.lengths, self.device = read, lengths, device
        self.offsets = np.cumsum(lengths) - lengths
        self.bank: Tensor | None = None

    def _settle(self) -> None:
        """Move all tracks to the device, if they fit."""
        shape = int(self.lengths.sum()), self.read(0).shape[1]
        if 2 * shape[0] * shape[1] <= room_on(self.device):
            self.bank = torch.empty(shape, dtype=torch.float16, device=self.device)
            for track, offset in enumerate(self.offsets):
                self.bank[offset : offset + self.lengths[track]] = torch.from_numpy(self.read(track))

    def _gather(self, draw: Draw) -> tuple[Draw, np.ndarray]:
        return draw, np.concatenate([self.read(track) for track in draw.tracks])

    def crops(self, draws: Iterable[Draw]) -> Iterator[tuple[Draw, Tensor, Tensor]]:
        if self.bank is None:
            self._settle()
        if self.bank is not None:
            for draw in draws:
                yield draw, *cut(self.bank, self.offsets[draw.tracks], self.lengths[draw.tracks], draw)
            return
        with ThreadPoolExecutor(1) as reader:
            for draw, tracks in ahead(reader, self._gather, draws, READ_AHEAD):
                lengths = self.lengths[draw.tracks]
                yield draw, *cut(send(tracks, self.device), np.cumsum(lengths) - lengths, lengths, draw)
