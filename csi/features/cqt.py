"""The constant-Q transform's magnitude, on the scale of `librosa.cqt` at its defaults.

Every method gives (frames, 84) float32 with no logarithm. Hop `i` is centred on sample `512 i` at 22,050 Hz and a frame
is the mean of 10 hops, an incomplete last group being dropped. Each method loads only its own library.
"""

import functools
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from csi.features.layout import BINS, HOP, SAMPLE_RATE, STORED_HOPS

LOWEST = 440 * 2 ** (-45 / 12)  # C1, Hz
QUALITY = (2 ** (1 / 6) + 1) / (2 ** (1 / 6) - 1)  # periods in a window, as librosa has it
LEAST_RATE = SAMPLE_RATE / 2  # holds the top bin, B7
CHUNK = 1024  # hops multiplied at once, so that their windows stay in the cache
GPU_CHUNK = 1 << 15  # hops in one convolution: 13 minutes


def _pool(magnitude: np.ndarray) -> np.ndarray:
    frames = len(magnitude) // STORED_HOPS
    return magnitude[: frames * STORED_HOPS].reshape(frames, STORED_HOPS, BINS).mean(axis=1)


def stored(magnitude: np.ndarray) -> np.ndarray:
    """Scaled to a maximum of 1, which also keeps quiet tracks within the range of float16."""
    return (magnitude / max(magnitude.max(), 1e-30)).astype(np.float16)


def working_rate(rate: float) -> float:
    """The rate at which `fast` takes the top octaves: a whole fraction of `rate`, which is cheapest to reach."""
    return rate / (rate // LEAST_RATE) if rate >= LEAST_RATE else LEAST_RATE


def fast(samples: np.ndarray, rate: float) -> np.ndarray:
    """Each octave as a matrix product of the signal's windows with short kernels, at a low sample rate."""
    import soxr

    count = 1 + int(len(samples) * SAMPLE_RATE / rate) // HOP
    magnitude = np.empty((count, BINS), np.float32)
    samples = np.asarray(samples, np.float32)
    highest = working_rate(rate)
    for level, octaves in (highest, (0, 1, 2)), (highest / 8, (3, 4)), (highest / 32, (5, 6)):  # counted from the top
        if rate != level:
            samples, rate = soxr.resample(samples, rate, level), level
        margin = len(_kernels(octaves[-1], level))
        for first in range(0, count, CHUNK):
            # A magnitude hardly changes in half a sample, so a hop need not be a whole number of them.
            centres = np.rint(np.arange(first, min(first + CHUNK, count)) * (HOP * level / SAMPLE_RATE)).astype(int)
            piece = _excerpt(samples, centres[0] - margin, centres[-1] + margin)
            for octave in octaves:
                kernels = _kernels(octave, level)
                windows = sliding_window_view(piece[margin - len(kernels) // 2 :], len(kernels))
                response = windows[centres - centres[0]] @ kernels
                top = BINS - 12 * octave
                magnitude[first : first + CHUNK, top - 12 : top] = np.abs(response.view(np.complex64))
    return _pool(magnitude)


def _excerpt(samples: np.ndarray, start: int, stop: int) -> np.ndarray:
    """A slice of a signal that is zero beyond its ends."""
    inside = samples[max(0, start) : stop]
    before = max(0, -start)
    return inside if len(inside) == stop - start else np.pad(inside, (before, stop - start - before - len(inside)))


@functools.cache
def _kernels(octave: int, rate: float) -> np.ndarray:
    """(samples, 24): the real and imaginary part of each Hann-windowed note, centred on the middle row."""
    frequencies = LOWEST * 2 ** (BINS // 12 - 1 - octave + np.arange(12) / 12)
    lengths = QUALITY * SAMPLE_RATE / frequencies  # in samples at 22,050 Hz, as is `time`
    half = lengths / 2 ** (octave + 1)
    widths = (np.ceil(half) + np.floor(half)) * 2**octave  # librosa rounds at the rate at which it takes each octave
    reach = int(widths[0] * rate / SAMPLE_RATE / 2) + 1
    time = np.arange(-reach, reach)[:, None] * (SAMPLE_RATE / rate)
    window = np.where(np.abs(time) < widths / 2, np.cos(np.pi * time / widths) ** 2, 0)
    kernels = window / window.sum(axis=0) * np.sqrt(lengths) * np.exp(2j * np.pi * frequencies * time / SAMPLE_RATE)
    return kernels.astype(np.complex64).view(np.float32)


def with_librosa(samples: np.ndarray) -> np.ndarray:
    """`samples` are at 22,050 Hz."""
    import librosa

    from csi.storage.compiling import make_cache_optional

    make_cache_optional()  # librosa loads its compiled parts only when they are first used
    return _pool(np.abs(librosa.cqt(samples, sr=SAMPLE_RATE, hop_length=HOP, n_bins=BINS)).T)


def with_nnaudio(samples: np.ndarray) -> np.ndarray:
    """`samples` are at 22,050 Hz. It runs on a GPU where there is one."""
    import torch

    device = "cuda" if torch.cuda.is_available() else "cpu"
    transform, count, parts = _nnaudio_layer().to(device), 1 + len(samples) // HOP, []
    margin = transform.kernel_width // 2
    for first in range(0, count, GPU_CHUNK):
        last = min(first + GPU_CHUNK, count) - 1
        piece = _excerpt(samples, first * HOP - margin, last * HOP + margin)
        parts.append(transform(torch.tensor(piece, dtype=torch.float32, device=device))[0].T.cpu().numpy())
    return _pool(np.concatenate(parts))


@functools.cache
def _nnaudio_layer() -> Any:
    from nnAudio.features import CQT1992v2

    scale = QUALITY * (2 ** (1 / 12) - 1)  # gives it the window lengths of librosa
    return CQT1992v2(SAMPLE_RATE, HOP, LOWEST, n_bins=BINS, filter_scale=scale, center=False, verbose=False)
