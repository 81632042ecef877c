"""Which type of number a training computes in. The weights are always float32."""

import logging

import torch

from csi.models.devices import cpu_has_bf16, device_name
from csi.settings import Precision

TENSOR_CORES = (7, 0)  # the compute capability from which float16 is faster than float32: Volta and Turing

log = logging.getLogger(__name__)


def number_type(asked: Precision, device: torch.device, scales_loss: bool) -> torch.dtype:
    """float16 is only for a task that `scales_loss`, since its small gradients would otherwise round to zero."""
    reason = ""
    if asked in ("float32", "bf16"):
        chosen = torch.float32 if asked == "float32" else torch.bfloat16
    elif device.type != "cuda":
        chosen = torch.bfloat16 if asked == "fastest" and cpu_has_bf16() else torch.float32
    elif torch.cuda.is_bf16_supported(including_emulation=False):
        chosen = torch.bfloat16
    else:
        pays = scales_loss and torch.cuda.get_device_capability(device) >= TENSOR_CORES
        chosen, reason = torch.float16 if pays else torch.float32, ", since this GPU has no bfloat16"
    name = str(chosen).removeprefix("torch.") + (" with loss scaling" if chosen == torch.float16 else "")
    log.info("Training on %s in %s%s.", device_name(device), name, reason)
    return chosen


def computing_in(dtype: torch.dtype, device: torch.device) -> torch.autocast:
    mixed = dtype != torch.float32
    return torch.autocast(device.type, dtype if mixed else None, enabled=mixed, cache_enabled=False)
