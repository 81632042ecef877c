"""The job that makes a contour encoder from a midi set: it learns to find a melody's window from a hum of it."""

import math
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from csi.channels.melody.melodies import lines_of, melodies_of, slots_of
from csi.channels.melody.mistakes import hummed_notes, hummed_pitch
from csi.channels.melody.windows import OVERHANG, POINTS, centred, melody_windows, moments
from csi.corpus.inventory import listed_entries
from csi.corpus.sources.covers.midi import file_of
from csi.corpus.tracks import Track
from csi.errors import CsiError, UnusableAudio
from csi.models.contour import BITS, Encoder
from csi.models.encoders import MODEL_FILE
from csi.models.files import write_file
from csi.models.layers import scaled
from csi.notes import read_midi
from csi.settings import Run, Source, changes, stable_hash
from csi.training.contour_calibration import calibrate, tunes_in
from csi.training.loop import fit, record
from csi.training.precision import number_type
from csi.training.schedule import cosine_share
from csi.workers import Job, isolated

WIDTH, SIZE = 512, 64
BEFORE, NOTES = 3, 36  # notes that are hummed before a window, and in all
SINGABLE = 19  # semitones from a window's lowest note to its highest
SLIP = 0.11  # of a window's length, by which either end of a hum's window may miss it
TEMPERATURE = 0.04
WINDOWS_A_WORK = 435  # in an epoch; Lakh's then has about 1,500 batches of 2,048
VALIDATION_WORKS, VALIDATION_WINDOWS = 400, 8_192
PATIENCE = 60  # seconds to read a file
CPU = torch.device("cpu")  # the hums are made there, and take longer than the network


class Passages(NamedTuple):
    """Windows, with the notes that they were taken from."""

    shapes: np.ndarray
    lengths: np.ndarray
    pitches: np.ndarray  # (windows, NOTES)
    slots: np.ndarray

    def at(self, rows: np.ndarray) -> "Passages":
        return Passages(*(each[rows] for each in self))


def passages_of(tracks: Sequence[np.ndarray]) -> Passages:
    found = []
    for melodies in tracks:
        shapes, starts, lengths = melody_windows(melodies)
        for place in lines_of(melodies):
            line = melodies[place]
            own = (starts >= place.start) & (starts < place.stop) & (np.ptp(shapes, axis=1) <= SINGABLE)
            notes = (starts[own, None] - place.start - BEFORE + np.arange(NOTES)).clip(0, len(line) - 1)
            found.append((shapes[own], lengths[own], line["pitch"][notes].astype(np.float32), slots_of(line)[notes]))
    return Passages(*map(np.concatenate, zip(*found, strict=True)))


def hummed_shapes(passages: Passages, random: np.random.Generator) -> np.ndarray:
    pitches, slots = hummed_notes(passages.pitches, passages.slots, random)
    within = passages.slots[:, BEFORE:].cumsum(1) - passages.slots[:, BEFORE:] < passages.lengths[:, None]
    lengths = passages.lengths * (slots[:, BEFORE:] * within).sum(1) / (passages.slots[:, BEFORE:] * within).sum(1)
    early, late = random.uniform(-SLIP, SLIP, (2, len(lengths))) * lengths
    times = moments(slots[:, :BEFORE].sum(1) + early, lengths + late - early)
    cut = random.uniform(-3 * OVERHANG, OVERHANG, (2, len(lengths), 1)) * POINTS  # mostly none
    heard = (np.arange(POINTS) >= cut[0] / 2) & (np.arange(POINTS) < POINTS - cut[1])
    return centred(hummed_pitch(pitches, slots, times, random), heard)


def network(width: int) -> nn.Sequential:
    """`csi.models.contour` computes the same without PyTorch."""
    hidden = [layer for size in (POINTS, width, width) for layer in (nn.Linear(size, width), nn.ReLU())]
    return nn.Sequential(*hidden, nn.Linear(width, SIZE))


