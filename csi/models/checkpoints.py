"""A published checkpoint to the settings and the weights of one of our encoders. None of its pickled code is run."""

import pickle
import re
import warnings
import zipfile
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor

from csi.errors import CsiError
from csi.features.extractors import built_in
from csi.models.encoders import ENCODERS
from csi.models.model import Model, build_encoder
from csi.models.published import PUBLISHED
from csi.settings import Recipe, Run, Training

Weights = dict[str, Tensor]

KNOWN = "CQTNet, Discogs-VINet or CLEWS"
MIREX_WIDTH = 1.25
UNUSED = re.compile(r"fc1\.|cqt\.|.*\.num_batches_tracked$")  # CQTNet's classifier, CLEWS's fixed kernels, counters
# What the settings and scores beside the weights are made of. None of these is imported or called.
SKIPPED = {
    "omegaconf.base": ("ContainerMetadata", "Metadata"),
    "omegaconf.dictconfig": ("DictConfig",),
    "omegaconf.listconfig": ("ListConfig",),
    "omegaconf.nodes": ("AnyNode", "BooleanNode", "FloatNode", "IntegerNode", "StringNode"),
    "typing": ("Any", "Dict", "List"),
    "builtins": ("bool", "dict", "float", "int", "list", "str"),
    "numpy": ("dtype", "ndarray"),
    "numpy.core.multiarray": ("_reconstruct", "scalar"),
    "numpy._core.multiarray": ("_reconstruct", "scalar"),
}
CLEWS_KEYS = {  # patterns of ours, and what they become
    r"^(gain|bias)": r"frontend.0.\1",
    r"^entry\.3": "frontend.4",
    r"^entry\.1": "frontend.2",
    r"^entry\.0": "frontend.1",
    r"^blocks": "backbone",
    r"(branch|skip)\.([25])": r"\1.\2.conv",
    r"branch": "convs",
    r"\.batch\.": ".bn.",
    r"\.instance\.": ".inst.",
    r"^power": "pool.p",
    r"^projection": "proj",
}


class _Skipped:
    """It takes the place of an object that is not needed, and does nothing."""

    def __init__(self, *_: Any) -> None:
        pass

    def __setstate__(self, _: Any) -> None:
        pass


def _clews_key(key: str) -> str:
    for ours, theirs in CLEWS_KEYS.items():
        key = re.sub(ours, theirs, key)
    return key


def _cqtnet_key(layers: str, projection: str, key: str) -> str:
    """Every third of our layers is a pooling, and the others are a convolution, its norm and a ReLU."""
    if key.startswith("projection"):
        return key.replace("projection", projection)
    _, layer, part, array = key.split(".")
    poolings = int(layer) // 3
    number = int(layer) - poolings
    place = 3 * number + poolings + int(part)
    return f"{layers.format(name=('conv', 'norm')[int(part)] + str(number), place=place)}.{array}"


class Layout(NamedTuple):
    published: str
    sign: str  # a pattern that only its keys begin with
    first: str  # the key of its first convolution
    channels: int  # of that, at a width of 1
    their_key: Callable[[str], str]  # from ours


LAYOUTS = (
    Layout("cqtnet", r"features\.conv", "features.conv0.weight", 32, partial(_cqtnet_key, "features.{name}", "fc0")),
    Layout("vinet", r"features\.\d", "features.0.weight", 32, partial(_cqtnet_key, "features.{place}", "proj.0")),
    Layout("vinet", r"front_end\.", "front_end.0.weight", 32, partial(_cqtnet_key, "front_end.{place}", "proj.lin")),
    Layout("clews", r"backbone\.", "frontend.1.weight", 128, _clews_key),
)


