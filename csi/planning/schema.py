"""The shape of config.yaml and of a study's file."""

from dataclasses import dataclass, field, fields, make_dataclass
from pathlib import Path
from typing import Any, Literal

from csi.corpus.clips import SungSource
from csi.corpus.labels import tidy_label
from csi.corpus.sources import kind_of
from csi.features.extractors import PRETRAINED
from csi.objectives import DEFAULT_OBJECTIVE, OBJECTIVES, ObjectiveSettings, settings_class
from csi.settings import (
    AUDIO_FACTORS,
    Download,
    Leaks,
    Matching,
    NamedSplit,
    Recipe,
    ResultKind,
    Section,
    Source,
    number,
)
from csi.singing.settings import PAPER_ENCODER, Method
from csi.storage.shards import SHARDS

FIGURES = ("projection", "pictures")  # the kinds of study that give a figure; the others give a table
CONFIG_VARIABLE = "CSI_CONFIG"  # carries the config to jobs: it may hold passwords, and Snakemake logs commands


_CONFIGURABLE = [name for name in OBJECTIVES if settings_class(name) is not ObjectiveSettings]
ARGUMENTS = ("objective_args", "encoder_args", "augmentation_args")  # for the constructors of a user's classes
USERS_KEYS = (*ARGUMENTS, "sweep", "results")  # of a model: the keys within them are the user's, not ours
BLOCKS = ("training", *ARGUMENTS, *_CONFIGURABLE)  # the keys of a model that hold settings
_Blocks: Any = make_dataclass(
    "_Blocks",
    [(name, dict[str, Any] | None, field(default=None)) for name in _CONFIGURABLE],
    frozen=True,
    kw_only=True,
)


class WithObjectives(_Blocks, Section):
    """A section with a key for each objective that has settings, such as `discover`."""

    @property
    def objectives(self) -> dict[str, Any]:
        """Those that were given, each with its keys and values."""
        return {name: getattr(self, name) for name in _CONFIGURABLE if getattr(self, name) is not None}


@dataclass(frozen=True)
class Dataset(Source):
    split: NamedSplit | None = None
    exclude: tuple[str, ...] = ()  # other data sets, whose titles are left out
    training: dict[str, Any] = field(default_factory=dict)
    jobs: int | None = number(None, least=1, most=SHARDS)  # how many extraction jobs share the shards
    leaks: Leaks = "drop"
    extract: tuple[str, ...] = ()  # features to store for all its tracks, whether or not a model needs them

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.split and self.folds:
            raise ValueError("folds take the place of a `split`; keep one of the two")

    @property
    def usual_size(self) -> int | None:
        """Its tracks, roughly, before they are listed."""
        kind = kind_of(self)
        if self.works and kind.size and not kind.rendered:
            return min(kind.size, self.works * kind.versions)
        return self.works * (self.versions or kind.versions) if self.works else kind.size

    @property
    def source(self) -> Source:
        return Source(**{each.name: getattr(self, each.name) for each in fields(Source)})


@dataclass(frozen=True, kw_only=True)
class WithArguments(WithObjectives):
    """What a model and a study's row may both say of their parts."""

    objective_args: dict[str, Any] = field(default_factory=dict)
    encoder_args: dict[str, Any] = field(default_factory=dict)
    augmentation: str | None = None
    augmentation_args: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class ModelChoice(WithArguments):
    encoder: str
    name: str = ""
    objective: str = DEFAULT_OBJECTIVE
    feature: str | None = None  # left out, it is its `init`'s, or else its encoder's own
    init: str | None = None
    training: dict[str, Any] = field(default_factory=dict)
    sweep: dict[str, tuple[Any, ...]] = field(default_factory=dict)  # block.setting -> a model for each value
    chroma: bool = False  # a user's encoder reads only pitch classes
    results: dict[str, Path] = field(default_factory=dict)  # test set -> what another system wrote for it
    kind: ResultKind | None = None  # of those results
    lyrics_model: str | None = None  # the Whisper of the encoder `lyrics`
    fuse: tuple[str, ...] = ()  # other models, by name, whose scores it adds up
    validation: str | None = None  # the data set on which their weights are chosen. Left out, it is `train`


