"""The settings of a singing data set and of a transcriber's training. Like `csi.settings`, they need no library."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from csi.settings import Section, check_device

Method = Literal["erm", "al", "ncal1", "ncal2", "dind"]
ADVERSARIAL = ("al", "ncal1", "ncal2")
SHIPPED = {"voice": "voice-v1"}  # names of weights in the package, with their versions
PAPER_ENCODER = "facebook/wav2vec2-large-lv60"


@dataclass(frozen=True)
class Simulation(Section):
    """A second group, made from every clip by Praat's voice change."""

    semitones: float = -12.0
    formants: float = 0.85  # a ratio

    def __post_init__(self) -> None:
        self.require("semitones", -24, 24)
        self.require("formants", 0.5, 2)


@dataclass(frozen=True)
class SungSource(Section):
    kind: str
    path: Path | None = None
    groups: Path | None = None  # a JSON file of labels
    separate: str | None = None  # a command with {input} and {output}
    simulate: Simulation | None = None
    clips: int | None = None  # rendered sets: how many
    limit: dict[Literal["train", "val", "test"], int] = field(default_factory=dict)  # the most clips of a part

    def __post_init__(self) -> None:
        self.require("clips", 6)
        if min(self.limit.values(), default=1) < 1:
            raise ValueError("limit must be at least 1 for each part")


@dataclass(frozen=True)
class Regime(Section):
    """The defaults are the paper's, for a pretrained encoder."""

    probe_epochs: int = 2  # K1, with the encoder frozen
    epochs: int = 8  # K2
    steps: int | None = None  # in an epoch; left out, as many as cover the training audio once
    batch_size: int = 8
    seconds: float = 5.0  # of a piece
    learning_rate: float = 5e-5  # eta1, the encoder's, under Adam
    head_rate: float = 3e-4  # eta2
    optimiser: Literal["adadelta", "adam"] = "adadelta"  # of the head and the attribute predictor
    schedule: Literal["constant", "cosine"] = "constant"
    augment: bool = False  # rooms, noise and microphones
    width: float = 1.0  # compact: scales its channels
    layers: int | None = None  # pretrained: keeps only the first so many of its transformer's
    device: str = "auto"
    threads: int = 4

    def __post_init__(self) -> None:
        for key in ("probe_epochs", "epochs"):
            self.require(key, 0)
        for key in ("steps", "layers", "threads"):
            self.require(key, 1)
        self.require("batch_size", 2)
        self.require("seconds", 0.01, 60)
        self.require("learning_rate", 1e-9, 1)
        self.require("head_rate", 1e-9, 10)
        self.require("width", 1 / 8, 8)
        check_device(self.device)

    @property
    def all_epochs(self) -> int:
        return self.probe_epochs + self.epochs


@dataclass(frozen=True)
class SungRun:
    """All that decides one transcriber's weights."""

    encoder: str
    method: Method = "erm"
    train: tuple[str, ...] = ()
    seed: int = 0
    training: Regime = field(default_factory=Regime)
    lambda_: float | None = None  # the adversary's weight
    eta3: float | None = None  # and its learning rate
    pitch_shift: int = 0  # the most semitones by which a piece is moved
    compare: tuple[str, ...] = ()  # the two groups of a fair method, if the config names them
    synthetic: bool = False  # trained on rendered or changed voices


@dataclass(frozen=True)
class TranscriberSpec:
    """A kind of encoder."""

    title: str
    reference: str  # package.module:Class
    rate: int = 16_000
    training: dict[str, Any] = field(default_factory=dict)  # where its defaults differ from `Regime`'s
    eta3: float = 1e-3
    speed: float = 0.5  # seconds of audio that one core trains on in a second, roughly


_SCRATCH = {"probe_epochs": 0, "optimiser": "adam"}
TRANSCRIBERS = {
    "compact": TranscriberSpec(
        "Compact",
        "csi.singing.compact:Compact",
        training=_SCRATCH
        | {"epochs": 10, "seconds": 3, "learning_rate": 4e-3, "head_rate": 4e-3, "schedule": "cosine", "augment": True},
        speed=140,
    ),
    "efficientnet": TranscriberSpec(
        "EfficientNet",
        "csi.singing.efficientnet:EfficientNet",
        44_100,
        _SCRATCH | {"epochs": 10, "batch_size": 50, "seconds": 0.02, "learning_rate": 1e-4, "head_rate": 1e-4},
        speed=1,
    ),
    "voice": TranscriberSpec(
        "Voice", "csi.singing.compact:Compact", training={"probe_epochs": 0, "epochs": 0}, speed=140
    ),
}


def transcriber_spec(encoder: str) -> TranscriberSpec:
    """Any name but ours is a Hugging Face model's, or its folder's."""
    return TRANSCRIBERS.get(encoder) or TranscriberSpec(
        Path(encoder).name, "csi.singing.pretrained:Pretrained", eta3=0.1
    )
