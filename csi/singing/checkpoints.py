"""What can be told of a pretrained encoder from its name or its folder, without loading it."""

from pathlib import Path

from csi.errors import CsiError
from csi.notes.labels import read_json
from csi.singing.settings import TRANSCRIBERS

TYPES = ("wav2vec2", "hubert", "wavlm", "data2vec-audio")
PUBLISHERS = ("facebook", "microsoft")  # of those types; a folder of such a name may hold copies of other models
WEIGHTS = (".safetensors", ".bin", ".pt", ".pth", ".ckpt")
MEND = "Name compact, efficientnet, voice, or a Hugging Face model or its folder."


def is_fetched(encoder: str) -> bool:
    """Whether it comes from Hugging Face."""
    return encoder not in TRANSCRIBERS and not Path(encoder).exists()


def check_type(encoder: str, model_type: object) -> None:
    if model_type not in TYPES:
        raise CsiError(f"The encoder {encoder} is a {model_type}. Name one of: {', '.join(TYPES)}.")


def check_folder(encoder: str) -> None:
    folder = Path(encoder)
    if not (folder / "config.json").is_file():
        raise CsiError(f"The encoder {encoder} is a folder with no config.json. {MEND}")
    check_type(encoder, read_json(folder / "config.json").get("model_type", "model of no stated type"))
    if not any(folder.glob("*.safetensors")) and not any(folder.glob("*.bin")):
        raise CsiError(f"The encoder {encoder} is a folder with no weights. Copy its .safetensors or .bin file too.")


def check_name(encoder: str) -> None:
    """A mistyped path, such as models/mine, has the form of Hugging Face's owner/model."""
    path = Path(encoder)
    if path.suffix in WEIGHTS or (path.parent.is_dir() and path.parent.name not in PUBLISHERS):
        raise CsiError(f"The encoder {encoder} looks like a path, and there is nothing at {path.absolute()}. {MEND}")
