"""What each stage costs, for estimates. docs/reference/estimates.md says how each figure was measured."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from csi.corpus.clips import SungSource
from csi.corpus.sources import kind_of
from csi.features.extractors import PRETRAINED, extractor_spec
from csi.features.layout import FRAME_SECONDS
from csi.models.encoders import ENCODERS, encoder_spec
from csi.planning.card_speeds import CardKind, kind_named
from csi.planning.cluster.cards import visible_cards
from csi.planning.documents import read_yaml
from csi.planning.schema import Singing
from csi.settings import Extractor, Feature, Recipe, Run
from csi.singing.settings import SungRun, transcriber_spec

TRACK_SECONDS = 240  # assumed where a track's length is not known
VIDEOS_AN_HOUR = 240  # the most that the pauses between downloads allow
AUDIO_BYTES_A_SECOND = 16_000  # 128 kbit/s

# Times real time on one core; the CQT's includes decoding.
SPEED = {
    ("cqt", "fast"): 1_650,
    ("cqt", "librosa"): 610,
    ("cqt", "nnaudio"): 280,
    ("f0", "fast"): 3_100,
    ("f0", "reference"): 190,
    ("f0", "voice"): 80,
    ("timbre", "fast"): 2_070,
    ("timbre", "reference"): 120,
}
DEGRADING_SPEED = 200  # an allowance for the slowest kind
BYTES_A_SECOND = {"cqt": 724, "f0": 43, "timbre": 4}
# A pretrained model is sized by the word in its name, since planning uses no network: its width, and its layers.
SHAPES = {"tiny": (384, 4), "small": (768, 12), "medium": (1_024, 24), "large": (1_024, 24), "": (768, 12)}
SHAPES = {"whisper-base": (512, 6), "whisper-large": (1_280, 32)} | SHAPES
STATES_A_SECOND, STATES_A_PIECE = 50, 1_500

CORE_GFLOPS = 88  # CQTNet at full width trains on 2 crops a second
MOST_CROPS = 8_000  # a second: an allowance for cutting crops and launching a step, however small the network
SLURM_PROFILE = Path("profiles", "slurm", "config.yaml")


def profiles_card(profile: Mapping[str, object]) -> CardKind:
    """The kind of GPU that a Slurm profile's default resources name."""
    return kind_named(*(str(profile.get(key, "")) for key in ("gpu_gres", "constraint", "gpu_partition")))


def expected_card() -> CardKind:
    """The kind of this machine's GPUs or, if it has none, of those that the project's Slurm profile asks for."""
    if (cards := visible_cards()) or not SLURM_PROFILE.exists():
        return kind_named(*(card.name for card in cards))
    resources = read_yaml(SLURM_PROFILE).get("default-resources") or {}
    if isinstance(resources, list):  # Snakemake also takes them as key=value
        resources = dict(str(each).partition("=")[::2] for each in resources)
    return profiles_card(resources)


class FeatureCost(NamedTuple):
    speed: float  # times real time on one core
    bytes_a_second: float
    megabytes: float = 700  # that a worker takes


def _pretrained_cost(extractor: Extractor) -> FeatureCost:
    assert extractor.args
    name, layer = Path(extractor.args["model"]).name.lower(), extractor.args["layer"]
    width, depth = next(shape for word, shape in SHAPES.items() if word in name)
    front_end = 8e-9 * STATES_A_SECOND * width**2 if "whisper" in name else 5  # GFLOP for a second of audio
    layers = 1e-9 * STATES_A_SECOND * (layer % (depth + 1)) * (24 * width**2 + 4 * STATES_A_PIECE * width)
    weights = 4e-6 * 28 * depth * width**2  # with those of Whisper's decoder, which are loaded and dropped
    return FeatureCost(CORE_GFLOPS / (front_end + layers), 2 * width * extractor.frame_rate, 1_200 + weights)


def feature_cost(feature: Feature, recipe: Recipe) -> FeatureCost:
    if not (extractor := recipe.extractor_of(feature)):
        return FeatureCost(SPEED[feature, getattr(recipe, feature)], BYTES_A_SECOND[feature])
    if extractor.function == PRETRAINED:
        return _pretrained_cost(extractor)
    spec = extractor_spec(extractor.function)
    return FeatureCost(spec.speed, 2 * spec.size * extractor.frame_rate, spec.megabytes)


def extraction_core_seconds(recipe: Recipe, audio_seconds: Mapping[str, float]) -> float:
    """From the audio that lacks each feature."""
    return sum(seconds / feature_cost(feature, recipe).speed for feature, seconds in audio_seconds.items())


def training_gflop(run: Run, tracks: int) -> float:
    """Most operations grow with the square of the width, but narrow layers use the hardware less well."""
    training, (linear, square) = run.training, encoder_spec(run.encoder).gflop
    crops = training.epochs * tracks * sum(training.crops) / 300
    if (extractor := run.recipe.extractor) and run.encoder in ENCODERS and not ENCODERS[run.encoder].feature:
        crops *= extractor.frame_rate * FRAME_SECONDS  # its figures are for the CQT's frame rate
    return crops * (linear * training.width + square * training.width**1.6)


def core_hours(run: Run, tracks: int) -> float:
    return training_gflop(run, tracks) / CORE_GFLOPS / 3600


def gpu_hours(run: Run, tracks: int, card: CardKind) -> float:
    training = run.training
    mixed = training.precision != "float32" and (card.has_bfloat16 or training.precision != "bf16")
    feeding = training.epochs * tracks * len(training.crops) / MOST_CROPS
    return max(training_gflop(run, tracks) / card.gflops(mixed), feeding) / 3600


RENDERED_SECONDS = 14  # of a sung clip


def sung_seconds(source: SungSource) -> float:
    seconds = source.clips * RENDERED_SECONDS if source.clips else 3600 * kind_of(source).hours
    return seconds * (2 if source.simulate else 1)


def _heard_seconds(run: SungRun, singing: Singing) -> float:
    """Of audio, in a whole training."""
    training = run.training
    an_epoch = sum(sung_seconds(singing.datasets[name]) for name in run.train)
    if training.steps:
        an_epoch = training.steps * training.batch_size * training.seconds
    return training.all_epochs * an_epoch


def sung_core_hours(run: SungRun, singing: Singing) -> float:
    return _heard_seconds(run, singing) / transcriber_spec(run.encoder).speed / 3600


def sung_gpu_speed(run: SungRun, card: CardKind) -> float:
    """Seconds of audio trained on in a second: what the card computes, or what one core cuts for it if that is less."""
    spec, mixed = transcriber_spec(run.encoder), card.has_bfloat16 and run.training.precision != "float32"
    return min(card.gflops(mixed) / spec.gflop, spec.feed)


def sung_gpu_hours(run: SungRun, singing: Singing, card: CardKind) -> float:
    return _heard_seconds(run, singing) / sung_gpu_speed(run, card) / 3600
