"""What the loop runs to train an encoder to find covers."""

import logging
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor

from csi.channels.segments.grid import grid
from csi.models.encoders import ENCODERS
from csi.models.model import Model
from csi.models.named import stated
from csi.objectives.objective import Batch, Losses, Objective, build_objective
from csi.training.augmentation import Augmentation
from csi.training.precision import number_type
from csi.training.recordings import Recordings
from csi.training.schedule import Plateau, adam, cosine_share
from csi.training.vitals import WARN_ABOVE, batch_cosine, gradient_shares

if TYPE_CHECKING:
    from csi.training.performances import Performances

log = logging.getLogger(__name__)


def descend(optimiser: torch.optim.Optimizer, losses: Losses, scaler: torch.amp.GradScaler | None = None) -> None:
    """One update. Gradients pass through other optimisers' parameters and leave nothing on them."""
    optimiser.zero_grad()
    loss, parameters = torch.stack(list(losses.values())).sum(), optimiser.param_groups[0]["params"]
    (scaler.scale(loss) if scaler else loss).backward(inputs=parameters)
    if scaler:
        scaler.step(optimiser)  # which passes over a step whose gradients overflowed
        scaler.update()
    else:
        optimiser.step()


def embed_crops(model: Model, cqt: Tensor, objective: Objective) -> Tensor:
    """In the form that the objective `reads`. Windows are as long as in testing, and overlap as little as they can."""
    if objective.reads == "crops":
        return model(cqt)
    if objective.reads == "segments" or model.has_segments:
        return model.with_segments(cqt)
    frames = min(grid(model).frames, cqt.shape[2])
    starts = np.linspace(0, cqt.shape[2] - frames, math.ceil(cqt.shape[2] / frames)).round().astype(int)
    windows = torch.stack([cqt[:, :, start : start + frames] for start in starts], 1)
    segments = model(windows.flatten(0, 1)).unflatten(0, windows.shape[:2])
    return torch.cat([segments.mean(1, keepdim=True), segments], 1)


class CoverTask:
    def __init__(self, model: Model, data: "Recordings | Performances", device: torch.device) -> None:
        run = model.run
        self.model: Any = model.to(device)
        self.data, self.device, self.training, self.steps = data, device, run.training, data.steps
        self.objective = build_objective(run, data.sizes).to(device)
        self.augmentation = Augmentation(run.augmentation).to(device) if run.augmentation else None
        self.dtype = number_type(run.training.precision, device, scales_loss=True)
        self.scaler = torch.amp.GradScaler(device.type) if self.dtype == torch.float16 else None
        fixed = self.objective.capturable and stated(model.encoder, "capturable", run.encoder in ENCODERS)
        self.capturable = fixed and not self.scaler  # a card that needs one is too slow to wait for launches
        groups = [*model.parameters(), *self.objective.heads.parameters()], [*self.objective.critics.parameters()]
        self.optimisers = [adam(group, run.training, device, self.objective.decoupled) for group in groups if group]
        self.plateau = Plateau(run.training.learning_rate)

    def batches(self, epoch: int, first: int) -> Iterator[Batch]:
        batches = self.data.batches(epoch, first, self.objective.versions)
        for step, batch in enumerate(batches, epoch * self.steps + first):
            rate = self.plateau.rate
            if self.training.schedule == "cosine":
                rate *= cosine_share(step, self.training.epochs * self.steps)
            for optimiser in self.optimisers:
                optimiser.param_groups[0]["lr"].fill_(rate)
            self.objective.advance(step / (self.training.epochs * self.steps))
            yield batch | {"cqt": self.augmentation(batch["cqt"])} if self.augmentation else batch

    def step(self, batch: Batch) -> dict[str, Tensor]:
        """The critics first (Eq. 19), then the encoder against them (Eq. 18), from one pass through the encoder."""
        embedding = embed_crops(self.model, batch["cqt"], self.objective)
        with torch.autocast(self.device.type, enabled=False):  # bounds and distances need float32
            if critic_losses := self.objective.critic_losses(embedding, batch):
                descend(self.optimisers[1], critic_losses)
            losses = self.objective.losses(embedding, batch)
            vitals = {"cosine": batch_cosine(embedding)} | gradient_shares(losses, embedding)
            descend(self.optimisers[0], losses, self.scaler)
        return {name: loss.detach() for name, loss in (losses | critic_losses).items()} | vitals

    def end_epoch(self, losses: dict[str, float]) -> None:
        if self.training.schedule == "plateau":
            self.plateau.observe(losses["task"])
        if (cosine := losses.get("cosine", 0)) > WARN_ABOVE:
            self.warn_of_collapse(f"this epoch's crops have a mean cosine of {cosine:.6f}")

    def validate(self) -> float | None:
        found = self.data.validate()
        if found is None:
            return None
        if found.collapsed:
            self.warn_of_collapse("nearly all validation tracks get the same one")
        return found.score

    def warn_of_collapse(self, sign: str) -> None:
        log.warning("The embedding is collapsing: %s. %s", sign, self.objective.remedy)

    def state_dict(self) -> dict[str, Any]:
        return {
            "model": self.model.state_dict(),
            "objective": self.objective.state_dict(),
            "optimisers": [optimiser.state_dict()["state"] for optimiser in self.optimisers],
            "plateau": vars(self.plateau),
        } | ({"scaler": self.scaler.state_dict()} if self.scaler else {})

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.model.load_state_dict(state["model"])
        self.objective.load_state_dict(state["objective"])
        for optimiser, saved in zip(self.optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict(optimiser.state_dict() | {"state": saved})  # its groups belong to this device
        self.plateau = Plateau(**state["plateau"])
        if self.scaler and "scaler" in state:  # the run may have begun on another kind of card
            self.scaler.load_state_dict(state["scaler"])
