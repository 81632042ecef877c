"""A user's own loss as an objective. docs/reference/models.md says what such a class must do, and what it may say."""

import torch
from torch import Tensor

from csi.errors import CsiError
from csi.models.named import build_module, stated
from csi.objectives.objective import Batch, Losses, Objective, Sizes
from csi.settings import Run


class Own(Objective):
    def __init__(self, run: Run, sizes: Sizes) -> None:
        super().__init__(run, sizes)
        self.name = run.objective
        loss = build_module("objective", run.objective, run.objective_args, size=sizes.embedding, works=sizes.works)
        self.heads["loss"] = loss
        self.versions, self.capturable = stated(loss, "versions", 2), stated(loss, "capturable", False)
        self.reads = "windows" if stated(loss, "segments", False) else "crops"
        if self.versions not in (1, *range(2, run.training.batch_size // 2 + 1, 2)):
            allowed = f"1, or an even number up to half of training.batch_size, which is {run.training.batch_size}"
            raise CsiError(f"The objective {self.name} asks for {self.versions!r} versions. It must be {allowed}.")

    def losses(self, embedding: Tensor, batch: Batch) -> Losses:
        found = self.heads["loss"](embedding[:, 1:] if self.reads == "windows" else embedding, batch["work"])
        terms = found if isinstance(found, dict) else {"task": found}
        if "task" not in terms or not all(torch.is_tensor(term) and term.ndim == 0 for term in terms.values()):
            wanted = "a tensor of one number, such as a mean, or a dict of those whose main term is called task"
            raise CsiError(f"The objective {self.name} must return {wanted}.")
        # The prefix keeps a term from taking the place of one that training or DisCover records.
        return {name if name == "task" else f"task_{name}": term for name, term in terms.items()}
