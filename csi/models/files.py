"""Writing model files, and a cover model to and from its file. `csi.models.headers` has the format."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors.torch
import torch

from csi.corpus.outputs import check_output, refusal
from csi.errors import CsiError
from csi.features.layout import family
from csi.models.calibration import Calibration
from csi.models.checkpoints import published_model
from csi.models.devices import choose_device, enough_memory
from csi.models.encoders import ENCODERS, MODEL_FILE
from csi.models.headers import FORMAT, checksum, model_file, read_file, read_header
from csi.models.model import Aligner, Model, Whitening
from csi.models.published import is_checkpoint
from csi.models.shipped import WEIGHTS, Kind
from csi.settings import Run, from_plain, stable_hash, to_json
from csi.storage.atomic import replacing


def write_file(path: Path, kind: Kind, tensors: Mapping[str, torch.Tensor], **description: Any) -> None:
    weights = {name: tensor.cpu().clone().contiguous() for name, tensor in tensors.items()}
    text = to_json({"kind": kind, **description})
    metadata = {"format": FORMAT, "settings": text, "checksum": checksum(weights, text)}
    with replacing(path) as temporary:
        temporary.write_bytes(safetensors.torch.save(weights, {"csi": json.dumps(metadata)}))


def save_model(model: Model, path: Path) -> None:
    write_file(
        path,
        "covers",
        model.state_dict() | ({} if model.cohort is None else {"cohort": torch.from_numpy(model.cohort)}),
        run=model.run,
        features=family(model.run.feature, model.run.recipe),
        normalisation=model.normalisation,
        matching=model.trained_for,
        calibrations=model.calibrations,
    )


def check_replaceable(path: Path, force: bool) -> None:
    """A model takes the place of no other kind of thing, nor of the model of a run or a library."""
    check_output(path, force=force)
    if path.suffix != ".safetensors":
        raise CsiError(f"{path} must end in .safetensors.")
    if force or not path.exists():
        return
    try:
        read_header(path)
    except CsiError:
        raise refusal(path, "is no cover model's file") from None
    if path.name == MODEL_FILE or path.parent.samefile(WEIGHTS):
        raise refusal(path, "may belong to a run, a library or csi itself")


def identity(model: Model) -> str:
    """Equal for models that give the same answers, whatever their files or settings."""
    weights = {name: tensor.cpu().contiguous() for name, tensor in model.state_dict().items()}
    run, calibrations = model.run, model.calibrations
    reads = run.recipe.cqt, run.looped, run.test_frames, *(each.name for each in run.recipe.extractors)
    return checksum(weights, stable_hash(type(model.encoder).__name__, run.encoder_args, reads, calibrations))


def read_model(source: str | Path) -> Model:
    """A model from a built-in name, a run's folder, a model file or a published checkpoint."""
    if (spec := ENCODERS.get(str(source))) and not spec.release:
        if not spec.trainable:
            return Model(Run(str(source)))
        if not Path(source).exists():
            raise CsiError(f"{source} has to be trained. Run the workflow, then name its folder under results/runs.")
    path = model_file(source)
    if not path.is_file():
        names = " or ".join(name for name, spec in ENCODERS.items() if not spec.trainable and name != spec.release)
        raise CsiError(
            f"There is no model at {path}. Name a run's folder, a model file, a model of ./config.yaml, {names}."
        )
    if is_checkpoint(path):
        return published_model(path)
    weights, described = read_file(path, "covers", "pt")
    model = Model(from_plain(Run, described["run"]), described["normalisation"], described["matching"])
    if described["features"] != family(model.run.feature, model.run.recipe):
        raise CsiError(f"{path} was trained on {described['features']}, which this csi does not compute. Upgrade csi.")
    if "whitening.cohort" in weights:
        model.whitening = Whitening(*(weights[f"whitening.{name}"] for name in ("mean", "matrix", "cohort")))
    if "aligner.cohort" in weights:
        model.aligner = Aligner(weights["aligner.projection"], weights["aligner.cohort"])
    if "cohort" in weights:
        model.cohort = weights.pop("cohort").numpy()
    load_weights(model, weights, path)
    model.calibrations = from_plain(dict[str, Calibration], described["calibrations"])
    return model


def on_device(model: str | Path | Model, device: str = "auto") -> Model:
    """As `read_model`, on a GPU if there is one. A model that is already loaded stays put."""
    with enough_memory():
        return read_model(model).to(choose_device(device)) if isinstance(model, str | Path) else model


def load_weights(module: torch.nn.Module, weights: dict[str, torch.Tensor], origin: Path) -> None:
    try:
        module.load_state_dict(weights)
    except RuntimeError as error:
        raise CsiError(f"The weights in {origin} do not fit the encoder. Has its code or width changed?") from error