@dataclass(frozen=True)
class StudyChoice(Section):
    name: str  # a built-in study, or a YAML file
    encoders: tuple[str, ...] = ()  # in place of the study's own
    base: tuple[str, ...] = ()  # the same, but models of the config, by name
    split: tuple[NamedSplit, ...] = ()  # in place of the study's own, and of the data set's
    probes: tuple[str, ...] = ()  # in place of the study's own

    @property
    def is_file(self) -> bool:
        return self.name.endswith((".yaml", ".yml"))


@dataclass(frozen=True)
class FeatureChoice(Section):
    """A feature that the user names under `features`."""

    function: str | None = None
    pretrained: str | None = None
    layer: int | None = None
    args: dict[str, Any] = field(default_factory=dict)
    sample_rate: int | None = number(None, least=1_000, most=192_000)
    frame_rate: float | None = number(None, least=0.1, most=48_000)
    gpu: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if bool(self.function) == bool(self.pretrained) or self.function == PRETRAINED:
            raise ValueError("function must name a function, or pretrained a model, but not both")
        if self.function and self.layer is not None:
            raise ValueError("layer is for a pretrained model. A function's settings go under args")
        if self.pretrained and self.args:
            raise ValueError("args is for a function of your own")


@dataclass(frozen=True)
class FeatureSettings(Recipe):
    """`named` holds the block's other keys. Neither it nor `extractors` is a key of the file."""

    max_lost: float = number(0.05, least=0, most=1)
    named: dict[str, FeatureChoice] = field(default_factory=dict, hash=False)

    @property
    def recipe(self) -> Recipe:
        return Recipe(self.cqt, self.f0, self.timbre)


@dataclass(frozen=True)
class Paths(Section):
    audio: Path | None = None
    features: Path | None = None


@dataclass(frozen=True)
class Evaluation(Section):
    matching: Matching | None = None  # left out, it is each model's own
    audit: str | None = None  # a column of the manifests, whose values are compared
    query_seconds: tuple[float, ...] = ()  # the lengths of the excerpts to score
    degrade: tuple[Literal["noise", "tempo", "key", "phone"], ...] = ()  # what is also done to the queries' sound
    save_matrix: bool = False  # of every run's scores on every test set

    def __post_init__(self) -> None:
        if len(self.query_seconds) > 20 or not all(1 <= seconds <= 3600 for seconds in self.query_seconds):
            raise ValueError("query_seconds must list up to 20 lengths, each from 1 to 3600")
        object.__setattr__(self, "query_seconds", tuple(sorted(set(self.query_seconds))))
        object.__setattr__(self, "degrade", tuple(dict.fromkeys(self.degrade)))


@dataclass(frozen=True)
class TranscriberChoice(Section):
    """Several values of lambda or eta3 are a sweep, from which validation chooses."""

    name: str = ""
    encoder: str = PAPER_ENCODER
    method: Method = "erm"
    lambda_: tuple[float, ...] = ()
    eta3: tuple[float, ...] = ()
    tolerance: float = number(2.0, least=0, most=100)  # the points of COnPOff that the chosen setting may lose
    pitch_shift: int = number(0, least=0, most=12)
    rebalance: bool = False
    training: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not all(0 <= value <= 1e3 for value in self.lambda_):
            raise ValueError("lambda must be from 0 to 1000")
        if not all(0 < value <= 10 for value in self.eta3):
            raise ValueError("eta3 must be above 0, and at most 10")


@dataclass(frozen=True)
class Singing(Section):
    datasets: dict[str, SungSource] = field(default_factory=dict)
    train: tuple[str, ...] = ()
    test: tuple[str, ...] = ()
    models: tuple[TranscriberChoice, ...] = ()
    training: dict[str, Any] = field(default_factory=dict)
    compare: tuple[str, ...] = ()  # fairness is the second group's score less the first's

    def __post_init__(self) -> None:
        if self.compare and (len(self.compare) != 2 or self.compare[0] == self.compare[1]):
            raise ValueError("compare must list two groups, such as [female, male]")


