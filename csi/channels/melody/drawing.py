"""What a query's row says of a hum and the notes that it matched, and what the review page shows and plays."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from csi.channels.alignment import Alignment, Drawing, Times
from csi.channels.melody.hums import FRAME
from csi.channels.melody.matches import HumMatch
from csi.synthesis.instruments.plain import plain_audio

MARGIN = 0.4  # seconds that are heard before and after the match
CLEAR = 0.15  # the weight of a frame whose pitch is drawn
LEAST_RANGE = 10  # semitones of the picture


@dataclass
class HumAlignment(Alignment):
    match: HumMatch

    def passages(self) -> Iterator[Times]:
        (own_start, start), (own_end, end) = self.match.route[[0, -1]].tolist()
        yield own_start, own_end, start, end

    def differences(self) -> tuple[int, float]:
        return self.match.semitones, round(self.match.tempo_ratio, 2)

    def columns(self) -> dict[str, Any]:
        semitones, ratio = self.differences()
        return {
            "semitones": semitones,
            "tempo_ratio": ratio,
            "part": self.match.part,
            "part_name": self.match.part_name,
        }

    def drawing(self, sample_rate: int) -> Drawing:
        """A MIDI file's matched notes are played alone, in the hum's key and at their written speed."""
        match, route = self.match, self.match.route
        route = np.vstack([route[0] - min(MARGIN, *route[0]), route, route[-1] + MARGIN])
        if match.part is None:
            return Drawing(_figure(match, route), route)
        notes = match.notes.copy()
        notes["pitch"] -= match.shift
        words = f"The notes are from part {match.part}, {match.part_name}."
        return Drawing(_figure(match, route), route, words, plain_audio(notes, route[0, 1], route[-1, 1], sample_rate))


def _figure(match: HumMatch, route: np.ndarray) -> dict[str, Any]:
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
