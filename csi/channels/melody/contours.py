"""The pitch contour of one voice, whistle or instrument, by Praat's autocorrelation method."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from csi.audio import resampled
from csi.audio.background import pieces_of, without_background

RATE = 16_000  # samples a second
STEP = 0.01  # seconds between a contour's values
LOWEST, HIGHEST = 60.0, 3_800.0  # Hz, from a bass to a whistle
RANGE = 2.6  # a tune keeps within this factor of its median frequency, which is 16.5 semitones
SHORTEST_RUN = 5  # values; a shorter run of pitch is a click or a consonant
# At Praat's defaults a rough low voice often drops an octave. The cost also counts against voicing, so that is eased.
AGAINST_CREAK = {"octave_cost": 0.08, "voicing_threshold": 0.35}
STRAY, LEAP = 25, 7.5  # a run of fewer values is a mistake if it lies so many semitones from most that surrounds it
PIECE = 60  # seconds that are analysed at once
SHORTEST = 0.2  # seconds that Praat can analyse


class Contour(NamedTuple):
    """Value `i` describes the moment `(i + 0.5) * STEP`."""

    pitch: np.ndarray  # MIDI numbers; NaN where there is none
    level: np.ndarray  # dB


def _pitch(samples: np.ndarray, low: float, high: float, step: float, **costs: float) -> tuple[np.ndarray, np.ndarray]:
    """Times, and Hz or 0."""
    import parselmouth

    found = parselmouth.Sound(samples, RATE).to_pitch_ac(step, low, pitch_ceiling=high, silence_threshold=0.02, **costs)
    return found.xs(), found.selected_array["frequency"]


def _without_strays(pitch: np.ndarray) -> np.ndarray:
    runs = np.cumsum(~(np.abs(np.diff(pitch, prepend=np.nan)) < 2))  # a run ends at a gap or a leap
    kept = np.flatnonzero(np.bincount(runs)[runs] >= SHORTEST_RUN)
    values, cleaned = pitch[kept], np.full(len(pitch), np.nan)
    for first, count in zip(*np.unique(runs[kept], return_index=True, return_counts=True)[1:], strict=True):
        run = slice(first, first + count)
        around = np.append(values[max(0, first - STRAY) : first], values[run.stop : run.stop + STRAY])
        if count >= STRAY or not len(around) or np.quantile(np.abs(around - np.median(values[run])), 0.25) < LEAP:
            cleaned[kept[run]] = values[run]
    return cleaned


def contour_of(recorded: np.ndarray) -> Contour:
    """From samples at `RATE`. A first pass finds the register, so that every kind of voice gets the same analysis."""
    samples, hop = np.concatenate([*without_background(lambda: [recorded], RATE)]), round(STEP * RATE)
    count = len(samples) // hop
    power = np.square(samples[: count * hop], dtype=float).reshape(count, hop).mean(1)
    pitch = np.full(count, np.nan)
    if len(samples) < SHORTEST * RATE:
        return Contour(pitch, power)
    level = 10 * np.log10(np.convolve(power, np.hanning(6), "same") + 1e-20)
    peak = 4 * np.sqrt(np.sort(power)[-round(SHORTEST / STEP)])
    samples = samples.clip(-peak, peak)  # Praat judges silence by the highest sample, which may be a click's
    times, rough = _pitch(samples, LOWEST, HIGHEST, 4 * STEP)
    if rough.any():
        at = (times / STEP).astype(int).clip(max=count - 1)
        loud = level[at] >= np.median(level[at[rough > 0]])
        middle = np.median(rough[(rough > 0) & loud])
        times, hertz = _pitch(samples, max(LOWEST, middle / RANGE), middle * RANGE, STEP, **AGAINST_CREAK)
        first = int(times[0] / STEP)
        voiced = np.flatnonzero(hertz[: count - first])
        pitch[first + voiced] = 69 + 12 * np.log2(hertz[voiced] / 440)
    return Contour(_without_strays(pitch), level)


def contour_in(path: Path, start: float | None = None, end: float | None = None) -> Contour:
    """Of a file or a span of it, piece by piece. It raises what `audio.decode` raises."""
    pieces = pieces_of(resampled(path, RATE, start, end), PIECE * RATE)
    return Contour(*map(np.concatenate, zip(*map(contour_of, pieces), strict=True)))
