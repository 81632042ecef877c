"""The settings of a singing data set and of a transcriber's training. Like `csi.settings`, they need no library."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from csi.features.checkpoints import is_on_hub
from csi.models.shipped import RELEASES, shipped, title_of
from csi.settings import Precision, Section, number

Method = Literal["erm", "al", "ncal1", "ncal2", "dind"]
ADVERSARIAL = ("al", "ncal1", "ncal2")
SHIPPED = shipped("transcriber")
COMPACT = ("compact", "compact2", "compact3")  # our own encoders
PAPER_ENCODER = "facebook/wav2vec2-large-lv60"


@dataclass(frozen=True)
class SungTraining(Section):
    """The defaults are the paper's, for a pretrained encoder."""

    probe_epochs: int = number(2, least=0)  # K1, with the encoder frozen
    epochs: int = number(8, least=0)  # K2
    steps: int | None = number(None, least=1)  # in an epoch; left out, as many as cover the training audio once
    batch_size: int = number(8, least=2)
    seconds: float = number(5.0, least=0.01, most=60)  # of a piece
    learning_rate: float = number(5e-5, least=1e-9, most=1)  # eta1, the encoder's, under Adam
    head_rate: float = number(3e-4, least=1e-9, most=10)  # eta2
    optimiser: Literal["adadelta", "adam"] = "adadelta"  # of the head and the attribute predictor
    schedule: Literal["constant", "cosine"] = "constant"
    augment: bool = False  # rooms, noise and microphones
    average_with: int | None = number(None, least=1)  # an epoch, whose weights are averaged with the best one's
    width: float = number(1.0, least=1 / 8, most=8)  # of our own encoders: scales their channels
    layers: int | None = number(None, least=1)  # pretrained: keeps only the first so many of its transformer's
    device: str = "auto"
    threads: int = number(4, least=1)
    precision: Precision = "auto"

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.average_with or 0) > self.all_epochs:
            raise ValueError(f"average_with must be one of the {self.all_epochs} epochs")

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
    training: SungTraining = field(default_factory=SungTraining)
    lambda_: float | None = None  # the adversary's weight
    eta3: float | None = None  # and its learning rate
    pitch_shift: int = 0  # the most semitones by which a piece is moved
    compare: tuple[str, ...] = ()  # the two groups of a fair method, if the config names them
    synthetic: bool = False  # trained on rendered or changed voices
    rebalance: bool = False  # every group is drawn equally often


@dataclass(frozen=True)
class TranscriberSpec:
    """A kind of encoder."""

    title: str
    reference: str  # package.module:Class
    rate: int = 16_000
    training: dict[str, Any] = field(default_factory=dict)  # where its defaults differ from `SungTraining`'s
    eta3: float = 1e-3
    speed: float = 0.5  # seconds of audio that one core trains on in a second, roughly
    gflop: float = 124  # to train on a second of audio; this default is the paper's encoder's
    feed: float = 1_370  # seconds of audio that one core cuts into batches in a second
    forerunner: str | None = None  # a shipped model, whose weights start the layers that the two share
    hears_mixes: bool = False  # it is made to follow a singer through a band


_SCRATCH = {"probe_epochs": 0, "optimiser": "adam"}
_COMPACT = _SCRATCH | {"epochs": 10, "seconds": 3, "learning_rate": 4e-3, "head_rate": 4e-3}
_COMPACT |= {"schedule": "cosine", "augment": True}
_TRAINED = {"probe_epochs": 0, "epochs": 0}
_FIRST = TranscriberSpec("Compact", "csi.singing.compact:Compact", training=_COMPACT, speed=140, gflop=0.19)
_SECOND = TranscriberSpec("Compact 2", "csi.singing.compact2:Compact2", training=_COMPACT, speed=80, gflop=0.36)
_THIRD = TranscriberSpec(
    "Compact 3",
    "csi.singing.compact3:Compact3",
    training=_COMPACT | {"seconds": 4, "learning_rate": 3e-3, "head_rate": 3e-3},
    speed=29,
    gflop=1.3,
    feed=500,
    forerunner="voice-v2",
    hears_mixes=True,
)
TRANSCRIBERS = {
    "compact": _FIRST,
    "compact2": _SECOND,
    "compact3": _THIRD,
    "efficientnet": TranscriberSpec(
        "EfficientNet",
        "csi.singing.efficientnet:EfficientNet",
        44_100,
        _SCRATCH | {"epochs": 10, "batch_size": 50, "seconds": 0.02, "learning_rate": 1e-4, "head_rate": 1e-4},
        speed=1,
        gflop=133,
        feed=90,
    ),
}
TRANSCRIBERS |= {
    name: replace(TRANSCRIBERS[RELEASES[release].encoder], title=title_of(name), training=_TRAINED)
    for name, release in SHIPPED.items()
}


def transcriber_spec(encoder: str) -> TranscriberSpec:
    """Any name but ours is a Hugging Face model's, or its folder's."""
    return TRANSCRIBERS.get(encoder) or TranscriberSpec(
        Path(encoder).name, "csi.singing.pretrained:Pretrained", eta3=0.1
    )


def is_fetched(encoder: str) -> bool:
    """Whether it comes from Hugging Face."""
    return encoder not in TRANSCRIBERS and is_on_hub(encoder)
