"""Which device to use, and getting arrays there."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor

from csi.errors import CsiError


def choose_device(name: str) -> torch.device:
    """A GPU that is named by its number becomes the current one."""
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise CsiError(f"training.device is {name}, but PyTorch finds no such GPU here. Use auto or cpu.")
    if device.index is not None:
        torch.cuda.set_device(device)
    return device


@contextmanager
def enough_memory(mend: str = "Free some, or hide it with CUDA_VISIBLE_DEVICES= to use the CPU.") -> Iterator[None]:
    """A full GPU is no bug, so it gets a message and no traceback."""
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise CsiError(f"The GPU ran out of memory. {mend}") from error


def device_name(device: torch.device) -> str:
    return torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu"


def cpu_has_bf16() -> bool:
    """Without such instructions, bfloat16 is far slower than float32."""
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def send(array: np.ndarray, device: torch.device) -> Tensor:
    """Copy to the device without waiting for the work queued on it."""
    tensor = torch.from_numpy(array)
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor
