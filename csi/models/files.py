"""A model on disk: safetensors, whose metadata holds its settings, CQT recipe and calibration, and a checksum."""

import hashlib
import json
from pathlib import Path
from typing import Any

import safetensors.torch
import torch

from csi.corpus.outputs import check_output, refusal
from csi.errors import CsiError
from csi.features.layout import family
from csi.models.calibration import AlignedCalibration, Calibration
from csi.models.devices import choose_device, enough_memory
from csi.models.encoders import ENCODERS, MODEL_FILE
from csi.models.headers import FORMAT, WEIGHTS, model_file, read_header, read_run, reading
from csi.models.model import Aligner, Commonplace, Model
from csi.settings import Normalisation, Run, from_plain, stable_hash, to_json
from csi.storage.atomic import replacing

STARTER_ALIGNER = "starter-v1.aligner.safetensors"


def checksum(weights: dict[str, torch.Tensor], settings: str) -> str:
    digest = hashlib.sha256(settings.encode())
    for name, tensor in sorted(weights.items()):
        digest.update(name.encode() + tensor.flatten().view(torch.uint8).numpy().tobytes())
    return digest.hexdigest()[:32]


def write_weights(module: torch.nn.Module, described: dict[str, Any], path: Path) -> None:
    weights = {name: tensor.cpu().clone().contiguous() for name, tensor in module.state_dict().items()}
    settings = to_json(described)
    header = {"format": FORMAT, "settings": settings, "checksum": checksum(weights, settings)}
    with replacing(path) as temporary:
        temporary.write_bytes(safetensors.torch.save(weights, {"csi": json.dumps(header)}))


def read_weights(path: Path) -> tuple[dict[str, torch.Tensor], dict[str, Any]]:
    """The weights, checked, and their description."""
    header = read_header(path)
    with reading(path) as name:
        weights = safetensors.torch.load_file(name)
        if header["checksum"] != checksum(weights, header["settings"]):
            raise ValueError("checksum")
    return weights, json.loads(header["settings"])


def save_model(model: Model, path: Path) -> None:
    described = {"run": model.run, "features": family("cqt", model.run.recipe)}
    optional = {"calibration": model.calibration, "matching": model.trained_for, "aligned": model.aligned_calibration}
    write_weights(model, described | {key: value for key, value in optional.items() if value}, path)


def check_replaceable(path: Path, force: bool) -> None:
    """A model takes the place of no other kind of thing, nor of the model of a run or a library."""
    check_output(path, force=force)
    if path.suffix != ".safetensors":
        raise CsiError(f"{path} must end in .safetensors.")
    if force or not path.exists():
        return
    try:
        read_run(path)
    except CsiError:
        raise refusal(path, "is no cover model's file") from None
    if path.name == MODEL_FILE or path.parent.samefile(WEIGHTS):
        raise refusal(path, "may belong to a run, a library or csi itself")


def identity(model: Model) -> str:
    """Equal for models that give the same answers, whatever their files or settings."""
    weights = {name: tensor.cpu().contiguous() for name, tensor in model.state_dict().items()}
    described: list[Any] = [type(model.encoder).__name__, model.run.recipe.cqt, model.calibration]
    if model.run.encoder_args:
        described.append(model.run.encoder_args)
    if model.run.looped or model.run.test_frames:
        described.append([model.run.looped, model.run.test_frames])
    if model.aligned_calibration:
        described.append(model.aligned_calibration)
    return checksum(weights, stable_hash(*described))


def _normalisation(weights: dict[str, torch.Tensor]) -> Normalisation:
    """Told from the weights, so that a model loads without the objective that trained it."""
    signs: dict[str, Normalisation] = {
        "norm.0.mean": "centred",
        "norm.weight": "layer",
        "norm.mean": "standard",
        "norm.projection.weight": "projected",
    }
    return next((kind for name, kind in signs.items() if name in weights), "none")


def read_model(source: str | Path) -> Model:
    """A model from a built-in name, a run's folder or a model file."""
    if (spec := ENCODERS.get(str(source))) and not spec.release:
        if not spec.trainable:
            return Model(Run(str(source)))
        if not Path(source).exists():
            raise CsiError(f"{source} has to be trained. Run the workflow, then name its folder under results/runs.")
    path = model_file(source)
    if not path.is_file():
        names = " or ".join(name for name, spec in ENCODERS.items() if not spec.trainable)
        raise CsiError(
            f"There is no model at {path}. Name a run's folder, a model file, a model of ./config.yaml, {names}."
        )
    run, (weights, settings) = read_run(path), read_weights(path)
    if run.release == "starter-v1" and "aligned" not in settings:  # as its calibration below, and for the same reason
        aligner, described = read_weights(WEIGHTS / STARTER_ALIGNER)
        weights, settings = weights | {f"aligner.{name}": each for name, each in aligner.items()}, settings | described
    model = Model(run, _normalisation(weights), settings.get("matching"))
    if settings["features"] != family("cqt", model.run.recipe):
        raise CsiError(f"{path} was trained on {settings['features']}, which this csi does not compute. Upgrade csi.")
    if "commonplace.cohort" in weights:
        model.commonplace = Commonplace(*(weights[f"commonplace.{name}"] for name in ("mean", "whitening", "cohort")))
    if "aligner.cohort" in weights:
        model.aligner = Aligner(weights["aligner.projection"], weights["aligner.cohort"])
    load_weights(model, weights, path)
    model.aligned_calibration = from_plain(AlignedCalibration, settings.get("aligned"))
    calibration = settings.get("calibration")
    if run.release == "starter-v1":  # the names of runs hold this file's digest, so its calibration lies beside it
        calibration = json.loads((WEIGHTS / "starter-v1.json").read_bytes())
    model.calibration = from_plain(Calibration, calibration)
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
