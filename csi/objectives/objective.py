"""What every objective offers the training step.

A batch has one row for each crop: `cqt`, `work`, and where asked for `f0`, `timbre`, `cluster` and each label, under
its `factor_key`. A batch with several versions of each work is paired: row i of its second half is another version of
row i of the first.

What an objective `reads` is `crops`, (batch, dim), or else (batch, 1 + segments, dim): each crop's embedding, and then
its segments'. Under `segments` those are the encoder's own, if it has any. Under `windows`, an encoder that has none
embeds windows of the crop, and their mean stands for the crop.
"""

from dataclasses import dataclass, field
from typing import Literal

from torch import Tensor, nn

from csi.objectives import objective_spec
from csi.settings import Run, imported

Batch = dict[str, Tensor]
Losses = dict[str, Tensor]  # named terms, already weighted


@dataclass(frozen=True)
class Sizes:
    embedding: int
    works: int
    clusters: int = 0
    factors: dict[str, int] = field(default_factory=dict)
    dropout: float = 0.0  # what the encoder asks for before a classifier


class Objective(nn.Module):
    """`heads` are stepped with the encoder, by `losses`. `critics` are stepped alone, by `critic_losses`."""

    versions = 1  # of each work that is drawn for a batch: 1, or an even number
    reads: Literal["crops", "segments", "windows"] = "crops"
    capturable = True  # it never waits for the device
    decoupled = False  # weight decay is AdamW's, not L2
    guessing: float | None = None  # the `task` loss of an encoder that has learnt nothing
    remedy = "Lower training.learning_rate."  # what a user should change if the embedding collapses

    def __init__(self, run: Run, sizes: Sizes) -> None:
        super().__init__()
        self.heads = nn.ModuleDict()
        self.critics = nn.ModuleDict()

    def advance(self, done: float) -> None:
        """Told before each step what share of the training lies behind it."""

    def losses(self, embedding: Tensor, batch: Batch) -> Losses:
        raise NotImplementedError

    def critic_losses(self, embedding: Tensor, batch: Batch) -> Losses:
        return {}


def build_objective(run: Run, sizes: Sizes) -> Objective:
    return imported(objective_spec(run.objective).reference)(run, sizes)


def partners(paired: Tensor) -> Tensor:
    """For each row of a paired batch, that of its other version."""
    return paired.roll(len(paired) // 2, 0)


def perceptron(inputs: int, outputs: int, hidden: int = 256) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))
