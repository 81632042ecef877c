"""Praat's autocorrelation pitch at its default settings (Boersma, 1993), for all frames at once.

Praat finds each peak by a search of its own, which takes most of its time. Here one matrix product gives every frame's
autocorrelation at fine steps. The tests hold the result against Praat's.
"""

import functools

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

RATE = 8_000  # lower rates favour the octave below
FLOOR, CEILING = 75, 600  # Hz
PERIOD = RATE // FLOOR  # samples
HALF = 3 * RATE // FLOOR // 2 - 1  # of a window of three periods
LAGS, FINE, DEPTH = 2 * HALF // 3 + 2, 6, 70  # that may be a period; steps in one; samples to each side of the sinc
CANDIDATES = 14
SILENCE, VOICING = 0.03, 0.45
OCTAVE_COST, JUMP_COST, SWITCH_COST = 0.01, 0.35, 0.14  # the last two are for a step of 10 ms
AT_ONCE = 512  # frames, so that they stay in the cache


def _autocorrelation(frames: np.ndarray) -> np.ndarray:
    from scipy import fft

    spectrum = fft.rfft(frames, 512)
    products = fft.irfft(spectrum.real**2 + spectrum.imag**2)[..., : HALF + 1]
    return products / products[..., :1].clip(1e-30)


@functools.cache
def _interpolation() -> np.ndarray:
    """(whole lags, fine lags): a sinc under a raised cosine, over an autocorrelation that is even."""
    fine, whole = np.arange((LAGS + 1) * FINE) / FINE, np.arange(-HALF, HALF + 1)[:, None]
    depth, distance = np.minimum(DEPTH, HALF - np.floor(fine)), whole - fine
    reach = depth + np.where(distance <= 0, fine % 1, 1 - fine % 1)
    weights = np.sinc(distance) * np.cos(np.pi / 2 * distance / reach) ** 2 * (np.abs(distance) < reach)
    weights[HALF + 1 :] += weights[:HALF][::-1]
    return weights[HALF:].astype(np.float32)


def _candidates(frames: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each frame's peak level, and its (frames, `CANDIDATES`) frequencies and strengths. An unused one has -inf."""
    window = np.hanning(2 * HALF + 2)[1:-1].astype(np.float32)
    frames = (frames - frames[:, HALF - PERIOD : HALF + PERIOD].mean(1, keepdims=True)) * window
    levels = np.abs(frames[:, HALF - PERIOD // 2 - 1 : HALF + PERIOD // 2 + 1]).max(1)
    coarse = _autocorrelation(frames) / _autocorrelation(window)
    middle = coarse[:, 2:LAGS]
    frame, lag = np.nonzero(
        (middle > VOICING / 2) & (middle > coarse[:, 1 : LAGS - 1]) & (middle >= coarse[:, 3 : LAGS + 1])
    )

    fine = coarse @ _interpolation()
    first = (lag + 1) * FINE + 1
    top = first + sliding_window_view(fine, 2 * FINE - 1, axis=1)[frame, first].argmax(1)
    before, at, after = (fine[frame, top + step] for step in (-1, 0, 1))
    shift = ((after - before) / (2 * (2 * at - before - after)).clip(1e-9)).clip(-1, 1)
    hertz, strength = RATE * FINE / (top + shift), at + (after - before) * shift / 4
    strength = np.minimum(strength, 1 / strength) - OCTAVE_COST * np.log2(CEILING / hertz)

    order = np.argsort(8.0 * frame - strength)  # each frame's strongest first
    place = np.arange(len(frame)) - np.searchsorted(frame, frame)
    kept = (place < CANDIDATES) & (hertz[order] < CEILING)
    frequencies, strengths = np.ones((len(frames), CANDIDATES)), np.full((len(frames), CANDIDATES), -np.inf)
    frequencies[frame[kept], place[kept]], strengths[frame[kept], place[kept]] = (
        hertz[order[kept]],
        strength[order[kept]],
    )
    return levels, frequencies, strengths


def _best_path(octaves: np.ndarray, strengths: np.ndarray, step: float) -> list[int]:
    """The Viterbi path through (frames, candidates), of which the first is "unvoiced"."""
    totals, came_from, rows = strengths[0], [], np.arange(strengths.shape[1])
    for first in range(1, len(octaves), AT_ONCE):
        own = octaves[first - 1 : first + AT_ONCE]
        costs = np.abs(own[1:, :, None] - own[:-1, None, :]) * (JUMP_COST * 0.01 / step)
        costs[:, 0, 1:] = costs[:, 1:, 0] = SWITCH_COST * 0.01 / step
        for gains in strengths[first : first + AT_ONCE, :, None] - costs:
            gains += totals
            came_from.append(best := gains.argmax(1))
            totals = gains[rows, best]
    path = [int(totals.argmax())]
    for best in reversed(came_from):
        path.append(best[path[-1]])
    return path[::-1]


def pitch(samples: np.ndarray, step: float) -> np.ndarray:
    """Hz, or 0, for frames `step` seconds apart that are centred in the samples, which are at `RATE`."""
    seconds = len(samples) / RATE
    count = int((seconds - 3 / FLOOR) / step) + 1
    times = seconds / 2 + step * (np.arange(count) - (count - 1) / 2)
    starts = np.floor(times * RATE - 0.5).astype(int) + 1 - HALF
    mean = samples.mean()
    if not (peak := max(samples.max() - mean, mean - samples.min())):
        return np.zeros(count)
    windows = sliding_window_view(samples, 2 * HALF)
    parts = (_candidates(windows[starts[first : first + AT_ONCE]] / peak) for first in range(0, count, AT_ONCE))
    levels, frequencies, strengths = map(np.concatenate, zip(*parts, strict=True))
    unvoiced = VOICING + (2 - levels / (SILENCE / (1 + VOICING))).clip(0)
    frequencies, strengths = np.column_stack([np.ones(count), frequencies]), np.column_stack([unvoiced, strengths])
    path = np.array(_best_path(np.log2(frequencies), strengths, step))
    return frequencies[np.arange(count), path] * (path > 0)
