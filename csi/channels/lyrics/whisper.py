"""Whisper's network (Radford et al., 2022), for inference alone, from the weights that transformers saves.

It is written out here for speed. A window that has ended leaves its batch, nothing is copied from one token to the
next, and the products are in 16 bits where the hardware has them. The tests hold it against transformers.
"""

import json
import re
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn.functional import conv1d, gelu, layer_norm, linear, scaled_dot_product_attention

from csi.channels.lyrics.hearing import RATE, WINDOW
from csi.models.devices import cpu_has_bf16

FFT, HOP = 400, 160  # samples
HEAD = 64  # values in each head of attention, at every size
MATRIX = re.compile(r"(_proj|fc\d|logits)\.weight")


def quick_dtype(device: torch.device) -> torch.dtype:
    if device.type == "cuda":
        return torch.float16
    return torch.bfloat16 if cpu_has_bf16() else torch.float32


def _heads(states: Tensor) -> Tensor:
    """(windows, steps, width) to (windows, heads, steps, HEAD)."""
    return states.unflatten(2, (-1, HEAD)).transpose(1, 2)


class Whisper:
    def __init__(self, folder: Path, device: torch.device, dtype: torch.dtype) -> None:
        from librosa.filters import mel

        self.device, self.dtype = device, dtype
        self.config = json.loads((folder / "config.json").read_text())
        stored = load_file(folder / "model.safetensors")
        self._weights = {name.removeprefix("model."): each.to(device, dtype) for name, each in stored.items()}
        self._mel = torch.from_numpy(mel(sr=RATE, n_fft=FFT, n_mels=self.config["num_mel_bins"])).to(device)
        self._weights["logits.weight"] = self.embedding("decoder.embed_tokens")
        self._packed = device.type == "cpu" and dtype == torch.bfloat16
        if self._packed:  # in the order that the processor's matrix unit reads, or each product would sort them anew
            for name in filter(MATRIX.search, self._weights):
                self._weights[name] = torch.ops.mkldnn._reorder_linear_weight(self._weights[name])

    def _layer(self, name: str) -> tuple[Tensor, Tensor | None]:
        return self._weights[f"{name}.weight"], self._weights.get(f"{name}.bias")

    def linear(self, name: str, states: Tensor) -> Tensor:
        if self._packed:
            return torch.ops.mkldnn._linear_pointwise(states, *self._layer(name), "none", [], "")
        return linear(states, *self._layer(name))

    def norm(self, name: str, states: Tensor) -> Tensor:
        return layer_norm(states, states.shape[-1:], *self._layer(name))

    def keys_and_values(self, name: str, states: Tensor) -> Tensor:
        """(2, windows, heads, steps, HEAD)"""
        return torch.stack([_heads(self.linear(f"{name}.{each}_proj", states)) for each in "kv"])

    def attend(self, name: str, states: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        attended = scaled_dot_product_attention(_heads(self.linear(f"{name}.q_proj", states)), keys, values)
        return self.linear(f"{name}.out_proj", attended.transpose(1, 2).flatten(2))

    def feed_forward(self, layer: str, states: Tensor) -> Tensor:
        hidden = self.linear(f"{layer}.fc1", self.norm(f"{layer}.final_layer_norm", states))
        return self.linear(f"{layer}.fc2", gelu(hidden))

    def embedding(self, name: str) -> Tensor:
        return self._weights[f"{name}.weight"]

    def log_mel(self, samples: np.ndarray) -> Tensor:
        """(bands, frames) of one window, which silence fills up."""
        padded = torch.from_numpy(np.pad(samples, (0, WINDOW * RATE - len(samples)))).to(self.device)
        spectrum = torch.stft(padded, FFT, HOP, window=torch.hann_window(FFT, device=self.device), return_complex=True)
        level = (self._mel @ spectrum[:, :-1].abs().square()).clamp(min=1e-10).log10()
        return (level.maximum(level.max() - 8) + 4) / 4

    def encode(self, samples: np.ndarray) -> Tensor:
        """(1, steps, width) of one window. Several at once would be no quicker on a CPU."""
        states = gelu(conv1d(self.log_mel(samples)[None].to(self.dtype), *self._layer("encoder.conv1"), padding=1))
        states = gelu(conv1d(states, *self._layer("encoder.conv2"), stride=2, padding=1))
        states = states.mT.contiguous() + self.embedding("encoder.embed_positions")
        for number in range(self.config["encoder_layers"]):
            layer = f"encoder.layers.{number}"
            name, normal = f"{layer}.self_attn", self.norm(f"{layer}.self_attn_layer_norm", states)
            states += self.attend(name, normal, *self.keys_and_values(name, normal))
            states += self.feed_forward(layer, states)
        return self.norm("encoder.layer_norm", states)


class Decoder:
    """Some encoded windows, and the tokens that each has been given so far, up to the `longest`."""

    def __init__(self, whisper: Whisper, encoded: Tensor, longest: int) -> None:
        self._whisper, self.length = whisper, 0
        self._layers = [f"decoder.layers.{number}" for number in range(whisper.config["decoder_layers"])]
        self._heard = [whisper.keys_and_values(f"{layer}.encoder_attn", encoded) for layer in self._layers]
        self._written = [each.new_empty(*each.shape[:3], longest, HEAD) for each in self._heard]
        self.windows = list(range(len(encoded)))  # those that are left, in the order of the rows

    def step(self, tokens: list[int]) -> Tensor:
        """Gives each row one more token. Returns the (rows, vocabulary) logits of the next."""
        whisper, rows, at = self._whisper, len(self.windows), self.length
        vocabulary = whisper.embedding("decoder.embed_tokens")
        states = vocabulary[tokens][:, None] + whisper.embedding("decoder.embed_positions")[at]
        for layer, heard, written in zip(self._layers, self._heard, self._written, strict=True):
            normal = whisper.norm(f"{layer}.self_attn_layer_norm", states)
            written[:, :rows, :, at : at + 1] = whisper.keys_and_values(f"{layer}.self_attn", normal)
            states += whisper.attend(f"{layer}.self_attn", normal, *written[:, :rows, :, : at + 1])
            normal = whisper.norm(f"{layer}.encoder_attn_layer_norm", states)
            states += whisper.attend(f"{layer}.encoder_attn", normal, *heard[:, :rows])
            states += whisper.feed_forward(layer, states)
        self.length += 1
        return whisper.linear("logits", whisper.norm("decoder.layer_norm", states[:, 0])).float()

    def drop(self, window: int) -> None:
        """The last row takes its place."""
        row, last = self.windows.index(window), len(self.windows) - 1
        if row != last:
            for each in self._heard + self._written:
                each[:, row] = each[:, last]
        self.windows[row] = self.windows[last]
        self.windows.pop()
