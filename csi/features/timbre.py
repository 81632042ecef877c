"""Resemblyzer's embedding of a whole track: (256,) float32, of unit length, from samples at 16 kHz.

The network is sensitive to loudness, so every track is first set to one level, up or down.
"""

import functools
import warnings
from importlib import metadata
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from csi.features.layout import TIMBRE_SIZE

RATE = 16_000
LEVEL = 10 ** (-30 / 20)  # RMS
FFT, HOP, MELS, WINDOW_HOPS = 400, 160, 40, 160  # the network's input: 1.6 s of mel power
WINDOWS = 24
WINDOWS_A_SECOND = 1.3  # Resemblyzer's spacing; a short track gains nothing from more
BLOCK = 1600  # samples kept or dropped together
QUIET = 1e-2  # of the track's mean power


def fast(samples: np.ndarray) -> np.ndarray:
    """The same network on a few windows, spread evenly over the track's audible parts."""
    import torch

    lstm, linear = _network()
    with torch.inference_mode():
        _, (hidden, _) = lstm(torch.from_numpy(_mel_power(_windows(samples))))
        each = torch.nn.functional.normalize(linear(hidden[-1]).relu(), dim=1)
        return torch.nn.functional.normalize(each.mean(dim=0), dim=0).numpy()


def _windows(samples: np.ndarray) -> np.ndarray:
    """(windows, samples), levelled. Dropping quiet blocks stands in for Resemblyzer's voice detector."""
    blocks = samples[: len(samples) // BLOCK * BLOCK].reshape(-1, BLOCK)
    power = np.einsum("ij,ij->i", blocks, blocks) / BLOCK
    audible = np.flatnonzero(power >= QUIET * power.mean())
    size = WINDOW_HOPS * HOP // BLOCK
    spare = max(0, len(audible) - size)
    count = min(WINDOWS, 1 + int(spare * BLOCK / RATE * WINDOWS_A_SECOND))
    starts = ((np.arange(count) + 0.5) / count * spare).astype(int)
    windows = np.stack([blocks[audible[start : start + size]].ravel() for start in starts])
    gain = LEVEL / max(float(np.sqrt(power.mean())), 1e-12)
    return np.pad(windows * gain, ((0, 0), (0, size * BLOCK - windows.shape[1])))


def _mel_power(windows: np.ndarray) -> np.ndarray:
    """(windows, 160, 40), as librosa's `melspectrogram` gives, without the seconds that importing it takes."""
    from nnAudio.librosa_functions import get_mel

    frames = sliding_window_view(np.pad(windows, ((0, 0), (FFT // 2, FFT // 2))), FFT, axis=1)[:, :-1:HOP]
    power = np.abs(np.fft.rfft(frames * np.hanning(FFT + 1)[:-1].astype(np.float32))) ** 2
    return power @ get_mel(RATE, FFT, MELS).T


@functools.cache
def _network() -> tuple[Any, Any]:
    """Resemblyzer's layers and weights. Importing the package itself would import librosa."""
    import torch

    weights = metadata.distribution("resemblyzer").locate_file("resemblyzer/pretrained.pt")
    saved = torch.load(str(weights), map_location="cpu", weights_only=True)
    lstm = torch.nn.LSTM(MELS, TIMBRE_SIZE, num_layers=3, batch_first=True)
    linear = torch.nn.Linear(TIMBRE_SIZE, TIMBRE_SIZE)
    layers = torch.nn.ModuleDict({"lstm": lstm, "linear": linear})
    layers.load_state_dict({name: saved["model_state"][name] for name in layers.state_dict()})
    return lstm, linear


def reference(samples: np.ndarray) -> np.ndarray:
    """Resemblyzer at its defaults."""
    encoder = _encoder()
    from resemblyzer import preprocess_wav

    levelled = samples * (LEVEL / max(float(np.sqrt(np.mean(samples**2))), 1e-12))
    voiced = preprocess_wav(levelled)
    return encoder.embed_utterance(voiced if len(voiced) else levelled)  # its voice detector can erase pure tones


@functools.cache
def _encoder() -> Any:
    with warnings.catch_warnings(action="ignore"):  # about its own deprecated imports
        from resemblyzer import VoiceEncoder

    return VoiceEncoder("cpu", verbose=False)
