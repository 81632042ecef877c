"""The workflow's step that trains an encoder to find covers."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from csi.corpus.tracks import Entry, read_catalogue
from csi.errors import CsiError
from csi.features.layout import VERSIONS
from csi.models.devices import choose_device
from csi.models.encoders import MODEL_FILE
from csi.models.files import load_model, load_weights, save_model
from csi.models.model import Model
from csi.settings import Run, Selection, fingerprint, to_json
from csi.storage.atomic import file_digest, write_json, write_text
from csi.training.cover_task import CoverTask
from csi.training.loop import Progress, fit
from csi.training.performances import Performances
from csi.training.recordings import Recordings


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
        if model.centred and start.centred:  # the embedding's mean and spread belong with the weights
            load_weights(model.norm, start.norm.state_dict(), init)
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
            task = CoverTask(model, source, chosen)
            progress = fit(task, run.training.epochs, chosen, folder, mark)
        except torch.OutOfMemoryError as error:
            raise CsiError(
                f"The GPU ran out of memory. Lower training.batch_size, now {run.training.batch_size}."
            ) from error
        facts = {"tracks": len(parts[0]), "works": source.sizes.works, "clusters": source.sizes.clusters}
        facts["guessing"] = task.objective.guessing
        facts["device"] = torch.cuda.get_device_name(chosen) if chosen.type == "cuda" else "cpu"
    write_text(folder / "settings.json", to_json(run) + "\n")
    write_json(folder / "training.json", facts | {"best_epoch": progress.best_epoch, "history": progress.history})
    save_model(model, folder / MODEL_FILE)
