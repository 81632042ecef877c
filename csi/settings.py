"""Settings as frozen dataclasses. They need no third-party library, so a bare GPU node can read them.

`planning.config` checks the types of what a user typed; each class checks its own ranges.
"""

import dataclasses
import functools
import hashlib
import importlib
import json
import math
import re
import types
import typing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Literal

NamedSplit = Literal["official", "unseen", "seen"]  # those that a user may ask for
Split = str  # one of those, or a fold
Part = Literal["train", "val", "test", "all"]
Feature = str  # cqt, f0, timbre, or the name of an `Extractor`
Chroma = Literal["hpcp", "crema", "chroma_cens"]  # as Da-TACOS names them
Factor = str  # one of `AUDIO_FACTORS`, or a label: see `csi.corpus.labels`
Matching = Literal["track", "segments", "best-pairs", "qmax", "aligned"]
ResultKind = Literal["vectors", "segments", "distances", "similarities"]  # what another system wrote
Normalisation = Literal["none", "layer", "centred", "standard", "projected"]  # what follows an encoder
Tuning = Literal["singer", "standard"]  # of the keys in a MIDI file that is written
Precision = Literal["auto", "float32", "bf16", "fastest"]  # of training: docs/reference/configuration.md
Leaks = Literal["drop", "keep"]  # what becomes of a training track that is a held-out recording
Casting = Literal["independent", "confound-timbre", "confound-register"]

AUDIO_FACTORS: tuple[Feature, ...] = ("f0", "timbre")
RATE = 0.01  # the false-match rate, unless another is asked for
TEMPO = 120.0  # quarter notes a minute in a MIDI file that is written, unless another is asked for
CROPS, DEMO_CROPS = (200, 300, 400), (172, 180, 188)  # the defaults, which are fitted to a set of short clips
CROPS_A_SONG = 16  # in an epoch from notes, at each crop length; a recording gives one
PLACEMENT = ("device", "threads")  # settings that say where a run works, and do not change what it learns


class Section:
    """A block of config.yaml, in which an unknown key is a mistake. The field `lambda_` is the key `lambda`."""

    __pydantic_config__: ClassVar[Any] = {"extra": "forbid", "alias_generator": lambda name: name.rstrip("_")}

    def __post_init__(self) -> None:
        """A ValueError starts with the key at fault. A subclass adds the checks that are more than a range."""
        for each in dataclasses.fields(typing.cast(Any, self)):
            value, (low, high) = getattr(self, each.name), each.metadata.get("range", (None, None))
            if low is not None and value is not None and not (low <= value <= high and math.isfinite(value)):
                bounds = f"at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
                raise ValueError(f"{each.name} must be {bounds}, not {value}")
            if each.name == "device" and not re.fullmatch(r"auto|cpu|cuda(:\d+)?", value):
                raise ValueError(f"device must be auto, cpu, cuda or cuda:N, not {value}")


def number(default: Any, *, least: float, most: float = math.inf) -> Any:
    """A number's default, and the range that it must lie in."""
    return field(default=default, metadata={"range": (least, most)})


def changes(section: Any, usual: Any = None) -> dict[str, Any]:
    """The settings that differ from their defaults, or from those of `usual`. An inner section gives its own changes.

    Runs are named and continued by these. So a new setting whose default does what was done without it disturbs no
    stored run, and a change to a default needs a migration.
    """
    found = {}
    for name in (each.name for each in dataclasses.fields(section) if each.name not in PLACEMENT):
        value = getattr(section, name)
        if dataclasses.is_dataclass(value):
            value = changes(value) or None
        if value != getattr(usual or type(section), name, None):
            found[name] = value
    return found


@dataclass(frozen=True)
class Source(Section):
    """Where a data set's tracks come from."""

    kind: str
    path: Path | None = None  # the folder, manifest, archive or metadata; fetched from `url` if left out
    url: str | None = None  # a mirror of the archive or metadata
    audio: Path | None = None  # downloads that the user already has
    works: int | None = number(None, least=1)  # how many to render, or to take of a published list
    versions: int | None = number(None, least=2)  # rendered sets: the most versions of a work
    seconds: float | None = number(None, least=5)  # rendered sets: the longest track
    recast: Casting | None = None  # rendered sets: new timbres and registers
    feature: Chroma | None = None  # da-tacos: which to read; hpcp if left out
    folds: int | None = number(None, least=2, most=20)  # of works, for cross-validation
    disjoint: tuple[str, ...] = ()  # columns, none of whose values is in two parts
    confound: str | None = None  # a column, of which each training work keeps only a few values
    spread: str | None = None  # the same number of tracks as under `confound`, with any values

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.confound and self.spread:
            raise ValueError("spread is what a `confound` is compared with, so give each a data set of its own")

    @property
    def design_columns(self) -> dict[str, tuple[str, ...]]:
        """The columns that shape its splits, by the key that names them."""
        thinning = {key: (column,) for key in ("confound", "spread") if (column := getattr(self, key))}
        return ({"disjoint": self.disjoint} if self.disjoint else {}) | thinning


@dataclass(frozen=True)
class Selection:
    """One part of one split of a data set. The part `all` is the same in every split."""

    split: Split
    part: Part


@dataclass(frozen=True)
class Extractor:
    """How a feature other than the CQT, F0 and timbre is computed. See `csi.features.extractors`."""

    name: str  # of the feature. It stands for all that decides the values
    function: str  # a built-in name, or package.module:function
    sample_rate: int
    frame_rate: float  # stored frames a second
    args: dict[str, Any] | None = field(default=None, hash=False)
    gpu: bool = False