@dataclass(frozen=True)
class Config(WithObjectives):
    datasets: dict[str, Dataset] = field(default_factory=dict)
    train: str | None = None
    test: tuple[str, ...] = ()
    models: tuple[ModelChoice, ...] = ()
    seeds: tuple[int, ...] = (0,)
    training: dict[str, Any] = field(default_factory=dict)
    features: FeatureSettings = field(default_factory=FeatureSettings)
    download: Download = field(default_factory=Download)
    evaluation: Evaluation = field(default_factory=Evaluation)
    paths: Paths = field(default_factory=Paths)
    studies: tuple[StudyChoice, ...] = ()
    collection: str | None = None
    singing: Singing = field(default_factory=Singing)
    marks: dict[str, str] = field(default_factory=dict)  # no key of the file: see `csi.planning.meanings`

    def __post_init__(self) -> None:
        if not self.seeds or len(set(self.seeds)) < len(self.seeds) or not all(0 <= s < 2**32 for s in self.seeds):
            raise ValueError("seeds must list different whole numbers from 0 up, such as [0, 1, 2]")

    @property
    def private_parts(self) -> dict[str, object]:
        """By name, each part of a `PRIVATE` type."""
        sets = {f"datasets.{name}": each.source for name, each in self.datasets.items()}
        sung = {f"singing.datasets.{name}": each for name, each in self.singing.datasets.items()}
        return {"config": self, "download": self.download, **sets, **sung}

    def name_of(self, part: object) -> str:
        return next(name for name, each in self.private_parts.items() if each == part)


PRIVATE = (Config, Download, Source, SungSource)  # they may hold passwords


@dataclass(frozen=True)
class StudyRow(WithArguments):
    """A model of a study. Without an encoder of its own, it is made once for each of the study's."""

    label: str  # {encoder} stands for the encoder's name
    encoder: str | None = None
    objective: str | None = None  # left out, it is the base's
    training: dict[str, Any] = field(default_factory=dict)
    # encoder -> "<kind of test set>/<split>" -> MAP, P@10, MR1
    published: dict[str, dict[str, tuple[float, ...]]] = field(default_factory=dict)


@dataclass(frozen=True)
class Scenario(Section):
    """`main` trains on the config's `train` and tests on its `test`; `collection` does both on that set.

    With a `train` of its own, a `main` scenario trains on that data set instead, and still tests on `test`.
    Without a `split`, it has the one that the user gave its set, or else `unseen`.
    """

    data: Literal["main", "collection"] = "main"
    split: NamedSplit | None = None
    train: str | None = None
    against: str | None = None  # the set on which the base's own base trains, if not the config's `train`

    def __post_init__(self) -> None:
        if self.train and self.data != "main":
            raise ValueError("train and `data: collection` both name the set to train on; keep one")
        if self.against and not self.train:
            raise ValueError("against compares two training sets, so it needs a `train` beside it")


@dataclass(frozen=True)
class Study(Section):
    title: str
    kind: Literal["scores", "statistics", "projection", "probes"] = "scores"
    encoders: tuple[str, ...] = ()
    base: tuple[str, ...] = ()  # models of the config, on which its rows are made as on its encoders
    scenarios: tuple[Scenario, ...] = (Scenario(),)
    rows: tuple[StudyRow, ...] = ()
    published: dict[str, tuple[float, ...]] = field(default_factory=dict)  # statistics: kind -> works, tracks, versions
    probes: tuple[str, ...] = AUDIO_FACTORS  # or labels: what a study of that kind tries to recover

    def __post_init__(self) -> None:
        object.__setattr__(self, "probes", tuple(dict.fromkeys(map(tidy_label, self.probes))))


@dataclass(frozen=True)
class SungRow(TranscriberChoice):
    """A model of the poster. It names data sets by their kind."""

    train: tuple[str, ...] = ()
    test: dict[str, dict[str, tuple[float, ...]]] = field(default_factory=dict)  # metric -> U, F, female, male


@dataclass(frozen=True)
class SungStudy(Section):
    """Besides its rows it shows the config's singing models: `gaps` those of ERM alone, and `tradeoff` whole sweeps."""

    title: str
    kind: Literal["gaps", "mitigation", "tradeoff", "pictures"]
    rows: tuple[SungRow, ...] = ()
