"""Training an encoder to find covers: the task that the loop runs, and the workflow's step."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from csi.corpus.tracks import Entry, read_catalogue
from csi.errors import CsiError
from csi.features.layout import VERSIONS
from csi.models.catalog import ENCODERS, MODEL_FILE
from csi.models.embedding import choose_device
from csi.models.files import load_model, load_weights, save_model
from csi.models.model import Model
from csi.objectives.catalog import OBJECTIVES
from csi.objectives.objective import Batch, Losses, Objective
from csi.settings import Run, Selection, fingerprint, imported, to_json
from csi.storage.atomic import file_digest, write_json, write_text
from csi.training.loop import Progress, fit
from csi.training.performances import Performances
from csi.training.recordings import Recordings
from csi.training.schedule import Plateau, adam, cosine_share


def descend(optimiser: torch.optim.Optimizer, losses: Losses) -> None:
    """One update. Gradients pass through other optimisers' parameters and leave nothing on them."""
    optimiser.zero_grad()
    torch.stack(list(losses.values())).sum().backward(inputs=optimiser.param_groups[0]["params"])
    optimiser.step()


class CoverTask:
    def __init__(self, model: Model, data: Recordings | Performances, device: torch.device) -> None:
        run = model.run
        self.model: Any = model.to(device)
        self.data, self.device, self.training, self.steps = data, device, run.training, data.steps
        self.objective: Objective = imported(OBJECTIVES[run.objective])(run, data.sizes).to(device)
        self.bf16 = run.training.precision == "bf16"
        self.capturable = getattr(model.encoder, "capturable", run.encoder in ENCODERS)
        groups = [*model.parameters(), *self.objective.heads.parameters()], [*self.objective.critics.parameters()]
        self.optimisers = [adam(group, run.training, device, self.objective.decoupled) for group in groups if group]
        self.plateau = Plateau(run.training.learning_rate)

    def batches(self, epoch: int, first: int) -> Iterator[Batch]:
        batches = self.data.batches(epoch, first, self.objective.paired)
        for step, batch in enumerate(batches, epoch * self.steps + first):
            rate = self.plateau.rate
            if self.training.schedule == "cosine":
                rate *= cosine_share(step, self.training.epochs * self.steps)
            for optimiser in self.optimisers:
                optimiser.param_groups[0]["lr"].fill_(rate)
            self.objective.advance(step / (self.training.epochs * self.steps))
            yield batch

    def step(self, batch: Batch) -> dict[str, Tensor]:
        """The critics first (Eq. 19), then the encoder against them (Eq. 18), from one pass through the encoder."""
        embedding = (self.model.with_segments if self.objective.segmented else self.model)(batch["cqt"])
        with torch.autocast(self.device.type, enabled=False):  # bounds and distances need float32
            if critic_losses := self.objective.critic_losses(embedding, batch):
                descend(self.optimisers[1], critic_losses)
            losses = self.objective.losses(embedding, batch)
            descend(self.optimisers[0], losses)
        return {name: loss.detach() for name, loss in (losses | critic_losses).items()}

    def end_epoch(self, losses: dict[str, float]) -> None:
        if self.training.schedule == "plateau":
            self.plateau.observe(losses["task"])

    def validate(self) -> float | None:
        return self.data.validate()

    def state_dict(self) -> dict[str, Any]:
        return {
            "model": self.model.state_dict(),
            "objective": self.objective.state_dict(),
            "optimisers": [optimiser.state_dict()["state"] for optimiser in self.optimisers],
            "plateau": vars(self.plateau),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.model.load_state_dict(state["model"])
        self.objective.load_state_dict(state["objective"])
        for optimiser, saved in zip(self.optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict(optimiser.state_dict() | {"state": saved})  # its groups belong to this device
        self.plateau = Plateau(**state["plateau"])


def usable_parts(run: Run, catalogue: Path) -> tuple[list[Entry], list[Entry]]:
    """The training and validation tracks, in an order that no manifest's order or file name can change."""
    assert run.split
    entries = sorted((e for e in read_catalogue(catalogue) if e.key), key=lambda e: (e.track.work, e.key))
    train, validation = ([e for e in entries if e.within(Selection(run.split, part))] for part in ("train", "val"))
    if len({entry.track.work for entry in train}) < 2:
        raise CsiError(
            f"The train part of {run.train} ({run.split} split) has audio for fewer than two works. See `csi status`."
        )
    return train, validation


def train(
    run: Run,
    folder: Path,
    catalogue: Path | None = None,
    features: Path | None = None,
    clusters: Path | None = None,
    init: Path | None = None,
    device: str = "auto",
    threads: int = 1,
) -> None:
    """Train one run into `folder`, or continue it. A run of no epochs needs no data."""
    torch.set_num_threads(threads)
    torch.manual_seed(run.seed)
    model, progress = Model(run), Progress()
    facts: dict[str, Any] = {}
    if init:
        start = load_model(init)
        load_weights(model.encoder, start.encoder.state_dict(), init)
        model.commonplace = start.commonplace if run.release else None  # it fits only the weights that it came with
    if run.train and run.training.epochs:
        assert catalogue and features
        parts = usable_parts(run, catalogue)
        settings = replace(run, training=replace(run.training, device="auto", threads=1))
        data = [[(entry.track.work, entry.key, entry.track.role) for entry in part] for part in parts]
        chosen = choose_device(device)
        if chosen.index is not None:
            torch.cuda.set_device(chosen)
        try:
            source: Recordings | Performances
            if run.training.input == "notes":
                source, labels = Performances(model, *parts, features, chosen), None
            else:
                source = Recordings(model, *parts, features, clusters, chosen)
                labels = source.labels["cluster"].tolist() if run.clusters else None
            mark = fingerprint(settings, data, labels, VERSIONS, init and file_digest(init))
            progress = fit(CoverTask(model, source, chosen), run.training.epochs, chosen, folder, mark)
        except torch.OutOfMemoryError as error:
            raise CsiError(
                f"The GPU ran out of memory. Lower training.batch_size, now {run.training.batch_size}."
            ) from error
        facts = {"tracks": len(parts[0]), "works": source.sizes.works, "clusters": source.sizes.clusters}
        facts["device"] = torch.cuda.get_device_name(chosen) if chosen.type == "cuda" else "cpu"
    write_text(folder / "settings.json", to_json(run) + "\n")
    write_json(folder / "training.json", facts | {"best_epoch": progress.best_epoch, "history": progress.history})
    save_model(model, folder / MODEL_FILE)
