"""A speech encoder from Hugging Face: wav2vec 2.0, HuBERT, WavLM or data2vec."""

import json
from contextlib import suppress
from typing import Any

from torch import Tensor, nn
from torch.nn.functional import layer_norm

from csi.errors import CsiError
from csi.singing.checkpoints import check_folder, check_type, is_fetched
from csi.singing.heads import Semitones
from csi.singing.settings import SungRun, SungTraining


def import_transformers() -> Any:
    try:
        import transformers
    except ImportError:
        raise CsiError('This encoder needs transformers. In csi\'s folder, run: pip install ".[encoders]"') from None
    transformers.logging.set_verbosity_error()  # it lists the unused weights of every checkpoint
    transformers.logging.disable_progress_bar()
    return transformers


def load_network(run: SungRun, offline: bool) -> Any:
    transformers = import_transformers()
    config = transformers.AutoConfig.from_pretrained(run.encoder, trust_remote_code=False, local_files_only=offline)
    check_type(run.encoder, config.model_type)
    config.num_hidden_layers = min(config.num_hidden_layers, run.training.layers or config.num_hidden_layers)
    config.apply_spec_augment, config.layerdrop = False, 0.0  # a masked frame would hide an onset
    return transformers.AutoModel.from_pretrained(run.encoder, config=config, dtype="float32", local_files_only=offline)


def fetch_network(run: SungRun) -> Any:
    """Hugging Face's cache is tried first, so that a compute node does not wait for a network that it lacks."""
    if not is_fetched(run.encoder):
        check_folder(run.encoder)
    with suppress(OSError, ValueError):
        return load_network(run, offline=True)
    try:
        return load_network(run, offline=False)
    except (OSError, ValueError) as error:
        reason = str(error).partition("\n")[0]
        mend = "Check its name, or download it where there is a network and name its folder."
        raise CsiError(f"The encoder {run.encoder} cannot be loaded: {reason}\n{mend}") from None


def fetch_encoder(encoder: str) -> None:
    """Fill Hugging Face's cache. Loading fetches just the files that training will ask for."""
    fetch_network(SungRun(encoder, training=SungTraining(layers=1)))


class Pretrained(nn.Module):
    head = Semitones
    piece, overlap = 200, 25  # 5 s at a time, as in training

    def __init__(self, run: SungRun, architecture: dict[str, Any] | None = None) -> None:
        """With the `architecture` that a model file keeps, nothing is downloaded."""
        super().__init__()
        library = import_transformers()
        if architecture:
            self.network = library.AutoModel.from_config(library.AutoConfig.for_model(**architecture))
        else:
            self.network = fetch_network(run)
        config = self.network.config
        self.architecture = json.loads(config.to_json_string())
        self.size, self.hop, seen = config.hidden_size, 1, 1
        for kernel, stride in zip(config.conv_kernel, config.conv_stride, strict=True):
            seen, self.hop = seen + (kernel - 1) * self.hop, self.hop * stride
        self.context = seen // 2

    def forward(self, samples: Tensor) -> Tensor:
        return layer_norm(self.network(samples).last_hidden_state, (self.size,))
