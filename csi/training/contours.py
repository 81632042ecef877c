"""Training the contour encoder on melodies: the task that the loop runs. `python -m benchmarks.contours` calls it."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from csi.channels.melody.melodies import lines_of, slots_of
from csi.channels.melody.mistakes import hummed_notes, hummed_pitch
from csi.channels.melody.windows import OVERHANG, POINTS, centred, melody_windows, moments
from csi.models.contour import BITS
from csi.models.devices import send
from csi.training.loop import fit
from csi.training.schedule import cosine_share

WIDTH, SIZE = 512, 64
BEFORE, NOTES = 3, 36  # notes that are hummed before a window, and in all
SINGABLE = 19  # semitones from a window's lowest note to its highest
SLIP = 0.11  # of a window's length, by which either end of a hum's window may miss it
BATCH, LEARNING_RATE, TEMPERATURE = 2_048, 3e-3, 0.04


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


def network() -> nn.Sequential:
    """`csi.models.contour` computes the same without PyTorch."""
    hidden = [layer for size in (POINTS, WIDTH, WIDTH) for layer in (nn.Linear(size, WIDTH), nn.ReLU())]
    return nn.Sequential(*hidden, nn.Linear(WIDTH, SIZE))


class ContourTask:
    """InfoNCE: a hummed window has to pick its own melody's window out of the batch."""

    dtype, capturable = torch.bfloat16, False

    def __init__(self, training: Passages, validation: Passages, epochs: int, steps: int, device: torch.device) -> None:
        self.model: nn.Module = network().to(device)
        self.training, self.validation, self.device = training, validation, device
        self.epochs, self.steps = epochs, steps
        self.optimiser = torch.optim.AdamW(self.model.parameters(), LEARNING_RATE, weight_decay=0.05, fused=True)

    def _batch(self, passages: Passages, random: np.random.Generator) -> dict[str, Tensor]:
        return {
            "written": send(passages.shapes, self.device),
            "hummed": send(hummed_shapes(passages, random), self.device),
        }

    def _cosines(self, batch: dict[str, Tensor]) -> Tensor:
        hummed, written = (functional.normalize(self.model(batch[name]).float()) for name in ("hummed", "written"))
        return hummed @ written.T

    def batches(self, epoch: int, first: int) -> Iterator[dict[str, Tensor]]:
        for step in range(first, self.steps):
            share = cosine_share(epoch * self.steps + step, self.epochs * self.steps)
            self.optimiser.param_groups[0]["lr"] = share * LEARNING_RATE
            random = np.random.default_rng([epoch, step])
            yield self._batch(self.training.at(random.integers(len(self.training.shapes), size=BATCH)), random)

    def step(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        loss = functional.cross_entropy(self._cosines(batch) / TEMPERATURE, torch.arange(BATCH, device=self.device))
        self.optimiser.zero_grad()
        loss.backward()
        self.optimiser.step()
        return {"loss": loss.detach()}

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
def _with_bits(layers: list[nn.Linear]) -> dict[str, np.ndarray]:
    """Each layer as a matrix with its bias as the last row. The last is turned to `BITS` random directions."""
    matrices = [torch.vstack([layer.weight.T, layer.bias]) for layer in layers]
    rotations = torch.linalg.qr(torch.randn(BITS // SIZE, SIZE, SIZE, generator=torch.Generator().manual_seed(0))).Q
    matrices[-1] = matrices[-1] @ torch.hstack(list(rotations))
    return {str(number): matrix.half().contiguous().numpy() for number, matrix in enumerate(matrices)}


def train(
    training: Sequence[np.ndarray], validation: Sequence[np.ndarray], epochs: int, steps: int, folder: Path
) -> dict[str, np.ndarray]:
    """From tracks' melodies to an `Encoder`'s layers, of the best epoch. A stopped training continues from `folder`."""
    torch.manual_seed(0)
    known, unseen, device = passages_of(training), passages_of(validation), torch.device("cpu")
    unseen = unseen.at(np.random.default_rng(0).permutation(len(unseen.shapes))[: 4 * BATCH])
    task = ContourTask(known, unseen, epochs, steps, device)
    fit(task, epochs, device, folder, (len(known.shapes), epochs, steps))
    return _with_bits([layer for layer in task.model.children() if isinstance(layer, nn.Linear)])
