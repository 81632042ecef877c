"""An encoder with its head, and its file.

An encoder turns `2 * context + 1 + (frames - 1) * hop` samples into (batch, frames, `size`); frame t is centred on
sample `context + t * hop`. Long audio goes through it `piece` frames at a time, with `overlap` more on each side.
"""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from csi.errors import CsiError
from csi.models.files import load_weights, write_file
from csi.models.headers import model_file, read_file
from csi.settings import from_plain, imported
from csi.singing.settings import SHIPPED, SungRun, transcriber_spec


class Transcriber(nn.Module):
    def __init__(self, run: SungRun, architecture: dict[str, Any] | None = None) -> None:
        super().__init__()
        self.run, self.rate = run, transcriber_spec(run.encoder).rate
        build = imported(transcriber_spec(run.encoder).reference)
        self.encoder: Any = build(run, architecture) if architecture else build(run)
        heads = 2 if run.method == "dind" else 1
        self.heads: Any = nn.ModuleList(self.encoder.head(self.encoder.size) for _ in range(heads))
        self.frame_rate: float = self.rate / self.encoder.hop
        self.eval()

    def span(self, frames: int) -> int:
        """The samples that give so many frames."""
        return 2 * self.encoder.context + 1 + (frames - 1) * self.encoder.hop

    def logits(self, frames: Tensor, group: Tensor | None = None) -> Tensor:
        """The mean of the heads. In training, DInD gives a piece of group 0 or 1 to that group's head alone."""
        each = torch.stack([head(frames) for head in self.heads]).float()
        if group is None or len(each) == 1:
            return each.mean(0)
        return torch.lerp(each[0], each[1], group[:, None, None])

    def forward(self, samples: Tensor) -> Tensor:
        """(batch, frames, 3): the chance of an onset, that of silence, and the pitch voted for, or 0."""
        logits = self.logits(self.encoder(samples))
        return torch.cat([logits[..., :2].sigmoid(), self.heads[0].pitch(logits)[..., None]], -1)


def save_transcriber(model: Transcriber, path: Path) -> None:
    architecture = getattr(model.encoder, "architecture", None)
    write_file(path, "transcriber", model.state_dict(), run=model.run, architecture=architecture)


def load_transcriber(source: str | Path) -> Transcriber:
    """From a built-in name, a run's folder or a model file."""
    path = model_file(source)
    if not path.is_file():
        raise CsiError(f"There is no model at {path}. Name a run's folder, a model file, or {', '.join(SHIPPED)}.")
    weights, described = read_file(path, "transcriber", "pt")
    model = Transcriber(from_plain(SungRun, described["run"]), described["architecture"])
    load_weights(model, weights, path)
    return model
