"""Training a transcriber: the task that the loop runs, and the workflow's step."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from csi.errors import CsiError
from csi.models.devices import choose_device, device_name, enough_memory, send
from csi.models.encoders import MODEL_FILE
from csi.settings import changes
from csi.singing.catalogue import VERSION, Stored, required_groups, stored_clips
from csi.singing.methods import Learner
from csi.singing.pieces import Pieces
from csi.singing.scoring import score_clip
from csi.singing.settings import SHIPPED, SungRun, transcriber_spec
from csi.singing.transcriber import Transcriber, load_transcriber, save_transcriber
from csi.training.loop import Progress, fit, record
from csi.training.precision import number_type
from csi.training.schedule import cosine_share
from csi.workers import ahead

READ_AHEAD = 8  # batches


class SingingTask:
    capturable = False

    def __init__(self, model: Transcriber, pieces: Pieces, validation: Sequence[Stored], device: torch.device) -> None:
        self.model: Any = model
        self.learner, self.training = Learner(model, device), model.run.training
        self.pieces, self.validation, self.device, self.steps = pieces, validation, device, pieces.steps
        self.parts = {"model": self.model, "predictor": self.learner.predictor, **self.learner.optimisers}
        self.probing, self.epoch = False, 0
        self.earlier: dict[str, Tensor] = {}  # the weights after the epoch `average_with`
        self.dtype = number_type(self.training.precision, device, scales_loss=False)

    def _cut(self, epoch: int, first: int) -> Iterator[dict[str, np.ndarray]]:
        """Beside a GPU, other threads cut the next batches meanwhile. On a CPU they would only take its cores."""
        cut, steps = partial(self.pieces.batch, epoch), range(first, self.steps)
        if self.device.type == "cpu":
            yield from map(cut, steps)
            return
        with ThreadPoolExecutor(torch.get_num_threads()) as threads:
            yield from ahead(threads, cut, steps, READ_AHEAD)

    def _share(self, epoch: int, step: int) -> float:
        """Of the learning rates. Probing and the epochs after it each have a cosine of their own."""
        training = self.training
        if training.schedule != "cosine":
            return 1.0
        if self.probing:
            return cosine_share(epoch * self.steps + step, training.probe_epochs * self.steps)
        return cosine_share((epoch - training.probe_epochs) * self.steps + step, training.epochs * self.steps)

    def batches(self, epoch: int, first: int) -> Iterator[dict[str, Tensor]]:
        self.probing, self.epoch = epoch < self.training.probe_epochs, epoch
        for step, batch in enumerate(self._cut(epoch, first), first):
            for name, optimiser in self.learner.optimisers.items():
                optimiser.param_groups[0]["lr"] = self._share(epoch, step) * self.learner.rates[name]
            yield {name: send(values, self.device) for name, values in batch.items()}

    def step(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        return self.learner.step(batch, self.probing)

    def end_epoch(self, losses: dict[str, float]) -> None:
        if self.epoch + 1 == self.training.average_with:
            self.earlier = {name: value.to("cpu", copy=True) for name, value in self.model.state_dict().items()}

    def average(self) -> None:
        """Late epochs learn cues that only synthetic singers give, and earlier weights temper those."""
        for name, value in self.model.state_dict().items():
            if self.earlier and value.is_floating_point():
                value.add_(self.earlier[name].to(value.device)).div_(2)

    def validate(self) -> float | None:
        """COnPOff. An epoch of probing has met no adversary, so it is never the one kept if others follow."""
        if not self.validation or (self.probing and self.training.epochs):
            return None
        return float(np.mean([score_clip(self.model, clip)["COnPOff"] for clip in self.validation]))

    def state_dict(self) -> dict[str, Any]:
        return {name: part.state_dict() for name, part in self.parts.items()} | {"earlier": self.earlier}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for name, part in self.parts.items():
            part.load_state_dict(state[name])
        self.earlier = state["earlier"] if self.training.average_with else {}


def starting_model(run: SungRun) -> Transcriber:
    """The model before its first step."""
    if run.encoder in SHIPPED:
        return load_transcriber(run.encoder)
    model = Transcriber(run)
    if (forerunner := transcriber_spec(run.encoder).forerunner) and run.training.width == 1:
        model.load_state_dict(load_transcriber(forerunner).state_dict(), strict=False)
    return model


def train(
    run: SungRun, folder: Path, catalogues: list[Path], features: list[Path], device: str = "auto", threads: int = 1
) -> None:
    """Train one run into `folder`, or continue it. There is a catalogue and a folder of features for each set."""
    torch.set_num_threads(threads)
    torch.manual_seed(run.seed)
    model, progress = starting_model(run), Progress()
    facts: dict[str, Any] = {}
    if run.training.all_epochs:
        clips, validation = (
            [clip for each in zip(catalogues, features, strict=True) for clip in stored_clips(*each, model.rate, part)]
            for part in ("train", "val")
        )
        sets = " and ".join(run.train)
        if not clips:
            raise CsiError(f"The train part of {sets} has no usable clip. See `csi status`.")
        groups = [clip.group for clip in clips]
        pair = required_groups(groups, run.compare, f"{run.method} on {sets}") if run.method != "erm" else ()
        made_from = changes(run), VERSION, [each.listed for each in clips + validation]
        chosen = choose_device(device)
        with enough_memory(f"Lower singing.training.batch_size, now {run.training.batch_size}."):
            task = SingingTask(model, Pieces(model, clips, pair), validation, chosen)
            progress = fit(task, run.training.all_epochs, chosen, folder, made_from)
            task.average()
        facts = {"clips": len(clips), "seconds": sum(clip.length for clip in clips) / model.rate, "steps": task.steps}
        facts["device"] = device_name(chosen)
    record(folder, run, facts, progress)
    save_transcriber(model, folder / MODEL_FILE)
