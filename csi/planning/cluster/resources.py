"""What each job needs of a machine.

A job is sized for its whole data set, even if it reads only a part: by the manifest, or before there is one by the
kind's usual size. Memory is in MB. A local run heeds only threads and GPUs, unless `--resources` sets limits.

The figures are the CPU time and peak resident memory of one process on one core of an x86-64 virtual machine. These
are allowances and were not measured: CUDA's main memory, the file system's speed, embedding on a GPU, and reports.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from csi.models.encoders import encoder_spec
from csi.objectives import settings_of, task_of
from csi.planning import costs, places
from csi.planning.card_speeds import CardKind
from csi.planning.jobs import Jobs
from csi.settings import CROPS_A_SONG, Matching, Run
from csi.singing.settings import SHIPPED, TRANSCRIBERS, SungRun, transcriber_spec

GPU_MB = 4_000  # an allowance for CUDA's libraries in main memory
ROW_MB, ROW_SECONDS = 0.002, 1e-4  # a track in a manifest and a catalogue
FINISHED_ON, FINISHING_MB = 1_600, 1_000  # tracks, at most, and what they and their segments take
PREPARED = 0.56  # of the stored CQTs' bytes: half as many frames, with their F0
SAMPLE_BYTES = 2**16


class MatchingCost(NamedTuple):
    pair_seconds: float  # on one core
    embedding_mb: float  # for each track, whose vectors are held more than once
    scoring_mb: float
    track_seconds: float = 0


MATCHINGS: dict[Matching, MatchingCost] = {
    "track": MatchingCost(2.5e-8, 0.008, 0.015),
    "segments": MatchingCost(3e-5, 0.2, 0.2),
    "best-pairs": MatchingCost(6e-5, 0.4, 0.6),  # its segments are not whitened down to fewer values
    "qmax": MatchingCost(4e-4, 0.02, 0.08),  # half of an alignment, which serves both directions
    "aligned": MatchingCost(3e-5, 0.35, 0.3, track_seconds=0.15),  # each query is aligned with a hundred tracks
}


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
    threads: int | None = None  # as the config has them; left out, they follow from `core_seconds`


Sizer = Callable[[Any], Need]  # of a job's wildcards


def rows(path: Path) -> int:
    """The lines of a file, estimated from its size and its start."""
    with path.open("rb") as file:
        start = file.read(SAMPLE_BYTES)
    return math.ceil(start.count(b"\n") * path.stat().st_size / max(1, len(start)))


class Needs:
    """Every public method is a `Sizer`."""

    def __init__(self, jobs: Jobs) -> None:
        self.jobs, self.plan, self.config = jobs, jobs.plan, jobs.config

    def _tracks(self, name: str) -> int:
        if places.manifest(name).exists():
            return rows(places.manifest(name))
        return self.config.datasets[name].usual_size or 1_000

    def _audio_seconds(self, name: str) -> float:
        return self._tracks(name) * (self.config.datasets[name].seconds or costs.TRACK_SECONDS)

    def _reading(self, *names: str, seconds: float = 0, megabytes: float = 0, **rest: Any) -> Need:
        """A job that holds the lists of these sets, and more."""
        tracks = sum(map(self._tracks, names))
        return Need(seconds + tracks * ROW_SECONDS, megabytes + tracks * ROW_MB, **rest)

    def _on_gpu(self, run: Run) -> bool:
        return run.trains and run.training.device != "cpu"

    def _placed(self, run: Run, need: Need) -> Need:
        has_weights = encoder_spec(run.encoder).trainable or run.release
        device, threads = run.training.device if has_weights else "cpu", run.training.threads if run.trains else 1
        return replace(need, gpu=self._on_gpu(run), device=device, threads=threads)

    def _matching(self, run: Run) -> Matching:
        """As `Model.matching_for` will say."""
        spec, asked = encoder_spec(run.encoder), self.config.evaluation.matching
        if asked and asked != "qmax" and spec.embeds:
            return asked
        return (settings_of(task_of(run)).matching if run.train else None) or spec.matching

    def _embedding_seconds(self, run: Run, audio_seconds: float, segments: bool) -> float:
        """On one core, where a network at full width embeds whole tracks at 600 times real time, or on a GPU."""
        passes = 5 if segments else 1  # windows overlap by three quarters
        if self._on_gpu(run) or not (run.train or run.release):
            return passes * audio_seconds / 12_000
        return passes * audio_seconds * (1 / 12_000 + run.training.width**1.6 / 600)

    def listing(self, wildcards: Any) -> Need:
        return self._reading(wildcards.dataset)

    def render(self, wildcards: Any) -> Need:
        work = self._audio_seconds(wildcards.dataset) / 2_000
        return self._reading(wildcards.dataset, core_seconds=work, thread_megabytes=300)

    def inventory(self, wildcards: Any) -> Need:
        """Every new file is read once, at an allowance of 100 MB/s."""
        size = self._audio_seconds(wildcards.dataset) * costs.AUDIO_BYTES_A_SECOND
        return self._reading(wildcards.dataset, seconds=size / 100e6)

    def extract(self, wildcards: Any) -> Need:
        name, features = wildcards.dataset, self.config.features
        audio = self._audio_seconds(name) / len(self.jobs.stamps(wildcards))
        work = sum(audio / costs.SPEED[each, getattr(features, each)] for each in self.plan.needs[name])
        device = self.config.training.get("device", "auto") if features.cqt == "nnaudio" else "cpu"
        gpu = device != "cpu"
        a_worker = GPU_MB / 2 if gpu else 700
        return self._reading(name, core_seconds=work, thread_megabytes=a_worker, gpu=gpu, device=device)

    def collect(self, wildcards: Any) -> Need:
        return self._reading(wildcards.dataset, seconds=self._tracks(wildcards.dataset) / 1_000)

    def leaks(self, wildcards: Any) -> Need:
        """Every track's CQT is read, and at most all of them are indexed."""
        names = {wildcards.dataset, *(trial.dataset for trial in self.plan.trials(wildcards.dataset))}
        audio = sum(map(self._audio_seconds, names))
        return self._reading(*names, seconds=audio / 50_000, megabytes=audio * 5e-5)

    def clusters(self, wildcards: Any) -> Need:
        tracks = self._tracks(wildcards.dataset)
        seconds = tracks * (1e-3 + 1e-6 * int(wildcards.clusters))
        return self._reading(wildcards.dataset, seconds=seconds, megabytes=tracks * 0.003)

    def notes(self, wildcards: Any) -> Need:
        work = 90 + self._tracks(wildcards.dataset) / 100  # the note bank, then the files
        return self._reading(wildcards.dataset, core_seconds=work, thread_megabytes=300)

    def train(self, wildcards: Any) -> Need:
        run = self.plan.runs[wildcards.run]
        training = run.training
        if not (run.train and training.epochs):
            return Need(threads=1)
        tracks = self._tracks(run.train)
        labels = tracks * 0.005
        if training.input == "notes":  # all notes are unpacked at the start
            tracks, labels = tracks * CROPS_A_SONG, tracks * 0.1
        finishing = self._embedding_seconds(run, min(tracks, FINISHED_ON) * costs.TRACK_SECONDS, segments=True)
        stored = self._audio_seconds(run.train) * costs.BYTES_A_SECOND["cqt"] / 1e6
        if self._on_gpu(run):
            cached = PREPARED * stored if training.input == "audio" else 0  # in case they do not fit on the card
            need = self._reading(run.train, seconds=finishing, megabytes=labels + cached + FINISHING_MB)
            return self._placed(run, replace(need, gpu_seconds=lambda card: 3600 * costs.gpu_hours(run, tracks, card)))
        work = 3600 * costs.core_hours(run, tracks) + finishing
        activations = 0.4 * training.batch_size * max(training.crops) * training.width  # with `reusing_memory`
        megabytes = labels + activations + min(540, stored) + FINISHING_MB
        return self._placed(run, self._reading(run.train, core_seconds=work, megabytes=megabytes))

    def embed(self, wildcards: Any) -> Need:
        run, name = self.plan.runs[wildcards.run], self.plan.holdouts[wildcards.holdout].dataset
        matching = self._matching(run)
        seconds = self._embedding_seconds(run, self._audio_seconds(name), matching not in ("track", "qmax"))
        megabytes = 1_000 + self._tracks(name) * MATCHINGS[matching].embedding_mb  # 1,000: an hour
        if self._on_gpu(run):
            return self._placed(run, self._reading(name, seconds=seconds, megabytes=megabytes))
        return self._placed(run, self._reading(name, core_seconds=seconds, megabytes=megabytes))

    def score(self, wildcards: Any) -> Need:
        run, name = self.plan.runs[wildcards.run], self.plan.holdouts[wildcards.holdout].dataset
        matching, tracks, sets = self._matching(run), self._tracks(name), {name, run.train or name}
        cost = MATCHINGS[matching]
        work, megabytes = cost.pair_seconds * tracks**2 + cost.track_seconds * tracks, cost.scoring_mb * tracks
        if matching in ("qmax", "aligned"):  # these share their work between threads
            return self._reading(*sets, core_seconds=work, megabytes=megabytes)
        return self._reading(*sets, seconds=work, megabytes=megabytes)

    def excerpts(self, wildcards: Any) -> Need:
        """Each length is allowed what the whole tracks took."""
        embed, score = self.embed(wildcards), self.score(wildcards)
        lengths = len(self.config.evaluation.query_seconds)
        seconds, work = lengths * (embed.seconds + score.seconds), lengths * (embed.core_seconds + score.core_seconds)
        return replace(embed, seconds=seconds, megabytes=embed.megabytes + score.megabytes, core_seconds=work)

    def score_outside(self, wildcards: Any) -> Need:
        name = self.plan.holdouts[wildcards.holdout].dataset
        given = self.plan.outside[wildcards.outside, wildcards.holdout]
        a_pair = MATCHINGS["segments" if given.kind == "segments" else "track"].pair_seconds
        return self._reading(name, seconds=a_pair * self._tracks(name) ** 2, megabytes=3e-6 * given.file.stat().st_size)

    def singing_prepare(self, wildcards: Any) -> Need:
        """Separating is allowed the audio's own length."""
        source = self.config.singing.datasets[wildcards.dataset]
        seconds = costs.sung_seconds(source)
        fixed = (seconds if source.separate else 0) + (600 if source.words else 0)  # speaking the words
        return Need(fixed, 1_500 if source.words else 500, seconds / (20 if source.simulate else 200), 700)

    def _singing(self, run: SungRun, core_seconds: float) -> Need:
        spec, training = transcriber_spec(run.encoder), run.training
        megabytes = 1_000 if run.encoder in TRANSCRIBERS else 12_000
        need = Need(0, megabytes, device=training.device, threads=training.threads)
        if training.device == "cpu" or run.encoder in SHIPPED:
            return replace(need, core_seconds=core_seconds)
        heard = core_seconds * spec.speed
        return replace(need, gpu=True, gpu_seconds=lambda card: heard / costs.sung_gpu_speed(run, card))

    def singing_train(self, wildcards: Any) -> Need:
        run = self.plan.singing.runs[wildcards.transcriber]
        need = self._singing(run, 3600 * costs.sung_core_hours(run, self.config.singing))
        return need if run.training.all_epochs else replace(need, device="cpu")

    def singing_score(self, wildcards: Any) -> Need:
        run = self.plan.singing.runs[wildcards.transcriber]
        seconds = costs.sung_seconds(self.config.singing.datasets[wildcards.dataset])
        return self._singing(run, seconds / 3 / transcriber_spec(run.encoder).speed)

    def report(self, wildcards: Any) -> Need:
        """A table or figure may read every catalogue, and fit a probe or a projection."""
        return self._reading(*self.plan.needs, seconds=300, megabytes=1_000)
