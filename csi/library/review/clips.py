"""A few seconds of a recording as MP3, the one compressed format that every browser plays."""

import io
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from csi import audio
from csi.notes import is_midi, read_track
from csi.synthesis.instruments.plain import plain_audio

BUDGET = 12e6  # bytes of all clips of a page, unless even the plainest quality takes more
LEVEL, PEAK = 0.1, 0.9  # every clip has this RMS if its peak allows, so that a switch is no jump in loudness
FADE = 0.02  # seconds


class Quality(NamedTuple):
    seconds: int  # of the longer clip of a pair
    bit_rate: int
    sample_rate: int

    @property
    def size(self) -> float:
        return self.seconds * self.bit_rate / 8


QUALITIES = [
    Quality(24, 64_000, 32_000),
    Quality(20, 48_000, 24_000),
    Quality(16, 32_000, 22_050),
    Quality(12, 24_000, 16_000),
]


def quality_for(pairs: int) -> Quality:
    """The best at which a page of so many pairs can still be mailed."""
    return next((each for each in QUALITIES if 2 * pairs * each.size <= BUDGET), QUALITIES[-1])


def _levelled(samples: np.ndarray, rate: int) -> np.ndarray:
    peak, level = np.abs(samples).max(initial=0), np.sqrt(np.square(samples, dtype=float).mean())
    gain = min(LEVEL / level, PEAK / peak) if peak else 1
    from_edge = np.minimum(np.arange(len(samples)), np.arange(len(samples))[::-1])
    return (samples * gain * np.minimum(1, from_edge / (FADE * rate))).astype(np.float32)


def clip(path: Path, start: float, end: float, quality: Quality) -> bytes:
    """Of a recording or a MIDI file. It raises what `audio.decode` raises."""
    if is_midi(path):
        return as_mp3(plain_audio(read_track(path), start, end, quality.sample_rate), quality.sample_rate, quality)
    return as_mp3(*audio.decode(path, start, end), quality)


def joined_clip(path: Path, spans: Iterable[tuple[float, float]], quality: Quality) -> bytes:
    """Some spans of a recording, one after the other."""
    rate = quality.sample_rate
    pieces = [np.concatenate([*audio.resampled(path, rate, start, end)]) for start, end in spans]
    return as_mp3(np.concatenate([_levelled(each, rate) for each in pieces]), rate, quality)


def as_mp3(samples: np.ndarray, rate: int, quality: Quality) -> bytes:
    """In mono and at a constant bit rate, in which a browser seeks exactly."""
    import av
    import soxr

    samples = soxr.resample(_levelled(samples, rate), rate, quality.sample_rate)
    frame = av.AudioFrame.from_ndarray(samples[None], format="fltp", layout="mono")
    frame.sample_rate, encoded = quality.sample_rate, io.BytesIO()
    with av.open(encoded, "w", format="mp3") as container:
        stream = container.add_stream("libmp3lame", quality.sample_rate, layout="mono", bit_rate=quality.bit_rate)
        assert isinstance(stream, av.AudioStream)
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return encoded.getvalue()
