"""Crops of stored features, cut and augmented on the device.

Features stay on the device if they fit. If not, each crop's frames are read from a `Spill`; the crops are the same.
"""

import logging
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from csi.features.layout import BINS
from csi.models.devices import send
from csi.training.sampling import Draw
from csi.training.spill import Reader, Spill
from csi.workers import ahead

CPU_RESIDENT_BYTES = 2**29  # beyond that, the system decides how much stays in memory
READ_AHEAD = 4

log = logging.getLogger(__name__)


def room_on(device: torch.device) -> int:
    return torch.cuda.mem_get_info(device)[0] // 2 if device.type == "cuda" else CPU_RESIDENT_BYTES


def cut(bank: Tensor, offsets: np.ndarray, lengths: np.ndarray, draw: Draw, size: int = BINS) -> tuple[Tensor, Tensor]:
    """The crops (batch, size, frames), and the other columns (batch, frames, columns), zero past a track's end.

    `bank` holds tracks one after another, and then a row of zeros.
    """
    first, end = send(np.stack([offsets + draw.start, offsets + lengths])[:, :, None], bank.device)
    steps = torch.arange(draw.frames, device=bank.device)

    def rows(later: Tensor) -> Tensor:
        wanted = torch.where(first + later < end, first + later, len(bank) - 1)
        return bank.index_select(0, wanted.flatten()).unflatten(0, wanted.shape)

    if draw.rate is None:
        crop = rows(steps)
        cqt = crop[:, :, :size].float()
    else:
        position = steps * send(draw.rate[:, None].astype(np.float32), bank.device)
        crop, following = rows(position.long()), rows(position.long() + 1)
        cqt = crop[:, :, :size].float().lerp_(following[:, :, :size].float(), position.frac()[:, :, None])
    if draw.bands is not None:
        inside = (draw.bands[:, :, :1] <= np.arange(BINS)) & (np.arange(BINS) < draw.bands[:, :, 1:])
        cqt *= send(np.all(~inside, axis=1, keepdims=True).astype(np.float32), bank.device)
    return cqt.transpose(1, 2).contiguous(), crop[:, :, size:]


def looped(cqt: Tensor, left: np.ndarray, draw: Draw, least: int) -> Tensor:
    """Crops of at least `least` frames, whose sound repeats. `left` is a track's frames from its crop's start."""
    sounding = left if draw.rate is None else ((left - 1) / draw.rate).astype(int) + 1
    frames = np.arange(max(least, draw.frames)) % np.minimum(sounding, draw.frames)[:, None]
    return cqt.gather(2, send(frames, cqt.device)[:, None].expand(-1, cqt.shape[1], -1))


class Cropper:
    def __init__(self, read: Reader, lengths: np.ndarray, device: torch.device, size: int = BINS) -> None:
        """Of the columns that `read` gives, the first `size` are the feature's."""
        self.read, self.lengths, self.device, self.size = read, lengths, device, size
        self.offsets = np.cumsum(lengths) - lengths
        self.columns = 0
        self.bank: Tensor | None = None
        self.spill: Spill | None = None

    def _settle(self) -> None:
        """Move all tracks to the device, if they fit."""
        frames, self.columns = int(self.lengths.sum()), self.read(0).shape[1]
        if (size := 2 * frames * self.columns) > room_on(self.device):
            self.spill = Spill(self.read, size)
            log.info("The features take %.1f GB, so they are kept in a temporary file.", size / 1e9)
            return
        self.bank = torch.zeros(frames + 1, self.columns, dtype=torch.float16, device=self.device)
        for track, offset in enumerate(self.offsets):
            self.bank[offset : offset + self.lengths[track]] = torch.from_numpy(self.read(track))

    def _gather(self, draw: Draw) -> tuple[Draw, np.ndarray, np.ndarray]:
        """A bank of just the frames that the crops are made of, and how many each crop has."""
        assert self.spill
        rate = 1 if draw.rate is None else draw.rate
        reach = np.ceil((draw.frames - 1) * rate).astype(int) + 2  # the last to interpolate with, however it rounds
        counts = np.minimum(reach, self.lengths[draw.tracks] - draw.start)
        frames, end = np.empty((counts.sum() + 1, self.columns), np.float16), 0
        frames[-1] = 0
        for track, start, count in zip(draw.tracks.tolist(), draw.start.tolist(), counts.tolist(), strict=True):
            self.spill.read_into(frames[end : end + count], track, start)
            end += count
        return draw, frames, counts

    def crops(self, draws: Iterable[Draw]) -> Iterator[tuple[Draw, Tensor, Tensor]]:
        if not self.columns:
            self._settle()
        if self.bank is not None:
            for draw in draws:
                yield draw, *cut(self.bank, self.offsets[draw.tracks], self.lengths[draw.tracks], draw, self.size)
            return
        with ThreadPoolExecutor(1) as reader:
            for draw, frames, counts in ahead(reader, self._gather, draws, READ_AHEAD):
                from_start = replace(draw, start=np.zeros_like(draw.start))
                yield draw, *cut(send(frames, self.device), np.cumsum(counts) - counts, counts, from_start, self.size)
