"""What a model file says about itself. Reading it needs no PyTorch."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import safetensors

from csi.errors import CsiError, Damaged
from csi.models.encoders import ENCODERS, MODEL_FILE
from csi.settings import Run, from_plain
from csi.storage.atomic import check_format

FORMAT = 1
WEIGHTS = Path(__file__).parent / "weights"


def model_file(source: str | Path) -> Path:
    """The file behind the name of shipped weights, a run's folder, or a file's own path."""
    if (spec := ENCODERS.get(str(source))) and spec.release:
        return WEIGHTS / f"{spec.release}.safetensors"
    path = Path(source).expanduser()
    return path / MODEL_FILE if path.is_dir() else path


@contextmanager
def reading(path: Path) -> Iterator[str]:
    """Gives a name for the open file, since safetensors takes no path that is not UTF-8."""
    try:
        with path.open("rb") as file:
            yield f"/dev/fd/{file.fileno()}"
    except (safetensors.SafetensorError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise Damaged(f"{path} is damaged, or is no csi model. If a run made it, delete it and run again.") from error


def read_header(path: Path) -> dict[str, Any]:
    """`settings`, as JSON text, and the `checksum` of that text and the weights."""
    with reading(path) as name, safetensors.safe_open(name, "np") as file:
        header = json.loads(file.metadata()["csi"])
        check_format(path, header["format"], FORMAT)
    return header


def read_run(path: Path) -> Run:
    with reading(path):
        settings = json.loads(read_header(path)["settings"])
        if "transcriber" in settings:
            raise CsiError(f"{path} transcribes singing, and finds no covers. It is for `csi transcribe`.")
        return from_plain(Run, settings["run"])
