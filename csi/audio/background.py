"""One voice or instrument without the steady tones behind it: mains buzz, or the whine of a fan or a fridge.

A tone is background if it sounds at one level nearly all the time, while other sounds come and go. Samples
that hold no such tone are left exactly as they are.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

STRETCH = 40  # seconds that have one background
FRAME = 0.256  # seconds, so a bin is 4 Hz wide
HIGHEST = 4_000  # Hz; no pitch is heard above it
SHORTEST = 1.75  # seconds; in less, a background cannot be told from a note
BREATH = 19.0  # seconds; nobody holds a note at one level for longer
LOW, HIGH = 0.1, 0.3  # quantiles of a bin's power over time
STEADY = 2.0  # at most this factor lies between them; for noise it is 3.4
WANDER = 0.006  # the share of its frequency by which a motor's tone may stray
NEAR, PEAK = 12, 6.0  # a tone has so many times the power of the quieter bins within so many of it
AUDIBLE = 3e-4  # of the loud frames' power; a fainter background does no harm
ALIKE, OTHER_SOUND = 0.7, 1.0  # a cosine of two spectra, and the seconds that must be less like the background
MARGIN = 4.0  # times a tone's power is taken out, since it wavers
OVERLAP = 4  # frames that cover each sample
AT_ONCE = 16  # frames


def pieces_of(blocks: Iterable[np.ndarray], size: int) -> Iterator[np.ndarray]:
    """Of `size` rows. The last takes what is left, from half to one and a half of that, so it is never a scrap."""
    waiting, held = [], 0
    for block in blocks:
        waiting.append(block)
        held += len(block)
        while held >= size * 3 // 2:
            waiting, held = np.split(np.concatenate(waiting), [size]), held - size
            yield waiting.pop(0)
    if waiting:
        waiting = [np.concatenate(waiting)]
        yield waiting.pop()


def _window(size: int) -> np.ndarray:
    return np.hanning(size + 1)[:-1].astype(np.float32)


def _spectra(blocks: Iterable[np.ndarray], size: int, hop: int) -> Iterator[np.ndarray]:
    """(frames, bins), a few frames at a time."""
    held, window = np.zeros(0, np.float32), _window(size)
    for block in blocks:
        held = np.concatenate([held, block])
        while len(held) >= size:
            frames = sliding_window_view(held, size)[::hop][:AT_ONCE]
            yield np.fft.rfft(frames * window)
            held = held[len(frames) * hop :]


def _widened(power: np.ndarray, least: int = 0) -> np.ndarray:
    """Each bin takes the most that any has within `WANDER` of its frequency, or within `least` bins."""
    wide = power.copy()
    for step in range(1, min(NEAR // 2, round(WANDER * power.shape[-1])) + 1):
        first = 0 if step <= least else round((step - 0.5) / WANDER)
        np.maximum(wide[..., first + step :], power[..., first:-step], out=wide[..., first + step :])
        np.maximum(wide[..., first:-step], power[..., first + step :], out=wide[..., first:-step])
    return wide


def _is_one_note(power: np.ndarray, floor: np.ndarray) -> bool:
    """Whether nearly every frame sounds like what is always there, at whatever level. A singer may hold a note so."""
    likeness = np.sqrt(power) @ np.sqrt(floor) / np.sqrt(power.sum(1)) / np.sqrt(floor.sum())
    return bool((likeness < ALIKE).sum() * FRAME / 2 < OTHER_SOUND)


def _steady_tones(power: np.ndarray) -> np.ndarray | None:
    """Their power in each bin, or None. `power` is of frames that overlap by half."""
    totals = power.sum(1)
    power = _widened(power[totals > 1e-6 * totals.max()])  # an editor's silence has no background either
    if (seconds := len(power) * FRAME / 2) < SHORTEST:
        return None
    low, high = np.sort(power, 0)[[round(LOW * len(power)), round(HIGH * len(power))]]
    around = np.quantile(sliding_window_view(np.pad(low, NEAR, "reflect"), 2 * NEAR + 1), 0.25, axis=1)
    tones = low > PEAK * around
    steady, loud = low[tones & (high < STEADY * low)].sum(), np.quantile(totals, 0.95)
    if steady <= AUDIBLE * loud:
        return None
    endless = seconds > BREATH and steady > np.median(power.sum(1)) / STEADY
    if _is_one_note(power, low) and not endless:
        return None
    return _widened(np.minimum(high, STEADY * low) * tones, 1)


def _gated(blocks: Iterable[np.ndarray], hop: int, tones: np.ndarray, stretch: int) -> Iterator[np.ndarray]:
    """Spectral subtraction. `tones` has a row for each `stretch` of frames."""
    size, length, frame, given = OVERLAP * hop, 0, 0, -(OVERLAP - 1) * hop  # the first frame ends with the first hop

    def counted() -> Iterator[np.ndarray]:
        nonlocal length
        for block in blocks:
            length += len(block)
            yield block

    padded = chain([np.zeros(-given, np.float32)], counted(), [np.zeros(size, np.float32)])
    window, tail = _window(size), np.zeros((OVERLAP - 1, hop), np.float32)
    window /= np.square(window).sum() / hop
    for spectra in _spectra(padded, size, hop):
        heard, own = spectra[:, : tones.shape[1]], (frame + np.arange(len(spectra))) // stretch
        power = np.abs(heard) ** 2
        heard *= np.sqrt(power - np.minimum(power, MARGIN * tones.take(own, 0, mode="clip"))) / (np.sqrt(power) + 1e-20)
        parts = (np.fft.irfft(spectra, size) * window).reshape(-1, OVERLAP, hop)
        summed = np.concatenate([tail, np.zeros((len(parts), hop), np.float32)])
        for part in range(OVERLAP):
            summed[part : part + len(parts)] += parts[:, part]
        yield summed[: len(parts)].ravel()[max(0, -given) : max(0, length - given)]
        tail, frame, given = summed[len(parts) :], frame + len(parts), given + len(parts) * hop


def without_background(read: Callable[[], Iterable[np.ndarray]], rate: int) -> Iterable[np.ndarray]:
    """The blocks of samples that `read` gives. It is called twice: to find the tones, and to take them out."""
    hop, bins, frames = round(FRAME * rate / OVERLAP), round(HIGHEST * FRAME), round(2 * STRETCH / FRAME)
    powers = (np.abs(each[:, :bins]) ** 2 for each in _spectra(read(), OVERLAP * hop, OVERLAP * hop // 2))
    found = list(map(_steady_tones, pieces_of(powers, frames)))
    if not (some := [tones for tones in found if tones is not None]):
        return read()
    return _gated(
        read(), hop, np.array([0 * some[0] if each is None else each for each in found]), frames * OVERLAP // 2
    )
