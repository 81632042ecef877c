"""Pretrained audio models from Hugging Face: loading one, and its frozen states as a feature."""

import functools
import math
from contextlib import suppress
from typing import Any

import numpy as np
import torch

from csi.errors import CsiError
from csi.features.checkpoints import AS_FEATURE, Use, check_folder, check_type, is_on_hub

PIECE_SECONDS = 30  # the most that a network hears at once. Whisper takes exactly this, so it is padded


def import_transformers() -> Any:
    try:
        import transformers
    except ImportError:
        raise CsiError('This model needs transformers. In csi\'s folder, run: pip install ".[encoders]"') from None
    transformers.logging.set_verbosity_error()  # it lists the unused weights of every checkpoint
    transformers.logging.disable_progress_bar()
    return transformers


def _load(part: str, model: str, use: Use, **options: Any) -> Any:
    """Hugging Face's cache is tried first, so that a compute node does not wait for a network that it lacks."""
    load = functools.partial(getattr(import_transformers(), part).from_pretrained, model, trust_remote_code=False)
    with suppress(OSError, ValueError):
        return load(local_files_only=True, **options)
    try:
        return load(**options)
    except (OSError, ValueError) as error:
        reason = str(error).partition("\n")[0]
        mend = "Check its name, or download it where there is a network and name its folder."
        raise CsiError(f"The {use.noun} {model} cannot be loaded: {reason}\n{mend}") from None


def load_config(model: str, use: Use) -> Any:
    if not is_on_hub(model):
        check_folder(model, use)
    config = _load("AutoConfig", model, use)
    check_type(model, config.model_type, use)
    return config


def load_network(model: str, config: Any, use: Use) -> Any:
    return _load("AutoModel", model, use, config=config, dtype="float32")


def fetch(model: str) -> None:
    """Fill Hugging Face's cache. Loading fetches just the files that later jobs will ask for."""
    config = load_config(model, AS_FEATURE)
    config.num_hidden_layers = 1
    load_network(model, config, AS_FEATURE)
    with suppress(CsiError):  # a transcriber has no use for it
        _load("AutoFeatureExtractor", model, AS_FEATURE)


@functools.cache
def _frozen(model: str, layer: int) -> tuple[Any, Any]:
    """The model's own front end, and its encoder without the layers after `layer`."""
    config = load_config(model, AS_FEATURE)
    if not -(depth := config.num_hidden_layers) - 1 <= layer <= depth:
        raise CsiError(f"{model} has no layer {layer}. Choose from 0 to {depth}, or count back from -1.")
    network, kept = load_network(model, config, AS_FEATURE), layer % (depth + 1)
    network.encoder.layers = network.encoder.layers[:kept]
    is_whisper = config.model_type == "whisper"
    if kept < depth and (is_whisper or getattr(config, "do_stable_layer_norm", False)):
        network.encoder.layer_norm = torch.nn.Identity()  # in these, it follows the last layer
    device = "cuda" if torch.cuda.is_available() else "cpu"
    return _load("AutoFeatureExtractor", model, AS_FEATURE), (network.encoder if is_whisper else network).to(device)


def states(samples: np.ndarray, rate: int, model: str, layer: int) -> np.ndarray:
    """What transformers calls `hidden_states[layer]`, from equal pieces of the track: (frames, size)."""
    try:
        return _states(samples, rate, model, layer)
    except torch.OutOfMemoryError:
        raise CsiError(f"The GPU ran out of memory. Each worker holds {model}, so allow fewer cores.") from None


@torch.no_grad()
def _states(samples: np.ndarray, rate: int, model: str, layer: int) -> np.ndarray:
    front_end, network = _frozen(model, layer)
    if front_end.sampling_rate != rate:
        raise CsiError(f"{model} hears {front_end.sampling_rate} samples a second. Set its feature's sample_rate so.")
    found = []
    for piece in np.array_split(samples, math.ceil(len(samples) / rate / PIECE_SECONDS)):
        heard = front_end(piece, sampling_rate=rate, return_tensors="pt")[front_end.model_input_names[0]]
        frames = network(heard.to(network.device)).last_hidden_state[0]
        sounding = len(piece) / getattr(front_end, "n_samples", len(piece))  # the rest is Whisper's padding
        found.append(frames[: round(sounding * len(frames))].cpu().numpy())
    return np.concatenate(found)
