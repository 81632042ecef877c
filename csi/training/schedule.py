"""Adam with a learning rate that a captured CUDA graph can still read, and the schedules that set it."""

import math
from dataclasses import dataclass

import torch
from torch import nn

from csi.settings import Training

PATIENCE, FACTOR, FLOOR = 2, 0.8, 5e-6  # CQTNet's
WARM_UP = 0.05  # of all steps, under the cosine schedule


def adam(parameters: list[nn.Parameter], training: Training, device: torch.device, decoupled: bool) -> torch.optim.Adam:
    trained = [each for each in parameters if each.requires_grad]
    rate = torch.tensor(training.learning_rate, device=device)
    return (torch.optim.AdamW if decoupled else torch.optim.Adam)(
        trained, rate, weight_decay=training.weight_decay, fused=True, capturable=device.type == "cuda"
    )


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