@dataclass(frozen=True)
class Recipe(Section):
    """How each feature is computed."""

    cqt: Literal["fast", "librosa", "nnaudio"] = "fast"
    f0: Literal["fast", "reference", "voice"] = "fast"
    timbre: Literal["fast", "reference"] = "fast"
    extractors: tuple[Extractor, ...] = ()  # of the other features

    @property
    def extractor(self) -> Extractor | None:
        """In a run's recipe: that of the feature which its encoder reads, unless that is the CQT."""
        return self.extractors[0] if self.extractors else None

    def extractor_of(self, feature: Feature) -> Extractor | None:
        return next((each for each in self.extractors if each.name == feature), None)


@dataclass(frozen=True)
class Download(Section):
    enabled: bool = True
    options: tuple[str, ...] = ()  # yt-dlp's own flags
    pause: float = number(60.0, least=0)  # seconds to wait when first throttled
    retry: tuple[Literal["gone", "restricted", "transient", "unclear"], ...] = ()  # recorded failures to try again


@dataclass(frozen=True)
class Training(Section):
    epochs: int = number(100, least=0)  # 0 gives the untrained model
    batch_size: int = number(32, least=2)
    learning_rate: float = number(4e-4, least=1e-9, most=1)
    weight_decay: float = number(1e-5, least=0, most=1)
    schedule: Literal["plateau", "cosine"] = "plateau"
    width: float = number(1.0, least=1 / 32, most=8)  # scales every layer's channels
    crops: tuple[int, ...] = CROPS  # frames of 0.464 s; steps take them in turn
    augment: bool | Literal["tempo", "masks"] = False  # true is both
    input: Literal["audio", "notes"] = "audio"  # notes: a midi set, rendered afresh for each crop
    precision: Precision = "auto"
    device: str = "auto"
    threads: int = number(4, least=1)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.crops or min(self.crops) < 1:
            raise ValueError("crops must list at least one length, each of 1 frame or more")


@dataclass(frozen=True)
class Component:
    """A built-in name or package.module:Class, with its arguments."""

    name: str
    args: dict[str, Any] | None = field(default=None, hash=False)


@dataclass(frozen=True)
class Run:
    """All that decides one model's weights. `train` is None for an encoder with nothing to learn."""

    encoder: str
    objective: str = "classification"
    train: str | None = None
    split: Split | None = None
    seed: int = 0
    training: Training = field(default_factory=Training)
    objective_args: dict[str, Any] | None = field(default=None, hash=False)  # see `csi.objectives.settings_of`
    recipe: Recipe = field(default_factory=Recipe)
    init: str | None = None  # the model that training starts from: its digest, or the version of shipped weights
    release: str | None = None  # the version of the shipped weights that these are
    published: str | None = None  # the checkpoint that its weights descend from: see `csi.models.published`
    code: dict[str, dict[str, str]] | None = field(default=None, hash=False)  # see `csi.planning.runs.user_code`
    synthetic: bool = False  # trained on rendered audio
    encoder_args: dict[str, Any] | None = field(default=None, hash=False)
    task: Component | None = None  # the objective that `objective` is added to
    augmentation: Component | None = None
    leaks: Leaks = "drop"
    data: str = ""  # tells `train` from another config's set of that name
    fixed_crops: bool = False  # the user gave crops that equal a default
    # Training sets these two for a set of short clips; see `csi.training.clips`.
    test_frames: int | None = None  # in place of the usual shortest input
    looped: bool = False  # a short input is repeated, not padded with silence
    feature_size: int | None = None  # the values in a frame, unless it reads the CQT. Training finds it

    @property
    def feature(self) -> Feature:
        """That which its encoder reads."""
        return self.recipe.extractor.name if self.recipe.extractor else "cqt"

    @property
    def model_name(self) -> str:
        return self.release or self.encoder

    @property
    def trains(self) -> bool:
        return bool(self.train and self.training.epochs)


def to_json(value: Any) -> str:
    """Settings, paths and containers of them as JSON. Equal values give equal text."""

    def plain(item: Any) -> Any:
        if dataclasses.is_dataclass(item) and not isinstance(item, type):
            return {each.name: getattr(item, each.name) for each in dataclasses.fields(item)}
        return str(item)

    return json.dumps(value, default=plain, sort_keys=True)


_type_hints = functools.cache(typing.get_type_hints)  # a large plan asks thousands of times


def from_plain(kind: Any, value: Any) -> Any:
    """Rebuild a value of the annotated type `kind` from the parsed output of `to_json`."""
    origin, inner = typing.get_origin(kind), typing.get_args(kind)
    if value is None:
        return None
    if origin in (types.UnionType, typing.Union):
        return from_plain(inner[0], value)
    if origin in (list, tuple):
        return origin(from_plain(inner[0], item) for item in value)
    if origin is dict:
        return {key: from_plain(inner[1], item) for key, item in value.items()}
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        hints = _type_hints(kind)
        return kind(**{key: from_plain(hints[key], item) for key, item in value.items()})
    return Path(value) if kind is Path else value


def stable_hash(*values: Any) -> str:
    """A hash that is the same on every machine and in every process."""
    return hashlib.sha256(to_json(values).encode()).hexdigest()[:32]


def imported(reference: str) -> Any:
    """What `package.module:name` names. Tables hold such strings so that heavy libraries load only when used."""
    module, _, name = reference.partition(":")
    return getattr(importlib.import_module(module), name)
