"""The workflow's step that trains an encoder to find covers."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from csi.corpus.labels import read_labels
from csi.corpus.leaks import without_leaked
from csi.corpus.tracks import Entry, read_catalogue
from csi.errors import CsiError
from csi.features.inputs import stored_size
from csi.features.layout import VERSIONS
from csi.models.devices import choose_device, device_name, enough_memory
from csi.models.encoders import MODEL_FILE
from csi.models.files import load_weights, read_model, save_model
from csi.models.model import Model
from csi.objectives import changed_settings, clusters_needed, labels_needed, normalisation_of, settings_of, task_of
from csi.settings import Run, Selection
from csi.training.clips import fitted_to_clips
from csi.training.cover_task import CoverTask
from csi.training.finishing import finish
from csi.training.loop import Progress, fit, record
from csi.training.performances import Performances
from csi.training.recordings import Recordings


def usable_parts(run: Run, catalogue: Path, left_out: Path | None, folder: Path) -> tuple[list[Entry], list[Entry]]:
    """The training and validation tracks, in an order that no manifest's order or file name can change."""
    assert run.split
    kept = without_leaked(read_catalogue(catalogue), left_out, run.split, folder / MODEL_FILE)
    entries = sorted((e for e in kept if e.key), key=lambda e: (e.track.work, e.key))
    train, validation = ([e for e in entries if e.within(Selection(run.split, part))] for part in ("train", "val"))
    if len({entry.track.work for entry in train}) < 2:
        raise CsiError(
            f"The train part of {run.train} ({run.split} split) has audio for fewer than two works. See `csi status`."
        )
    return train, validation


def starting_model(run: Run, init: Path | None) -> tuple[Model, Model | None]:
    """The model before its first step, and the one that it fine-tunes if that one's whitening and weighting suit it."""
    model = Model(run, normalisation_of(run), settings_of(task_of(run)).matching)
    if not init:
        return model, None
    start = read_model(init)
    if run.release:
        return start, None
    if run.published and not run.trains:  # it is scored as its authors score it, whatever the objective would add
        model = Model(run, start.normalisation, start.trained_for)
    elif run.published and model.normalisation == "projected":  # a random projection would undo what it has learnt
        torch.nn.init.eye_(model.norm.get_parameter("projection.weight"))
    load_weights(model.encoder, start.encoder.state_dict(), init)
    if model.normalisation == start.normalisation != "layer":  # its mean and spread belong with the weights
        load_weights(model.norm, start.norm.state_dict(), init)
    return model, start if model.normalisation == start.normalisation else None


def train(
    run: Run,
    folder: Path,
    catalogue: Path | None = None,
    features: Path | None = None,
    clusters: Path | None = None,
    init: Path | None = None,
    device: str = "auto",
    threads: int = 1,
    left_out: Path | None = None,
) -> None:
    """Train one run into `folder`, or continue it, and finish its model. A run of no epochs needs no catalogue.

    `left_out` is a file of leaked tracks, which it then does not use.
    """
    torch.set_num_threads(threads)
    if run.recipe.extractor and features:
        run = replace(run, feature_size=stored_size(features, run.feature, run.recipe))
    torch.manual_seed(run.seed)
    model, inherited = starting_model(run, init)
    facts: dict[str, Any] = {}
    progress = Progress()
    if run.trains:
        assert catalogue and features
        parts, chosen = usable_parts(run, catalogue, left_out, folder), choose_device(device)
        run = fitted_to_clips(model, parts[0], features, folder)
        listed: list[Any] = [[(entry.track.work, entry.key, entry.track.role) for entry in part] for part in parts]
        with enough_memory(f"Lower training.batch_size, now {run.training.batch_size}."):
            data: Recordings | Performances
            if run.training.input == "notes":
                data, labels = Performances(model, *parts, features, chosen), None
            else:
                data = Recordings(model, *parts, features, clusters, chosen)
                labels = data.labels["cluster"].tolist() if clusters_needed(run) else None
                listed += [read_labels([e.track for e in parts[0]], label).values for label in labels_needed(run)]
            task = CoverTask(model, data, chosen)
            progress = fit(task, run.training.epochs, chosen, folder, (changed_settings(run), listed, labels, VERSIONS))
        if inherited:
            model.whitening, model.aligner = inherited.to(chosen).whitening, inherited.aligner
        finish(model, *parts, data.cqts)
        facts = {"tracks": len(parts[0]), "works": data.sizes.works, "clusters": data.sizes.clusters}
        facts |= {"guessing": task.objective.guessing, "device": device_name(chosen)}
    record(folder, run, facts, progress)
    save_model(model, folder / MODEL_FILE)