class ContourTask:
    """InfoNCE: a hummed window has to pick its own melody's window out of the batch."""

    capturable = False

    def __init__(self, run: Run, training: Sequence[np.ndarray], validation: Sequence[np.ndarray]) -> None:
        self.seed, self.settings = run.seed, run.training
        self.model: nn.Module = network(scaled(WIDTH, self.settings.width))
        self.training, unseen = passages_of(training), passages_of(validation)
        self.validation = unseen.at(np.random.default_rng(0).permutation(len(unseen.shapes))[:VALIDATION_WINDOWS])
        self.steps = math.ceil(WINDOWS_A_WORK * len(training) / self.settings.batch_size)
        self.dtype = number_type(self.settings.precision, CPU, scales_loss=False)
        self.optimiser = torch.optim.AdamW(self.model.parameters(), weight_decay=self.settings.weight_decay, fused=True)

    def _batch(self, passages: Passages, random: np.random.Generator) -> dict[str, Tensor]:
        shapes = {"written": passages.shapes, "hummed": hummed_shapes(passages, random)}
        return {name: torch.from_numpy(each) for name, each in shapes.items()}

    def _cosines(self, batch: dict[str, Tensor]) -> Tensor:
        hummed, written = (functional.normalize(self.model(batch[name]).float()) for name in ("hummed", "written"))
        return hummed @ written.T

    def batches(self, epoch: int, first: int) -> Iterator[dict[str, Tensor]]:
        for step in range(first, self.steps):
            share = cosine_share(epoch * self.steps + step, self.settings.epochs * self.steps)
            self.optimiser.param_groups[0]["lr"] = share * self.settings.learning_rate
            random = np.random.default_rng([self.seed, epoch, step])
            rows = random.integers(len(self.training.shapes), size=self.settings.batch_size)
            yield self._batch(self.training.at(rows), random)

    def step(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        cosines = self._cosines(batch)
        loss = functional.cross_entropy(cosines / TEMPERATURE, torch.arange(len(cosines)))
        self.optimiser.zero_grad()
        loss.backward()
        self.optimiser.step()
        return {"task": loss.detach()}

    def end_epoch(self, losses: dict[str, float]) -> None:
        pass

    @torch.no_grad()
    def validate(self) -> float:
        """The mean reciprocal rank of hummed windows among the written ones."""
        cosines = self._cosines(self._batch(self.validation, np.random.default_rng(0)))
        return (1 / (cosines >= cosines.diag()[:, None]).sum(1)).mean().item()

    def state_dict(self) -> dict[str, Any]:
        return {"model": self.model.state_dict(), "optimiser": self.optimiser.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.model.load_state_dict(state["model"])
        self.optimiser.load_state_dict(state["optimiser"])


@torch.no_grad()
def with_bits(model: nn.Module) -> list[Tensor]:
    """Each layer as a matrix with its bias as the last row. The last is turned to `BITS` random directions."""
    layers = [layer for layer in model.children() if isinstance(layer, nn.Linear)]
    matrices = [torch.vstack([layer.weight.T, layer.bias]) for layer in layers]
    rotations = torch.linalg.qr(torch.randn(BITS // SIZE, SIZE, SIZE, generator=torch.Generator().manual_seed(0))).Q
    matrices[-1] = matrices[-1] @ torch.hstack(list(rotations))
    return [matrix.half() for matrix in matrices]


def read_melodies(track: Track, source: Source, cache: Path) -> np.ndarray:
    try:
        return melodies_of(read_midi(file_of(track, source, cache)))
    except CsiError as error:
        raise UnusableAudio(str(error)) from None


def melodies_in(part: str, manifest: Path, source: Source, cache: Path, threads: int) -> list[np.ndarray]:
    """Of one file of each work, in an order that is random and fixed. A file that cannot be read is passed over."""
    works = {entry.track.work: entry.track for entry in listed_entries(manifest) if entry.parts["unseen"] == part}
    tracks = (works[work] for work in sorted(works, key=stable_hash))
    jobs = (Job(track.track, read_melodies, (track, source, cache), PATIENCE) for track in tracks)
    with closing(isolated(jobs, threads)) as results:
        found = [each for each in results if isinstance(each, np.ndarray) and len(each)]
    if not found:
        raise CsiError(f"The {part} part of {manifest} has no melody. Give the data set more MIDI files.")
    return found


def train(run: Run, folder: Path, manifest: Path, source: Source, cache: Path, threads: int = 1) -> None:
    """Train one run into `folder`, or continue it, and calibrate the encoder of its best epoch."""
    torch.set_num_threads(threads)
    torch.manual_seed(run.seed)
    training, validation = (melodies_in(part, manifest, source, cache, threads) for part in ("train", "val"))
    tunes = tunes_in(training)
    task = ContourTask(run, training, validation[:VALIDATION_WORKS])
    progress = fit(task, run.training.epochs, CPU, folder, (changes(run), [len(each) for each in training]))
    layers = with_bits(task.model)
    calibration = calibrate(Encoder([layer.float().numpy() for layer in layers]), tunes)
    record(folder, run, {"works": len(training), "device": "cpu"}, progress)
    numbered = {str(number): layer for number, layer in enumerate(layers)}
    write_file(folder / MODEL_FILE, "contour", numbered, run=run, calibration=calibration)
