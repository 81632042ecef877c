"""What a job needs of a machine.

A job is sized for its whole data set, even if it reads only a part: by the manifest, or before there is one by the
kind's usual size. Memory is in MB. A local run heeds only threads and GPUs, unless `--resources` sets limits.

The figures, here and in each step's `need`, are the CPU time and peak resident memory of one process on one core of an
x86-64 virtual machine. These are allowances and were not measured: CUDA's main memory, the file system's speed,
embedding on a GPU, and reports.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from csi.models.encoders import encoder_spec
from csi.models.matchings import MATCHINGS, matching_for
from csi.objectives import settings_of, task_of
from csi.planning import costs, places
from csi.planning.card_speeds import CardKind
from csi.planning.cells import OutsideResults
from csi.planning.plan import Plan
from csi.settings import CROPS_A_SONG, Matching, Run
from csi.singing.settings import SHIPPED, TRANSCRIBERS, SungRun, transcriber_spec

GPU_MB = 4_000  # an allowance for CUDA's libraries in main memory
ROW_MB, ROW_SECONDS = 0.002, 1e-4  # a track in a manifest and a catalogue
WORKERS, WORKER_SECONDS = 8, 10  # at most so many, each with work enough to be worth starting
FINISHED_ON, FINISHING_MB = 1_600, 1_000  # tracks, at most, and what they and their segments take
PREPARED = 0.56  # of the stored CQTs' bytes: half as many frames, with their F0
MOST_CACHED_MB = 64_000  # of a temporary file of features; the rest is read from the disk
SAMPLE_BYTES = 2**16


@dataclass(frozen=True)
class Need:
    """A job's measured cost. `Requests` adds the cost of starting, and a margin."""

    seconds: float = 0
    megabytes: float = 0
    core_seconds: float = 0  # more work, which the job's threads share
    thread_megabytes: float = 0
    gpu: bool = False  # worth asking a cluster for one
    gpu_seconds: Callable[[CardKind], float] = lambda _: 0  # more time, which depends on that GPU's kind
    device: str = "cpu"  # where it runs a network, if it has one. With a card at hand, even a light job takes that
    threads: int | None = None  # as the config has them

    @property
    def wanted_threads(self) -> int:
        return self.threads or max(1, min(WORKERS, math.ceil(self.core_seconds / WORKER_SECONDS)))


def rows(path: Path) -> int:
    """The lines of a file, estimated from its size and its start."""
    with path.open("rb") as file:
        start = file.read(SAMPLE_BYTES)
    return math.ceil(start.count(b"\n") * path.stat().st_size / max(1, len(start)))


def track_count(plan: Plan, dataset: str) -> int:
    if places.manifest(dataset).exists():
        return rows(places.manifest(dataset))
    return plan.config.datasets[dataset].usual_size or 1_000


def audio_seconds(plan: Plan, dataset: str) -> float:
    return track_count(plan, dataset) * (plan.config.datasets[dataset].seconds or costs.TRACK_SECONDS)


def reading(plan: Plan, *datasets: str, seconds: float = 0, megabytes: float = 0, **rest: Any) -> Need:
    """A job that holds the lists of these sets, and more."""
    tracks = sum(track_count(plan, name) for name in datasets)
    return Need(seconds + tracks * ROW_SECONDS, megabytes + tracks * ROW_MB, **rest)


def _on_gpu(run: Run) -> bool:
    return run.trains and run.training.device != "cpu"


def _with_model(run: Run, need: Need) -> Need:
    """On the run's device, and with its threads."""
    has_weights = encoder_spec(run.encoder).trainable or run.release
    device, threads = run.training.device if has_weights else "cpu", run.training.threads if run.trains else 1
    return replace(need, gpu=_on_gpu(run), device=device, threads=threads)


def _embedding_seconds(run: Run, audio: float, segments: bool) -> float:
    """On one core, where CQTNet at full width embeds whole tracks at 600 times real time, or on a GPU."""
    passes = 5 if segments else 1  # windows overlap by three quarters
    passes *= max(1, round(sum(encoder_spec(run.encoder).gflop) / sum(encoder_spec("cqtnet").gflop)))
    if _on_gpu(run) or not (run.train or run.release or run.published):
        return passes * audio / 12_000
    return passes * audio * (1 / 12_000 + run.training.width**1.6 / 600)


def _matching(plan: Plan, run: Run) -> Matching:
    """As `Model.matching_for` will say."""
    own = (settings_of(task_of(run)).matching if run.train or run.published else None) or encoder_spec(
        run.encoder
    ).matching
    return matching_for(own, plan.config.evaluation.matching)


