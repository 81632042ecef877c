"""The settings of the objectives that learn a distance. Each one's own module names its paper."""

from dataclasses import dataclass

from csi.objectives import ObjectiveSettings
from csi.settings import Matching, Normalisation, number


@dataclass(frozen=True)
class ContrastiveSettings(ObjectiveSettings):
    temperature: float = number(0.07, least=1e-3, most=100)


@dataclass(frozen=True)
class GroupedSettings(ObjectiveSettings):
    versions: int = number(4, least=2, most=64)  # of each work in a batch

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.versions % 2:
            raise ValueError(f"versions must be even, not {self.versions}")

    @property
    def smallest_batch(self) -> int:
        return 2 * self.versions


@dataclass(frozen=True)
class TripletSettings(GroupedSettings):
    margin: float = number(1.0, least=0)

    @property
    def normalisation(self) -> Normalisation:
        return "standard"


@dataclass(frozen=True)
class ClewsSettings(GroupedSettings):
    gamma: float = number(5.0, least=1e-3)
    epsilon: float = number(1e-6, least=1e-12, most=1)
    pairs: int = number(5, least=1, most=100)  # of segments, whose mean is the distance between two versions

    @property
    def normalisation(self) -> Normalisation:
        return "projected"

    @property
    def matching(self) -> Matching:
        return "best-pairs"
