"""Adam with a learning rate that a captured CUDA graph can still read, and the schedules that set it."""

import math
from dataclasses import dataclass

import torch
from torch import nn

from csi.settings import Training

PATIENCE, FACTOR, FLOOR = 2, 0.8, 5e-6  # CQTNet's
WARM_UP = 0.05  # of all steps, under the cosine schedule


def follow_capture(optimiser: torch.optim.Optimizer, *_: object) -> None:
    """PyTorch insists on this flag in a captured step, and warns of it in any other. A fused step is the same."""
    for group in optimiser.param_groups:
        group["capturable"] = torch.cuda.is_current_stream_capturing()


def adam(parameters: list[nn.Parameter], training: Training, device: torch.device, decoupled: bool) -> torch.optim.Adam:
    trained = [each for each in parameters if each.requires_grad]
    rate = torch.tensor(training.learning_rate, device=device)
    kind = torch.optim.AdamW if decoupled else torch.optim.Adam
    optimiser = kind(trained, rate, weight_decay=training.weight_decay, fused=True)
    if device.type == "cuda":
        optimiser.register_step_pre_hook(follow_capture)
    return optimiser


@dataclass
class Plateau:
    """Lowers the rate once the training loss has not fallen for more than `PATIENCE` epochs."""

    rate: float
    lowest: float = math.inf
    waited: int = 0

    def observe(self, loss: float) -> None:
        self.lowest, self.waited = (loss, 0) if loss < self.lowest else (self.lowest, self.waited + 1)
        if self.waited > PATIENCE:
            self.rate, self.waited = min(self.rate, max(self.rate * FACTOR, FLOOR)), 0


def cosine_share(step: int, steps: int) -> float:
    """The share of the full rate at one step: a short rise, then half a cosine down to nothing."""
    return min(1, (step + 1) / (WARM_UP * steps)) * (1 + math.cos(math.pi * step / steps)) / 2
