"""The one format of model files, and its reader, which needs no PyTorch.

A file is safetensors. Its metadata `csi` is JSON: the `format`, the model's description as JSON text under `settings`,
and the `checksum` of that text and the arrays. A description has the model's `kind`, the settings of the `run` that
trained it, and whatever else that kind needs to be built again.
"""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from safetensors import SafetensorError, safe_open

from csi.errors import CsiError, Damaged
from csi.models.encoders import MODEL_FILE
from csi.models.published import is_checkpoint
from csi.models.shipped import WEIGHTS, Kind, release_of
from csi.settings import Run, from_plain
from csi.storage.atomic import check_format
from csi.storage.migrations import models as migrations

FORMAT = 2

# What a file does, and how to get one that does so.
PURPOSES: dict[Kind, tuple[str, str]] = {
    "covers": ("finds covers", "Name a cover model, such as starter."),
    "transcriber": ("transcribes singing", "Name a transcriber, such as voice or a run that starts with `singing.`."),
    "contour": ("matches hums", "Name a contour encoder."),
}

Framework = Literal["np", "pt"]  # NumPy's arrays, or PyTorch's tensors


class Header(NamedTuple):
    checksum: str  # as the file has it, whatever its format
    description: dict[str, Any]


def model_file(source: str | Path) -> Path:
    """The file behind the name of a shipped model, a run's folder, or a file's own path."""
    if release := release_of(source):
        return WEIGHTS / f"{release}.safetensors"
    path = Path(source).expanduser()
    return path / MODEL_FILE if path.is_dir() else path


def _bytes_of(array: Any) -> bytes:
    if isinstance(array, np.ndarray):
        return array.tobytes()
    import torch

    return array.flatten().view(torch.uint8).numpy().tobytes()  # NumPy has no bfloat16


def checksum(arrays: Mapping[str, Any], text: str) -> str:
    digest = hashlib.sha256(text.encode())
    for name, array in sorted(arrays.items()):
        digest.update(name.encode() + _bytes_of(array))
    return digest.hexdigest()[:32]


@contextmanager
def _naming_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except (SafetensorError, ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise Damaged(f"{path} is damaged, or is no csi model. If a run made it, delete it and run again.") from error


@contextmanager
def _opened(path: Path, framework: Framework) -> Iterator[tuple[Any, dict[str, Any]]]:
    """The file and its metadata. It goes by its descriptor, since safetensors takes no path that is not UTF-8."""
    with _naming_damage(path), path.open("rb") as held, safe_open(f"/dev/fd/{held.fileno()}", framework) as file:
        metadata = json.loads(file.metadata()["csi"])
        check_format(path, metadata["format"], FORMAT)
        yield file, metadata


def read_header(path: Path, kind: Kind = "covers") -> Header:
    """It reads no array, and so does not test the checksum."""
    with _opened(path, "np") as (file, metadata):
        description = migrations.description(metadata["format"], json.loads(metadata["settings"]), file.keys())
        if description["kind"] != kind:
            does, (wanted, mend) = PURPOSES[description["kind"]][0], PURPOSES[kind]
            raise CsiError(f"{path} {does}, and this needs a model that {wanted}. {mend}")
        return Header(metadata["checksum"], description)


def read_file(path: Path, kind: Kind, framework: Framework) -> tuple[dict[str, Any], dict[str, Any]]:
    """A model's arrays and its description, which are checked against the checksum."""
    header = read_header(path, kind)
    with _opened(path, framework) as (file, metadata):
        arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if header.checksum != checksum(arrays, metadata["settings"]):
            raise ValueError("checksum")
    return migrations.arrays(metadata["format"], arrays, header.description, framework), header.description


@cache  # every cell of a plan asks
def _published_run(path: Path, changed: int) -> Run:
    from csi.models.checkpoints import read_checkpoint

    return read_checkpoint(path)[0]


def read_run(path: Path) -> Run:
    """The settings of a cover model. Only those of a published checkpoint need PyTorch."""
    if is_checkpoint(path):
        return _published_run(path.absolute(), path.stat().st_mtime_ns)
    with _naming_damage(path):
        return from_plain(Run, read_header(path).description["run"])
