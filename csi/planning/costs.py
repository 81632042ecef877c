"""What each stage costs, for estimates. docs/performance.md says how each figure was measured."""

from csi.planning.schema import Singing
from csi.settings import Run
from csi.singing.settings import SungRun, SungSource, transcriber_spec
from csi.singing.sources import KINDS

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
    ("timbre", "fast"): 2_070,
    ("timbre", "reference"): 120,
}
BYTES_A_SECOND = {"cqt": 724, "f0": 43, "timbre": 4}

# Crops a second for CQTNet at full width and 300 frames, the costliest encoder.
GPU_CROPS, CORE_CROPS = 4_000, 2.0


def training_hours(run: Run, tracks: int, crops_a_second: float) -> float:
    """Work grows with the square of the width, but narrow layers use the hardware less well."""
    training = run.training
    crops = training.epochs * tracks * sum(training.crops) / 300
    return crops * training.width**1.6 / crops_a_second / 3600


CORES_A_GPU = 200  # an assumption, for transcribers
RENDERED_SECONDS = 14  # of a sung clip


def sung_seconds(source: SungSource) -> float:
    seconds = source.clips * RENDERED_SECONDS if source.clips else 3600 * KINDS[source.kind].hours
    return seconds * (2 if source.simulate else 1)


def sung_core_hours(run: SungRun, singing: Singing) -> float:
    training = run.training
    an_epoch = sum(sung_seconds(singing.datasets[name]) for name in run.train)
    if training.steps:
        an_epoch = training.steps * training.batch_size * training.seconds
    return training.all_epochs * an_epoch / transcriber_spec(run.encoder).speed / 3600
