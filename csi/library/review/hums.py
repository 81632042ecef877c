"""What the page shows and plays of a hum and the notes that it matched."""

from typing import Any

import numpy as np

from csi.channels.melody.hums import FRAME
from csi.channels.melody.matches import HumMatch
from csi.synthesis.instruments.plain import plain_audio

MARGIN = 0.4  # seconds that are heard before and after the match
CLEAR = 0.15  # the weight of a frame whose pitch is drawn
LEAST_RANGE = 10  # semitones of the picture


def heard(match: HumMatch) -> np.ndarray:
    """The route that the two clips follow."""
    route = match.route
    before = min(MARGIN, *route[0])
    return np.vstack([route[0] - before, route, route[-1] + MARGIN])


def tones(match: HumMatch, start: float, end: float, rate: int) -> np.ndarray:
    """The matched notes alone, in the hum's key and at their written speed."""
    notes = match.notes.copy()
    notes["pitch"] -= match.shift
    return plain_audio(notes, start, end, rate)


def figure(match: HumMatch, route: np.ndarray) -> dict[str, Any]:
    """The hum's time runs across a square of 100, and its pitch upwards. The notes are moved to its key and timing."""
    hum, pitches = match.hum, match.notes["pitch"] - np.float32(match.shift)
    times = hum.start + FRAME * (np.arange(len(hum.pitch)) + 0.5)
    first, last = min(times[0], route[0, 0]), max(times[-1], route[-1, 0])
    clear = np.flatnonzero(hum.weight >= CLEAR)
    every = np.append(pitches, hum.pitch[clear])
    middle, height = (every.min() + every.max()) / 2, max(LEAST_RANGE, np.ptp(every))

    def points(seconds: np.ndarray, pitch: np.ndarray) -> str:
        across, down = 100 * (seconds - first) / (last - first), 48 - 80 * (pitch - middle) / height
        return " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(across, down, strict=True))

    spans = np.column_stack([match.hum_times[:-1], match.hum_times[1:] - FRAME])
    runs = np.split(clear, np.flatnonzero(np.diff(clear) > 3) + 1)
    scale = 100 / (last - first)
    return {
        "description": f"The pitch of the hum over the {len(pitches)} notes that it matched.",
        "notes": [
            points(span, np.full(2, pitch)) for span, pitch in zip(spans, pitches, strict=True) if np.diff(span) >= 0
        ],
        "lines": [points(times[run], hum.pitch[run]) for run in runs],
        "seconds": (first, last),
        "dot": {"corner": [round(scale * (route[0, 0] - first), 1), 97], "scale": [round(scale, 5), 0]},
    }
