"""What can be told of a pretrained audio model from its name or its folder, without loading it."""

from pathlib import Path
from typing import NamedTuple

from csi.errors import CsiError
from csi.notes.labels import read_json

CONVOLUTIONAL = ("wav2vec2", "hubert", "wavlm", "data2vec-audio")  # they begin with convolutions over the samples
PUBLISHERS = ("facebook", "microsoft", "openai")  # a folder of such a name may hold copies of other models
WEIGHTS = (".safetensors", ".bin", ".pt", ".pth", ".ckpt")
HUB_NAME = r"\w[\w.-]*/[\w.-]+"


class Use(NamedTuple):
    """What a model is wanted as."""

    noun: str
    types: tuple[str, ...]
    mend: str


AS_FEATURE = Use("pretrained model", ("whisper", *CONVOLUTIONAL), "Name a Hugging Face model or its folder.")
AS_TRANSCRIBER = Use(
    "encoder", CONVOLUTIONAL, "Name compact, efficientnet, voice, or a Hugging Face model or its folder."
)


def is_on_hub(model: str) -> bool:
    return not Path(model).exists()


def check_type(model: str, model_type: object, use: Use) -> None:
    if model_type not in use.types:
        raise CsiError(f"The {use.noun} {model} is a {model_type}. Name one of: {', '.join(use.types)}.")


def check_folder(model: str, use: Use) -> None:
    folder = Path(model)
    if not (folder / "config.json").is_file():
        raise CsiError(f"The {use.noun} {model} is a folder with no config.json. {use.mend}")
    check_type(model, read_json(folder / "config.json").get("model_type", "model of no stated type"), use)
    if not any(folder.glob("*.safetensors")) and not any(folder.glob("*.bin")):
        raise CsiError(f"The {use.noun} {model} is a folder with no weights. Copy its .safetensors or .bin file too.")


def check_name(model: str, use: Use) -> None:
    """A mistyped path, such as models/mine, has the form of Hugging Face's owner/model."""
    path = Path(model)
    if path.suffix in WEIGHTS or (path.parent.is_dir() and path.parent.name not in PUBLISHERS):
        nothing = f"there is nothing at {path.absolute()}"
        raise CsiError(f"The {use.noun} {model} looks like a path, and {nothing}. {use.mend}")


def check_checkpoint(model: str, use: Use) -> None:
    (check_name if is_on_hub(model) else check_folder)(model, use)
