"""Clips joined and mixed into recordings, with what each frame holds. Sounds are mixed by adding their powers."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.random import Generator

from csi.audio.interpolation import rows_at
from csi.channels.music.sounds import NOISE
from csi.features import cqt
from csi.features.layout import BINS

FRAMES = 192  # of a scene: 45 s
SHORTEST = 16  # frames of one sound
Clips = Mapping[str, Sequence[np.ndarray]]


class Scenes:
    def __init__(self, clips: Clips, random: Generator) -> None:
        self.clips, self.random = clips, random

    def _clip(self, frames: int, *kinds: str, decibels: tuple[float, float] = (0, 0)) -> np.ndarray:
        """The power of so many frames, from one of these kinds."""
        random, kind = self.random, kinds[self.random.integers(len(kinds))]
        clip = self.clips[kind][int(random.integers(len(self.clips[kind])))].astype(np.float32) ** 2
        if kind not in ("hum", "hiss"):
            shift = random.integers(-2, 3)
            clip = np.pad(clip, ((0, 0), (2, 2)), "edge")[:, 2 + shift :][:, :BINS]
        if kind == "singing" and random.random() < 0.4:  # a quick tune
            clip = rows_at(clip, np.arange(0, len(clip) - 1, random.uniform(1, 1.6)))
        if kind in ("hiss", "hum", "whine", "applause"):
            clip = np.pad(clip[3:-3], ((0, frames), (0, 0)), "symmetric")
        clip = clip[random.integers(max(1, len(clip) - frames)) :][:frames]
        return clip * 10 ** (random.uniform(*decibels) / 10) / (clip.mean() + 1e-12)

    def _over(self, power: np.ndarray, share: float, *kinds: str, decibels: tuple[float, float]) -> np.ndarray:
        if self.random.random() >= share:
            return power
        other = self._clip(len(power), *kinds, decibels=decibels)
        return power[: len(other)] + other

    def _loop(self, frames: int) -> np.ndarray:
        """Electronic music: noises in a rhythm."""
        random, period = self.random, self.random.uniform(4, 18)
        bands = np.exp(random.normal(0, random.uniform(0.5, 2), (4, 20)))
        bar = self._clip(20, "hiss", "drums")[:20] * rows_at(bands, np.linspace(0, 3, BINS)).T
        return rows_at(bar / bar.mean(), np.arange(frames) % period) * random.lognormal(0, 0.15, (frames, BINS))

    def _held_notes(self, frames: int) -> np.ndarray:
        notes = [self._clip(int(self.random.integers(8, 44)), "whine", "drones") for _ in range(frames // 8)]
        return np.concatenate([np.roll(each, self.random.integers(-12, 4), 1) for each in notes])[:frames]

    def _whistled(self, power: np.ndarray) -> np.ndarray:
        """A crowd's whistles and cheers, which are high and waver."""
        random = self.random
        for _ in range(random.poisson(len(power) * random.choice([0, 0.03, 0.1]))):
            span = power[random.integers(len(power)) :][: random.integers(2, 16)]
            pitch = random.uniform(55, 82) + random.normal(0, 0.4, (len(span), 1)).cumsum(0)
            span += (
                span.max()
                * 10 ** random.uniform(-0.7, 0.7)
                * np.exp(-((np.arange(BINS) - pitch) ** 2) / random.uniform(0.7, 3))
            )
        return power

    def _music(self, frames: int) -> np.ndarray:
        style = self.random.random()
        if style < 0.3:
            return self._over(self._clip(frames, "singing"), 0.1, "singing", "players", decibels=(-15, 0))
        if style < 0.46:  # rap
            beat = self._over(self._clip(frames, "drums"), 0.7, "players", "bands", decibels=(-12, 3))
            return self._over(beat, 1, "piper", "espeak", decibels=(-10, 3))
        if style < 0.62:
            power = self._loop(frames) if style < 0.56 else self._held_notes(frames)
            return self._over(power, 0.5, "drums", "drones", "whine", "hiss", decibels=(-20, 0))
        power = self._clip(frames, *["bands", "players"] * 3, *["drums", "drones"] * 2, "midi files")
        power = self._over(power, 0.25, "singing", decibels=(-6, 6))
        power = self._over(power, 0.2, "drums", decibels=(-3, 8))
        return self._over(power, 0.3, "hiss", "hiss", "applause", decibels=(-15, 0))

    def _talk(self, frames: int) -> np.ndarray:
        power = self._clip(frames, "piper", "piper", "piper", "espeak")
        return self._over(power, 0.15, "piper", "applause", "whine", decibels=(-20, -3))

    def _noise(self, frames: int) -> np.ndarray:
        random = self.random
        if random.random() < 0.55:
            return self._clip(frames, "hiss", "hum") * (random.random() > 0.2)
        power = self._whistled(self._clip(frames, "applause", "applause", "hiss"))
        power = self._over(power, 0.3, "piper", decibels=(-25, -10))
        first, last = random.uniform([0.05, 1.6], [1.5, 3.1]).tolist()
        swell = np.sin(np.linspace(first, last, len(power)))
        return power * swell[:, None] ** 3 * self._microphone()

    def _microphone(self) -> np.ndarray:
        """Gains of power, which may lack the bass as a telephone does."""
        random, bins = self.random, np.arange(BINS)
        decibels = np.interp(bins, np.linspace(0, BINS, 8), random.normal(0, 4, 8))
        return 10 ** ((decibels - random.uniform(0, 2) * (random.uniform(-20, 42) - bins).clip(0)) / 10)

    def scene(self) -> tuple[np.ndarray, np.ndarray]:
        """A stored CQT of `FRAMES`, and each frame's kind of sound."""
        random, parts, kinds = self.random, [], list[int]()
        if random.random() < 0.03:  # a tone is noise only if it goes on and on
            parts, kinds = [self._over(self._clip(FRAMES, "whine"), 0.5, "hiss", decibels=(-30, 5))], [NOISE] * FRAMES
        while len(kinds) < FRAMES:
            kind = random.choice(3, p=[0.55, 0.27, 0.18])
            power = (self._music, self._talk, self._noise)[kind](int(random.integers(SHORTEST, 120)))
            power = self._over(power, 0.7 * power.any(), "hiss", "hiss", "hum", decibels=(-45, -8))
            faintest = -60 if kind == NOISE else -20
            parts.append(power * self._microphone() * 10 ** (random.uniform(faintest, 0) / 10))
            kinds += [kind] * len(power)
        return cqt.stored(np.sqrt(np.concatenate(parts)[:FRAMES])), np.array(kinds[:FRAMES])
