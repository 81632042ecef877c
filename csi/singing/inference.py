"""Audio of any length to notes. Memory holds a few minutes of audio at most, and 12 bytes for each frame."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import torch

from csi.audio import resampled
from csi.audio.background import without_background
from csi.audio.level import level_of, standardised
from csi.models.devices import reusing_memory
from csi.singing.frames import ONSET, find_notes
from csi.singing.transcriber import Transcriber

QUIET = 1e-3  # a frame 60 dB under its clip's spread is silent
MOST_HELD = 2_000_000  # samples: 8 MB, or two minutes at 16 kHz

Reader = Callable[[], Iterable[np.ndarray]]  # gives a recording's blocks of samples at each call


def pieces(blocks: Iterable[np.ndarray], model: Transcriber) -> Iterator[tuple[np.ndarray, int]]:
    """Samples for some frames with their overlap, and how many frames that is. Silence lies beyond both ends."""
    encoder = model.encoder
    margin = np.zeros(encoder.context + encoder.overlap * encoder.hop, np.float32)
    held, full = margin, model.span(encoder.piece + 2 * encoder.overlap)
    for block in chain(blocks, [margin, np.zeros(1, np.float32)]):
        held = np.concatenate([held, block])
        while len(held) >= full:
            yield held[:full], encoder.piece
            held = held[encoder.piece * encoder.hop :]
    if (frames := 1 + (len(held) - 2 * len(margin) - 1) // encoder.hop) > 0:
        yield held[: model.span(frames + 2 * encoder.overlap)], frames


@torch.no_grad()
def read_frames(model: Transcriber, blocks: Iterable[np.ndarray], spread: float) -> np.ndarray:
    """Rows of onset, silence and pitch, from samples that were standardised by `spread`, which is 0 for silence."""
    encoder, device, found = model.encoder, next(model.parameters()).device, []
    for samples, count in pieces(blocks, model.eval()):
        frames = model(torch.from_numpy(samples)[None].to(device))[0, encoder.overlap :][:count].cpu().numpy().copy()
        start = max(0, encoder.context + encoder.overlap * encoder.hop - encoder.hop // 2)
        hops = np.resize(samples[start:], (count, encoder.hop))
        quiet = hops.std(1) < QUIET if spread else np.ones(count, bool)
        frames[quiet, 1:] = 1, 0  # an onset stays: its frame may be centred just before the sound
        found.append(frames)
    return np.concatenate(found)


def notes_of(model: Transcriber, blocks: Iterable[np.ndarray], spread: float) -> np.ndarray:
    least_onset = getattr(model.encoder, "least_onset", ONSET)
    return find_notes(read_frames(model, blocks, spread), model.frame_rate, model.heads[0].fractional, least_onset)


def reader(decode: Reader, most_held: int) -> Reader:
    """A short file is decoded once and held, and a long one anew each time."""
    held, count = [], 0
    for block in decode():
        held.append(block)
        count += len(block)
        if count > most_held:
            return decode
    return lambda: held


def notes_in(model: Transcriber, read: Reader) -> np.ndarray:
    """The samples are read three times: for their level, for their background, and then for their notes."""
    mean, spread = level_of(read, model.rate)
    voice = without_background(read, model.rate)
    with reusing_memory(next(model.parameters()).device):
        return notes_of(model, (standardised(block, mean, spread) for block in voice), spread)


def transcribe_file(model: Transcriber, path: Path) -> np.ndarray:
    return notes_in(model, reader(lambda: resampled(path, model.rate), MOST_HELD))
