"""A model on disk: safetensors, whose metadata holds the format, the run's settings, the CQT recipe and a checksum."""

import hashlib
import json
from pathlib import Path

import safetensors
import safetensors.torch
import torch

from csi.errors import CsiError, Damaged
from csi.features.layout import family
from csi.models.catalog import ENCODERS, MODEL_FILE
from csi.models.model import Model
from csi.settings import Run, from_plain, to_json
from csi.storage.atomic import check_format, replacing

FORMAT = 1


def checksum(weights: dict[str, torch.Tensor], settings: str) -> str:
    digest = hashlib.sha256(settings.encode())
    for name, tensor in sorted(weights.items()):
        digest.update(name.encode() + tensor.flatten().view(torch.uint8).numpy().tobytes())
    return digest.hexdigest()[:32]


def save_model(model: Model, path: Path) -> None:
    weights = {name: tensor.cpu().clone().contiguous() for name, tensor in model.state_dict().items()}
    settings = to_json({"run": model.run, "features": family("cqt", model.run.recipe)})
    header = {"format": FORMAT, "settings": settings, "checksum": checksum(weights, settings)}
    with replacing(path) as temporary:
        temporary.write_bytes(safetensors.torch.save(weights, {"csi": json.dumps(header)}))


def load_model(source: str | Path) -> Model:
    """A model from a built-in name, a run's folder or a model file."""
    if spec := ENCODERS.get(str(source)):
        if not spec.trainable:
            return Model(Run(str(source)))
        if not Path(source).exists():
            raise CsiError(f"{source} has to be trained. Run the workflow, then name its folder under results/runs.")
    path = Path(source).expanduser()
    path = path / MODEL_FILE if path.is_dir() else path
    if not path.is_file():
        names = ", ".join(name for name, spec in ENCODERS.items() if not spec.trainable)
        raise CsiError(f"There is no model at {path}. Name a run's folder, a model file, or one of: {names}.")
    try:
        with safetensors.safe_open(path, "pt") as file:
            header = json.loads(file.metadata()["csi"])
            check_format(path, header["format"], FORMAT)
            weights = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
        if header["checksum"] != checksum(weights, header["settings"]):
            raise ValueError("checksum")
    except (safetensors.SafetensorError, ValueError, KeyError, TypeError) as error:
        raise Damaged(
            f"{path} is damaged, or is not a csi model. If a run made it, delete it and run again."
        ) from error
    settings = json.loads(header["settings"])
    model = Model(from_plain(Run, settings["run"]))
    if settings["features"] != family("cqt", model.run.recipe):
        raise CsiError(f"{path} was trained on {settings['features']}, which this csi does not compute. Upgrade csi.")
    load_weights(model, weights, path)
    return model


def load_weights(module: torch.nn.Module, weights: dict[str, torch.Tensor], origin: Path) -> None:
    try:
        module.load_state_dict(weights)
    except RuntimeError as error:
        raise CsiError(f"The weights in {origin} do not fit the encoder. Has its code or width changed?") from error
