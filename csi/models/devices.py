"""Which device to use, and getting arrays there."""

import ctypes
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from csi.errors import CsiError

ALLOTTED = ("SLURM_STEP_GPUS", "SLURM_JOB_GPUS", "SLURM_GPUS_ON_NODE", "SLURM_GPUS")  # set in a job that has a GPU
HIDDEN = ("", "-1", "NoDevFiles")  # as CUDA_VISIBLE_DEVICES
MEND = "Install a PyTorch that fits the GPU and its driver (docs/guides/cluster.md), or set training.device to cpu."
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_MMAP_MAX = -1, -3, -4  # glibc's settings of malloc

log = logging.getLogger(__name__)


def gpu_fault(device: torch.device) -> str:
    """Why PyTorch cannot compute on this GPU, if it cannot."""
    try:
        torch.ones(1, device=device).item()  # a GPU that is too old for the build is `available`, and fails only here
    except (RuntimeError, AssertionError) as error:
        reason = str(error).partition("\n")[0].partition(". ")[0].rstrip(".")
        if "out of memory" in reason:
            raise CsiError("The GPU ran out of memory. Free some, or hide it with CUDA_VISIBLE_DEVICES=.") from error
        build = f"CUDA {torch.version.cuda}" if torch.version.cuda else "no CUDA"
        return f"PyTorch {torch.__version__}, built for {build}, cannot use it: {reason}"
    return ""


def has_gpu() -> bool:
    """Whether or not PyTorch can use it. Its count comes from the driver's own library, whatever that one's age."""
    if torch.cuda.is_available() or torch.cuda.device_count() or "CUDA_VISIBLE_DEVICES" in os.environ:
        return True
    return "SLURM_JOB_ID" not in os.environ and any(Path("/dev").glob("nvidia[0-9]*"))


def automatic_device() -> torch.device:
    """A job that waited for a GPU stops rather than spend its hours on the CPU. Elsewhere a warning is enough."""
    allotted = any(os.environ.get(name) for name in ALLOTTED)
    if os.environ.get("CUDA_VISIBLE_DEVICES") in HIDDEN or not (allotted or has_gpu()):
        return torch.device("cpu")
    if not (fault := gpu_fault(torch.device("cuda"))):
        return torch.device("cuda")
    if allotted:
        raise CsiError(f"This job was given a GPU, but {fault}.\n{MEND}")
    log.warning("The CPU is used. This machine has a GPU, but %s.\n%s CUDA_VISIBLE_DEVICES= hides it.", fault, MEND)
    return torch.device("cpu")


def choose_device(name: str) -> torch.device:
    """A GPU that is named by its number becomes the current one."""
    if name == "auto":
        return automatic_device()
    device = torch.device(name)
    if device.type != "cuda":
        return device
    if (device.index or 0) >= torch.cuda.device_count():
        raise CsiError(f"training.device is {name}, but PyTorch finds no such GPU here. Use auto or cpu.")
    if fault := gpu_fault(device):
        raise CsiError(f"training.device is {name}, but {fault}.\n{MEND}")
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
    flags = Path("/proc/cpuinfo")  # PyTorch 2.10, which envs/cuda.yaml allows, has no public way to ask
    return flags.exists() and "avx512_bf16" in flags.read_text()


def send(array: np.ndarray, device: torch.device) -> Tensor:
    """Copy to the device without waiting for the work queued on it."""
    tensor = torch.from_numpy(array)
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor


@contextmanager
def reusing_memory(device: torch.device) -> Iterator[None]:
    """On a CPU, keep what one pass through a network frees for the next.

    glibc hands every large tensor back to the system, and faulting its pages in again takes a third of a pass.
    """
    libc = ctypes.CDLL(None)
    if device.type != "cpu" or not hasattr(libc, "malloc_trim"):
        yield
        return
    libc.mallopt(M_MMAP_MAX, 0)
    libc.mallopt(M_TRIM_THRESHOLD, -1)
    try:
        yield
    finally:  # to the values that glibc settles on by itself
        for setting, value in (M_MMAP_MAX, 1 << 16), (M_MMAP_THRESHOLD, 1 << 25), (M_TRIM_THRESHOLD, 1 << 26):
            libc.mallopt(setting, value)
        libc.malloc_trim(0)
