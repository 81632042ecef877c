"""The one training loop. It owns precision, progress, saving and resuming, and knows only a `Task`."""

import logging
import math
import signal
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from csi.errors import CsiError
from csi.models.devices import reusing_memory
from csi.settings import to_json
from csi.storage.atomic import sweep, write_json, write_text
from csi.training.precision import computing_in
from csi.training.state import load_state, random_state, restore_random, save_state
from csi.training.steps import Task, stepper

SAVE_SECONDS = 600  # within an epoch; its end is always saved

log = logging.getLogger(__name__)


@dataclass
class Progress:
    epoch: int = 0
    step: int = 0
    totals: dict[str, Tensor] = field(default_factory=dict)  # of this epoch's losses, left on the device
    history: list[dict[str, Any]] = field(default_factory=list)
    best_epoch: int = 0
    best_score: float = -math.inf
    best_weights: dict[str, Tensor] = field(default_factory=dict)

    def losses(self) -> dict[str, float]:
        return {name: total.item() / self.step for name, total in self.totals.items()}

    def close_epoch(self, score: float | None, model: nn.Module) -> None:
        self.history.append({"epoch": self.epoch + 1, "validation": score, **self.losses()})
        self.epoch, self.step, self.totals = self.epoch + 1, 0, {}
        if score is None or score >= self.best_score:
            self.best_epoch, self.best_score = self.epoch, -math.inf if score is None else score
            self.best_weights = {name: value.to("cpu", copy=True) for name, value in model.state_dict().items()}


@contextmanager
def stop_requests() -> Iterator[threading.Event]:
    """Turn a scheduler's warning into a flag, so that the step in hand can finish and be saved."""
    asked = threading.Event()
    numbers = (signal.SIGTERM, signal.SIGUSR1) if threading.current_thread() is threading.main_thread() else ()
    earlier = {number: signal.signal(number, lambda *_: asked.set()) for number in numbers}
    try:
        yield asked
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


def fit(task: Task, epochs: int, device: torch.device, folder: Path, made_from: Sequence[Any]) -> Progress:
    """Train, or continue from the state in `folder` if that was `made_from` the same settings and data."""
    path = folder / "state.pt"
    progress = Progress()
    sweep(folder)
    if state := load_state(path, made_from):
        task.load_state_dict(state["task"])
        restore_random(state, device)
        progress = Progress(**state["progress"])
        log.info("Continuing after epoch %d, step %d.", progress.epoch, progress.step)

    def check() -> None:
        weights = [value for value in task.model.state_dict().values() if value.is_floating_point()]
        if not all(value.isfinite().all() for value in [*progress.totals.values(), *weights]):
            kept = f"The last good state is kept in {path}." if path.exists() else "Nothing had been saved yet."
            other = ", or set training.precision to float32" if task.dtype == torch.float16 else ""
            mend = f"Lower training.learning_rate{other}."
            raise CsiError(f"The loss became NaN in epoch {progress.epoch + 1}. {mend} {kept}")

    def save() -> float:
        check()
        state = {"task": task.state_dict(), "progress": vars(progress)} | random_state(device)
        save_state(path, made_from, state)
        return time.monotonic()

    step, saved = stepper(task, device), time.monotonic()
    done = progress.epoch * task.steps + progress.step
    with (
        stop_requests() as stop,
        reusing_memory(device),
        SummaryWriter(folder / "tensorboard", purge_step=progress.epoch + 1) as board,
        tqdm(total=epochs * task.steps, initial=done, unit="step", disable=None, leave=False) as bar,
    ):
        while progress.epoch < epochs:
            task.model.train()
            for batch in task.batches(progress.epoch, progress.step):
                for name, loss in step(batch).items():
                    progress.totals[name] = loss + progress.totals.get(name, 0)
                progress.step += 1
                bar.update()
                if stop.is_set():
                    save()
                    raise CsiError(f"Stopped by a signal in epoch {progress.epoch + 1}. Run again to continue.")
                if time.monotonic() - saved > SAVE_SECONDS:
                    saved = save()
            check()
            task.end_epoch(progress.losses())
            with computing_in(task.dtype, device):
                progress.close_epoch(task.validate(), task.model)
            saved = save()
            row = {name: value for name, value in progress.history[-1].items() if name != "epoch" and value is not None}
            for name, value in row.items():
                board.add_scalar(name, value, progress.epoch)
            log.info("Epoch %d/%d: %s", progress.epoch, epochs, ", ".join(f"{k} {v:.3f}" for k, v in row.items()))
    if progress.best_weights:
        task.model.load_state_dict(progress.best_weights)
    task.model.eval()
    return progress


def record(folder: Path, run: Any, facts: dict[str, Any], progress: Progress) -> None:
    """Write a run's settings, and `facts` about its data with what each epoch came to."""
    write_text(folder / "settings.json", to_json(run) + "\n")
    write_json(folder / "training.json", facts | {"best_epoch": progress.best_epoch, "history": progress.history})
