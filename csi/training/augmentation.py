"""A user's own augmentation, which changes each batch of training crops."""

import torch
from torch import Tensor, nn

from csi.errors import CsiError
from csi.models.named import build_module
from csi.settings import Component


class Augmentation(nn.Module):
    def __init__(self, named: Component) -> None:
        super().__init__()
        self.name, self.change = named.name, build_module("augmentation", named.name, named.args)

    @torch.no_grad()
    def forward(self, cqt: Tensor) -> Tensor:
        changed = self.change(cqt)
        if not (torch.is_tensor(changed) and changed.ndim == 3 and changed.shape[:2] == cqt.shape[:2]):
            found = tuple(changed.shape) if torch.is_tensor(changed) else f"a {type(changed).__name__}"
            wanted = f"It must keep the batch and the {cqt.shape[1]} bins."
            raise CsiError(f"The augmentation {self.name} turns {tuple(cqt.shape)} into {found}. {wanted}")
        return changed.float().contiguous()
