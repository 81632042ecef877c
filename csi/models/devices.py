"""Which device to use, and getting arrays there."""

import numpy as np
import torch
from torch import Tensor

from csi.errors import CsiError


def choose_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise CsiError(f"training.device is {name}, but PyTorch finds no such GPU here. Use auto or cpu.")
    return device


def cpu_has_bf16() -> bool:
    """Without such instructions, bfloat16 is far slower than float32."""
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def send(array: np.ndarray, device: torch.device) -> Tensor:
    """Copy to the device without waiting for the work queued on it."""
    tensor = torch.from_numpy(array)
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor
