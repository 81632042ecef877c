"""A speech encoder from Hugging Face: wav2vec 2.0, HuBERT, WavLM or data2vec."""

import json
from typing import Any

from torch import Tensor, nn
from torch.nn.functional import layer_norm

from csi.features.checkpoints import AS_TRANSCRIBER
from csi.features.pretrained import import_transformers, load_config, load_network
from csi.singing.heads import Semitones
from csi.singing.settings import SungRun


def starting_network(run: SungRun) -> Any:
    config = load_config(run.encoder, AS_TRANSCRIBER)
    config.num_hidden_layers = min(config.num_hidden_layers, run.training.layers or config.num_hidden_layers)
    config.apply_spec_augment, config.layerdrop = False, 0.0  # a masked frame would hide an onset
    return load_network(run.encoder, config, AS_TRANSCRIBER)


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
            self.network = starting_network(run)
        config = self.network.config
        self.architecture = json.loads(config.to_json_string())
        self.size, self.hop, seen = config.hidden_size, 1, 1
        for kernel, stride in zip(config.conv_kernel, config.conv_stride, strict=True):
            seen, self.hop = seen + (kernel - 1) * self.hop, self.hop * stride
        self.context = seen // 2

    def forward(self, samples: Tensor) -> Tensor:
        return layer_norm(self.network(samples).last_hidden_state, (self.size,))
