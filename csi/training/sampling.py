"""Which tracks each step sees, and where they are cut. Every draw is a function of the seed, epoch and step."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from csi.settings import Training

STRETCH = (0.7, 1.3)
WIDEST_BAND = 23  # bins


@dataclass(frozen=True)
class Draw:
    """One batch of crops, before any feature is read."""

    tracks: np.ndarray
    frames: int
    start: np.ndarray
    rate: np.ndarray | None = None  # source frames for each frame of the crop
    bands: np.ndarray | None = None  # (crops, 2 bands, first and past-the-last bin) to silence


class Sampler:
    """An epoch gives every crop length as many crops as there are tracks; steps take the lengths in turn.

    A batch with several versions of each work is as large as any other, so fewer of its tracks are drawn.
    """

    def __init__(self, works: np.ndarray, lengths: np.ndarray, crops: list[int], training: Training, seed: int) -> None:
        self.works, self.lengths, self.crops, self.seed = works, lengths, crops, seed
        self.augment, self.batch_size = training.augment, training.batch_size
        self.rounds = math.ceil(len(works) / training.batch_size)
        self.steps = self.rounds * len(crops)
        self.by_work = np.argsort(works, kind="stable")
        self.versions = np.bincount(works)
        self.first_of_work = np.cumsum(self.versions) - self.versions
        self.place = np.argsort(self.by_work) - self.first_of_work[works]

    def partners(self, tracks: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """Another version of each track's work; the track itself if there is none."""
        versions = self.versions[self.works[tracks]]
        place = (self.place[tracks] + random.integers(1, np.maximum(versions, 2))) % versions
        return self.by_work[self.first_of_work[self.works[tracks]] + place]

    def with_versions(self, tracks: np.ndarray, versions: int, random: np.random.Generator) -> np.ndarray:
        """A paired batch with so many versions of each track's work. They repeat only if the work has too few."""
        if versions == 2:
            return np.concatenate([tracks, self.partners(tracks, random)])
        groups = []
        for track, work in zip(tracks, self.works[tracks], strict=True):
            of_work = self.by_work[self.first_of_work[work] :][: self.versions[work]]
            groups.append(np.resize([track, *random.permutation(of_work[of_work != track])], versions))
        chosen = np.stack(groups, 1)  # (versions, tracks)
        return np.concatenate([*chosen[0::2], *chosen[1::2]])

    def draws(self, epoch: int, first: int, versions: int) -> Iterator[Draw]:
        drawn = self.batch_size // versions
        shuffler = np.random.default_rng([self.seed, 0, epoch])
        orders = [np.resize(shuffler.permutation(len(self.works)), (self.rounds, drawn)) for _ in self.crops]
        for step in range(first, self.steps):
            random = np.random.default_rng([self.seed, 1, epoch, step])
            turn, length = divmod(step, len(self.crops))
            tracks, frames = orders[length][turn], self.crops[length]
            if versions > 1:
                tracks = self.with_versions(tracks, versions, random)
            rate = bands = None
            if self.augment in (True, "tempo"):
                rate = 1 / random.uniform(*STRETCH, len(tracks))
            if self.augment in (True, "masks"):
                widths = random.integers(0, WIDEST_BAND + 1, (len(tracks), 2))
                lowest = random.integers(0, 84 - widths + 1)
                bands = np.stack([lowest, lowest + widths], 2)
            span = frames if rate is None else np.ceil((frames - 1) * rate).astype(int) + 1
            start = random.integers(0, np.maximum(self.lengths[tracks] - span, 0) + 1)
            yield Draw(tracks, frames, start, rate, bands)
