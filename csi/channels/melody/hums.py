"""A hum as it is searched for: frames of `FRAME` seconds."""

from typing import NamedTuple

import numpy as np

from csi.channels.melody.contours import STEP, Contour
from csi.channels.melody.windows import OVERHANG, Windows, centred, moments

VALUES = 4  # of a contour, in one frame
FRAME = VALUES * STEP
SHORTEST, LONGEST = 1.5, 12.0  # seconds of a hum that are needed, and that are used
SLIDING = 12  # semitones a second at which a moment counts half
QUIET, SILENT = 13, 25  # dB below the hum's loud moments; between the two, a moment's weight fades
ONSET = 10  # dB by which a clear new note rises within two frames
WINDOW_LENGTHS = 2.2 * 1.2 ** np.arange(8)  # seconds
WINDOW_HOP = 1 / 7  # of a window's length


class Hum(NamedTuple):
    start: float  # seconds into the recording
    pitch: np.ndarray  # a silent frame keeps the pitch before it
    weight: np.ndarray  # from 0 to 1: how surely that pitch is a note's
    onsets: np.ndarray  # from 0 to 1: how surely a note begins there

    @property
    def seconds(self) -> float:
        return len(self.pitch) * FRAME

    @property
    def has_tune(self) -> bool:
        """One pitch is none."""
        return bool(np.ptp(np.quantile(self.pitch, [0.05, 0.95])) >= 0.8)


def _held(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Each value that is not known takes the last one that is, or else the first."""
    return values[np.maximum.accumulate(np.where(known, np.arange(len(values)), known.argmax()))]


def _frames(values: np.ndarray) -> np.ndarray:
    return values[: len(values) // VALUES * VALUES].reshape(-1, VALUES)


def frames_of(contour: Contour) -> Hum | None:
    """From the first sung sound to the last. None if too little is sung, or only one pitch."""
    sung = np.flatnonzero(~np.isnan(contour.pitch))
    if len(sung) < SHORTEST / STEP / 2 or np.ptp(sung) < SHORTEST / STEP:
        return None
    pitch, level = (values[sung[0] : sung[-1] + 1] for values in contour)
    voiced = ~np.isnan(pitch)
    line = np.interp(np.arange(len(pitch)), np.flatnonzero(voiced), pitch[voiced])
    slope = np.gradient(np.convolve(np.pad(line, 2, "edge"), np.full(5, 0.2), "valid")) / STEP
    below = np.minimum(np.quantile(level[voiced], 0.9) - level, SILENT + 5)
    weight = _frames(voiced / (1 + (slope / SLIDING) ** 2) * np.interp(below, [QUIET, SILENT], [1, 0.1]))
    surest = _frames(_held(pitch, voiced))[np.arange(len(weight)), weight.argmax(1)]

    loudness = np.pad(-below - 6 * ~voiced, VALUES, "edge")
    rises = np.tanh(_frames(loudness[2 * VALUES :] - loudness[: -2 * VALUES]).max(1).clip(0) / ONSET) ** 2
    onsets = rises * ((rises >= np.roll(rises, 1)) & (rises > np.roll(rises, -1)))
    hum = Hum(float(sung[0] * STEP), _held(surest, _frames(voiced).max(1)), weight.mean(1), onsets)
    return hum if hum.has_tune else None


def hum_of(contour: Contour) -> Hum | None:
    """Of the `LONGEST` seconds in which most is sung."""
    values, sung = round(LONGEST / STEP), np.append(0, np.isfinite(contour.pitch).cumsum())
    first = int((sung[values:] - sung[:-values]).argmax()) if len(sung) > values else 0
    hum = frames_of(Contour(*(each[first : first + values] for each in contour)))
    return hum and hum._replace(start=hum.start + first * STEP)


def hum_windows(hum: Hum) -> Windows:
    """Of every length and place."""
    pitch = _held(hum.pitch, hum.weight >= min(0.25, hum.weight.max()))
    places = [
        (start, length)
        for length in WINDOW_LENGTHS
        for start in np.arange(-0.2 * length, hum.seconds, WINDOW_HOP * length)
        if min(hum.seconds, start + length) - max(0, start) > (1 - OVERHANG) * length
    ]
    starts, lengths = np.array(places or [(0, hum.seconds)]).T
    frames = np.floor(moments(starts, lengths) / FRAME).astype(int)
    return Windows(centred(pitch.take(frames, mode="clip"), (frames >= 0) & (frames < len(pitch))), starts, lengths)