def _unpickled(path: Path) -> Any:
    """An archive is mapped into memory, so the optimiser's state, which is most of it, is never read."""
    stand_ins: list[Any] = [(_Skipped, f"{module}.{name}") for module, names in SKIPPED.items() for name in names]
    stand_ins.append((lambda *_: {}, "collections.defaultdict"))
    with path.open("rb") as held, torch.serialization.safe_globals(stand_ins), warnings.catch_warnings(action="ignore"):
        try:  # by its descriptor, since a path need not be UTF-8
            return torch.load(f"/dev/fd/{held.fileno()}", "cpu", weights_only=True, mmap=zipfile.is_zipfile(path))
        except Exception as error:  # a damaged pickle can raise nearly anything
            if isinstance(error, pickle.UnpicklingError) and (named := re.search(r"GLOBAL ([\w.]+)", str(error))):
                mend = f"csi reads only weights, as the authors of {KNOWN} publish them."
                raise CsiError(f"{path} is refused, because loading it would run code: {named[1]}. {mend}") from None
            mend = "Download it again, or unpack it if it is an archive of several."
            raise CsiError(f"{path} is damaged, or is no checkpoint of {KNOWN}. {mend}") from error


def _state_dict(path: Path) -> Weights:
    saved = _unpickled(path)
    saved = saved if isinstance(saved, dict) else {}
    inner = (saved[key] for key in ("model_state_dict", "model", "state_dict") if isinstance(saved.get(key), dict))
    named = {str(key).removeprefix("module."): value for key, value in next(inner, saved).items()}
    weights = {key: value for key, value in named.items() if isinstance(value, Tensor) and not UNUSED.match(key)}
    if not any(re.match(layout.sign, key) for layout in LAYOUTS for key in weights):
        raise CsiError(f"{path} is no checkpoint of {KNOWN}. Its keys are: {_some(named) or 'none'}.")
    return weights


def _some(keys: Collection[str], most: int = 4) -> str:
    return ", ".join(list(keys)[:most]) + (f" and {len(keys) - most} more" if len(keys) > most else "")


def _run_of(layout: Layout, theirs: Weights) -> Run:
    """Its width and its embedding's size follow from the shapes."""

    def rows(key: str, usual: int) -> int:
        return len(theirs[key]) if key in theirs and theirs[key].ndim and theirs[key].numel() else usual

    width = min(8, max(1 / 32, rows(layout.first, layout.channels) / layout.channels))
    name = "vinet-mirex" if layout.published == "vinet" and width == MIREX_WIDTH else layout.published
    known, feature = PUBLISHED[name], ENCODERS[PUBLISHED[name].encoder].feature
    return Run(
        known.encoder,
        known.objective,
        training=Training(width=width),
        recipe=Recipe(extractors=(built_in(feature),)) if feature and feature != "cqt" else Recipe("librosa"),
        encoder_args={"size": rows("proj.1.weight", 1024)} if name == "clews" else None,
        published=name,
    )


def read_checkpoint(path: Path) -> tuple[Run, Weights]:
    """The weights are under the keys of the run's encoder, and all of them fit it."""
    theirs = _state_dict(path)
    layout = next(layout for layout in LAYOUTS if any(re.match(layout.sign, key) for key in theirs))
    run = _run_of(layout, theirs)
    with torch.device("meta"):
        ours = build_encoder(run.encoder, run.training.width, run.encoder_args).state_dict()
    keys = {layout.their_key(key): key for key in ours if not UNUSED.match(key)}
    faults = {
        "Missing": [key for key in keys if key not in theirs],
        "Unexpected": [key for key in theirs if key not in keys],
        "Of another shape": [
            f"{key} is {list(theirs[key].shape)} in place of {list(ours[own].shape)}"
            for key, own in keys.items()
            if key in theirs and theirs[key].shape != ours[own].shape
        ],
    }
    if found := [f"{fault}: {_some(named)}." for fault, named in faults.items() if named]:
        raise CsiError(f"{path} is not laid out as {PUBLISHED[layout.published].title} is. {' '.join(found)}")
    return run, {own: theirs[key] for key, own in keys.items()}


def published_model(path: Path) -> Model:
    run, weights = read_checkpoint(path)
    model = Model(run, trained_for="best-pairs" if run.published == "clews" else None)
    model.encoder.load_state_dict(model.encoder.state_dict() | weights)
    return model
