"""What `evaluation.degrade` does to a query's sound. Reading this table loads no audio library.

Each function takes mono float32 samples, their rate, a strength and a source of chance, and keeps the rate.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

VERSION = 1  # raise it when a degradation changes, so that older shards are not reused
CLEAN = "none"  # it takes the same way as the others, and so must give the plain scores
BLOCK = 2**16  # samples
MU, LEVELS = 255, 127  # of G.711's companding, and to either side of zero


def with_noise(samples: np.ndarray, rate: int, decibels: float, random: Generator) -> np.ndarray:
    """Pink noise from 30 Hz to 8 kHz, so many decibels under the track's mean power."""
    from scipy import fft

    size = fft.next_fast_len(len(samples))
    hertz = fft.rfftfreq(size, 1 / rate).astype(np.float32)
    gains = ((hertz >= 30) & (hertz <= 8_000)) / np.sqrt(hertz.clip(30))
    noise = fft.irfft(fft.rfft(random.standard_normal(size, np.float32)) * gains, size)[: len(samples)]
    return samples + noise * (samples.std() / noise.std() * 10 ** (-decibels / 20))


def _sped_up(samples: np.ndarray, rate: int, factor: float) -> np.ndarray:
    """At the same pitch, by FFmpeg's overlap-add."""
    import av

    graph, played = av.filter.Graph(), []
    source = graph.add_abuffer(sample_rate=rate, format="flt", layout="mono")
    graph.link_nodes(source, graph.add("atempo", str(factor)), graph.add("abuffersink")).configure()
    for start in range(0, len(samples), BLOCK):
        frame = av.AudioFrame.from_ndarray(samples[None, start : start + BLOCK], "flt", "mono")
        frame.sample_rate = rate
        graph.push(frame)
    graph.push(None)
    try:
        while True:
            played.append(graph.pull().to_ndarray()[0])
    except av.EOFError:
        return np.concatenate(played)


def at_another_tempo(samples: np.ndarray, rate: int, factor: float, random: Generator) -> np.ndarray:
    """So many times as fast, or as slow."""
    return _sped_up(samples, rate, factor ** random.choice([-1, 1]))


def in_another_key(samples: np.ndarray, rate: int, semitones: float, random: Generator) -> np.ndarray:
    """Up or down, at the same tempo."""
    import soxr

    ratio = 2 ** (random.choice([-1, 1]) * semitones / 12)
    return _sped_up(soxr.resample(samples, rate * ratio, rate), rate, 1 / ratio)


def by_telephone(samples: np.ndarray, rate: int, band: tuple[int, int], random: Generator) -> np.ndarray:
    """Through a band in Hz, and then in a telephone's eight bits."""
    from scipy import signal

    edges = band[0], min(band[1], 0.49 * rate)
    heard = signal.sosfilt(signal.butter(8, edges, "bandpass", fs=rate, output="sos"), samples).astype(np.float32)
    peak = np.abs(heard).max() + 1e-12
    levels = np.rint(LEVELS * np.log1p(MU * np.abs(heard) / peak) / np.log1p(MU))
    return np.sign(heard) * peak * np.expm1(levels / LEVELS * np.log1p(MU)) / MU


class Kind(NamedTuple):
    apply: Callable[[np.ndarray, int, Any, Generator], np.ndarray]
    title: str  # of an axis
    strengths: dict[str, Any]  # by their labels, from mild to harsh


KINDS = {
    "noise": Kind(with_noise, "Signal-to-noise ratio", {"10 dB": 10, "0 dB": 0, "-10 dB": -10}),
    "tempo": Kind(at_another_tempo, "Times as fast or slow", {"1.1": 1.1, "1.25": 1.25, "1.6": 1.6}),
    "key": Kind(in_another_key, "Semitones up or down", {"0.5": 0.5, "2": 2, "6": 6}),
    "phone": Kind(
        by_telephone,
        "Telephone band (kHz)",
        {"0.1 to 7": (100, 7_000), "0.3 to 3.4": (300, 3_400), "0.7 to 2": (700, 2_000)},
    ),
}


@dataclass(frozen=True)
class Degradation:
    kind: str = CLEAN
    level: int = 0  # counts its kind's strengths from 1

    @property
    def name(self) -> str:
        return f"{self.kind}-{self.level}"

    @property
    def strength(self) -> str:
        return list(KINDS[self.kind].strengths)[self.level - 1] if self.level else ""

    def folder(self, features: Path) -> Path:
        """Of its shards, within a data set's folder of features."""
        return features / f"degraded-v{VERSION}" / self.name

    def __call__(self, samples: np.ndarray, rate: int) -> np.ndarray:
        """Chance is fixed by the sound, so a track gets the same noise and direction at every strength."""
        if not self.level:
            return samples
        kind, random = KINDS[self.kind], np.random.default_rng(len(samples) + int(np.abs(samples).argmax()))
        return kind.apply(samples, rate, kind.strengths[self.strength], random).astype(np.float32)


def degradations(kinds: Iterable[str]) -> dict[str, Degradation]:
    """By name: the clean query, and then each kind at every strength. It is empty if there are no kinds."""
    found = [Degradation(kind, level) for kind in kinds for level in range(1, len(KINDS[kind].strengths) + 1)]
    return {each.name: each for each in ([Degradation(), *found] if found else [])}
