"""DisCover: knowledge-guided (KDM) and gradient-based adversarial (GADM) disentanglement, added to any objective."""

from dataclasses import dataclass, replace
from typing import Literal

from csi.corpus.labels import tidy_label
from csi.objectives import ObjectiveSettings
from csi.settings import AUDIO_FACTORS, Factor, Normalisation, number

Distance = Literal["euclidean", "manhattan", "cosine"]


@dataclass(frozen=True)
class Settings(ObjectiveSettings):
    """docs/reference/discover.md ties each setting to its equation."""

    factors: tuple[Factor, ...] = ("f0", "timbre")  # or columns of the manifest; none turns KDM off
    tradeoff: bool = True
    clusters: int = number(100, least=2)
    information_weight: float = number(0.05, least=0)
    knowledge: Literal["fixed", "learned"] = "fixed"
    f0_register: bool = True
    gadm: bool = True
    distance: Distance = "euclidean"
    mask_ratio: float = number(0.01, least=0, most=1)
    alignment_weight: float = number(1.0, least=0)
    transition_weight: float = number(1.0, least=0)
    warm_up: float = number(0.0, least=0, most=1)  # the share of training in which the added terms grow
    reading: Literal["balanced", "literal"] = "balanced"  # of the scales
    estimator: Literal["auto", "network", "linear"] = "auto"  # auto: the paper's network, but linear for labels
    given_work: bool = False  # KDM looks at I(x; z | work), not I(x; z)

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "factors", tuple(sorted(set(map(tidy_label, self.factors)))))

    @property
    def timbre_clusters(self) -> int | None:
        return self.clusters if self.tradeoff and "timbre" in self.factors and self.has_network("timbre") else None

    def has_network(self, factor: Factor) -> bool:
        """Whether q(z | x) is learnt."""
        return self.estimator == "network" or (self.estimator == "auto" and factor in AUDIO_FACTORS)

    @property
    def normalisation(self) -> Normalisation:
        return "centred" if self.reading == "balanced" else "layer"

    @property
    def caveat(self) -> str:
        return "DisCover's literal reading, which is not the default" if self.reading == "literal" else ""

    def effective(self) -> "Settings":
        unused = []
        if not self.gadm:
            unused += ["distance", "mask_ratio", "alignment_weight", "transition_weight"]
        if not self.factors:
            unused += ["tradeoff", "information_weight", "knowledge", "estimator", "given_work"]
        if not (self.gadm or self.factors):
            unused.append("warm_up")
        if "f0" not in self.factors:
            unused.append("f0_register")
        if not self.timbre_clusters:
            unused.append("clusters")
        return replace(self, **{name: getattr(Settings, name) for name in unused})