def training(plan: Plan, run: Run) -> Need:
    settings = run.training
    if not (run.train and settings.epochs):
        return Need(threads=1)
    tracks = track_count(plan, run.train)
    labels = tracks * 0.005
    if settings.input == "notes":  # all notes are unpacked at the start
        tracks, labels = tracks * CROPS_A_SONG, tracks * 0.1
    finishing = _embedding_seconds(run, min(tracks, FINISHED_ON) * costs.TRACK_SECONDS, segments=True)
    a_second = costs.feature_cost(run.feature, run.recipe).bytes_a_second / 1e6
    stored, prepared = audio_seconds(plan, run.train) * a_second, PREPARED
    if run.recipe.extractor:  # its frames are not halved, and finishing holds them beside the CQTs
        prepared, labels = 1, labels + min(tracks, FINISHED_ON) * costs.TRACK_SECONDS * a_second
    if _on_gpu(run):
        cached = min(MOST_CACHED_MB, prepared * stored) if settings.input == "audio" else 0  # if the card is too small
        need = reading(plan, run.train, seconds=finishing, megabytes=labels + cached + FINISHING_MB)
        return _with_model(run, replace(need, gpu_seconds=lambda card: 3600 * costs.gpu_hours(run, tracks, card)))
    work = 3600 * costs.core_hours(run, tracks) + finishing
    activations = 0.4 * settings.batch_size * max(settings.crops) * settings.width  # with `reusing_memory`
    megabytes = labels + activations + min(540, stored) + FINISHING_MB
    return _with_model(run, reading(plan, run.train, core_seconds=work, megabytes=megabytes))


def embedding(plan: Plan, run: Run, dataset: str) -> Need:
    matching = _matching(plan, run)
    seconds = _embedding_seconds(run, audio_seconds(plan, dataset), MATCHINGS[matching].segmented)
    megabytes = 1_000 + track_count(plan, dataset) * MATCHINGS[matching].embedding_mb  # 1,000: an hour
    if _on_gpu(run):
        return _with_model(run, reading(plan, dataset, seconds=seconds, megabytes=megabytes))
    return _with_model(run, reading(plan, dataset, core_seconds=seconds, megabytes=megabytes))


def scoring(plan: Plan, run: Run, dataset: str) -> Need:
    matching, tracks, sets = _matching(plan, run), track_count(plan, dataset), {dataset, run.train or dataset}
    cost = MATCHINGS[matching]
    work, megabytes = cost.pair_seconds * tracks**2 + cost.track_seconds * tracks, cost.scoring_mb * tracks
    if cost.threaded:
        return reading(plan, *sets, core_seconds=work, megabytes=megabytes)
    return reading(plan, *sets, seconds=work, megabytes=megabytes)


def altered(plan: Plan, run: Run, dataset: str, rounds: int = 1) -> Need:
    """Each round of excerpts or of degraded queries is allowed what the whole tracks took."""
    embed, score = embedding(plan, run, dataset), scoring(plan, run, dataset)
    seconds, work = rounds * (embed.seconds + score.seconds), rounds * (embed.core_seconds + score.core_seconds)
    return replace(embed, seconds=seconds, megabytes=embed.megabytes + score.megabytes, core_seconds=work)


def scoring_outside(plan: Plan, given: OutsideResults, dataset: str) -> Need:
    a_pair = MATCHINGS["segments" if given.kind == "segments" else "track"].pair_seconds
    seconds = a_pair * track_count(plan, dataset) ** 2
    return reading(plan, dataset, seconds=seconds, megabytes=3e-6 * given.file.stat().st_size)


def scoring_pairs(plan: Plan, a_pair: float, *datasets: str) -> Need:
    """Of a job that goes through whole matrices, a block at a time. Its figures are allowances."""
    seconds = a_pair * sum(track_count(plan, name) ** 2 for name in datasets)
    return reading(plan, *datasets, seconds=60 + seconds, megabytes=1_500 + 0.05 * track_count(plan, datasets[0]))


def with_transcriber(run: SungRun, core_seconds: float) -> Need:
    spec, training = transcriber_spec(run.encoder), run.training
    megabytes = 1_000 if run.encoder in TRANSCRIBERS else 12_000
    need = Need(0, megabytes, device=training.device, threads=training.threads)
    if training.device == "cpu" or run.encoder in SHIPPED:
        return replace(need, core_seconds=core_seconds)
    heard = core_seconds * spec.speed
    return replace(need, gpu=True, gpu_seconds=lambda card: heard / costs.sung_gpu_speed(run, card))
