"""The lead singer of any recording, for the melody channel and as a method of F0. It runs in a worker, on the CPU."""

from functools import cache, partial
from pathlib import Path

import numpy as np
import soxr
import torch

from csi.audio import resampled
from csi.audio.level import level_of, standardised
from csi.corpus.tracks import Track
from csi.features.f0 import STEP
from csi.features.layout import F0_PER_FRAME
from csi.metrics.transcription import hertz
from csi.models.devices import reusing_memory
from csi.singing.inference import notes_in, read_frames, reader
from csi.singing.transcriber import load_transcriber

F0_MODEL = "voice-v3"  # stored features come from it, so a newer one needs a method of its own
SONG = 10_000_000  # samples that are held, so that up to ten minutes are decoded only once

_loaded = cache(load_transcriber)


def sung_notes(track: Track, model: str) -> np.ndarray:
    """Rows of onset, offset and pitch, in seconds from the track's start. It may raise `UnusableAudio`."""
    transcriber = _loaded(model)
    decode = partial(resampled, Path(track.path or ""), transcriber.rate, track.start, track.end)
    return notes_in(transcriber, reader(decode, SONG))


def f0(samples: np.ndarray, rate: float, frames: int) -> np.ndarray:
    """As the methods of `csi.features.f0`, and 0 wherever nobody sings."""
    model = _loaded(F0_MODEL)
    samples = soxr.resample(samples, rate, model.rate)
    mean, spread = level_of(lambda: [samples], model.rate)
    with reusing_memory(torch.device("cpu")):
        pitch = read_frames(model, [standardised(samples, mean, spread)], spread)[:, 2]
    times = (np.arange(frames * F0_PER_FRAME) + 0.5) * STEP
    nearest = pitch.take(np.rint(times * model.frame_rate).astype(int), mode="clip")
    return (hertz(nearest) * (nearest > 0)).astype(np.float16)
