"""One training step of each method. For AL and NCAL it is the paper's Algorithm 1; ERM and DInD have no adversary.

A piece's `group` is 0 or 1, or a half if it is in neither.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from csi.singing.settings import ADVERSARIAL
from csi.singing.transcriber import Transcriber

CLIP = 5.0  # the largest norm of a gradient
HIDDEN = 64


class AttributePredictor(nn.Module):
    """Psi: a logit for each frame's group, from the encoder's frame and, if there is one, a condition."""

    def __init__(self, size: int, condition: int) -> None:
        super().__init__()
        self.embeddings = nn.ModuleList(nn.Linear(each, HIDDEN) for each in (size, condition) if each)
        joined = HIDDEN * len(self.embeddings)
        self.judge = nn.Sequential(nn.ReLU(), nn.Linear(joined, HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, 1))

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.judge(torch.cat([embed(x) for embed, x in zip(self.embeddings, inputs, strict=True)], -1))[..., 0]


def attribute_loss(logits: Tensor, group: Tensor) -> Tensor:
    """L_A (Eq. 6): the mean over the frames of the pieces that are in either group."""
    known = (group != 0.5).float()
    each = binary_cross_entropy_with_logits(logits.float(), group[:, None].expand_as(logits), reduction="none")
    return (each.mean(1) * known).sum() / known.sum().clamp_min(1)


def descend(*optimisers: torch.optim.Optimizer) -> None:
    nn.utils.clip_grad_norm_([each for optimiser in optimisers for each in optimiser.param_groups[0]["params"]], CLIP)
    for optimiser in optimisers:
        optimiser.step()
        optimiser.zero_grad()


class Learner:
    """Theta is `model.encoder`, phi `model.heads` and psi `predictor`. Each has an optimiser of that name."""

    def __init__(self, model: Transcriber, device: torch.device) -> None:
        run = model.run
        self.model = model.to(device)
        self.rates = {"theta": run.training.learning_rate, "phi": run.training.head_rate}
        modules = {"theta": model.encoder, "phi": model.heads}
        self.predictor: nn.Module = nn.Identity()
        if run.method in ADVERSARIAL:
            condition = 0 if run.method == "al" else model.heads[0].outputs
            self.predictor = modules["psi"] = AttributePredictor(model.encoder.size, condition).to(device)
            self.rates["psi"] = run.eta3 or 0
        self.optimisers = {
            name: torch.optim.Adam(module.parameters(), self.rates[name], fused=True)
            if name == "theta" or run.training.optimiser == "adam"
            else torch.optim.Adadelta(module.parameters(), self.rates[name], rho=0.95, eps=1e-8)
            for name, module in modules.items()
        }

    def step(self, batch: dict[str, Tensor], probing: bool) -> dict[str, Tensor]:
        model, optimisers, group = self.model, self.optimisers, batch["group"]
        with torch.set_grad_enabled(not probing):
            encoded = model.encoder.train(not probing)(batch["samples"])
        z = encoded.detach().float().requires_grad_()  # gathers the gradient, so the encoder is passed through once
        logits = model.logits(z, group)
        targets = model.heads[0].targets(batch["onset"], batch["pitch"])
        losses = model.heads[0].losses(logits, targets)
        losses["task"] = for_encoder = torch.stack(list(losses.values())).sum()
        if "psi" in optimisers:
            inputs = {"al": [z], "ncal1": [z, targets], "ncal2": [z, logits]}[model.run.method]
            attribute_loss(self.predictor(*(each.detach() for each in inputs)), group).backward()
            descend(optimisers["psi"])
            losses["attribute"] = attribute_loss(self.predictor(*inputs), group)
            for_encoder = losses["task"] - (model.run.lambda_ or 0) * losses["attribute"]
        losses["task"].backward(inputs=list(model.heads.parameters()), retain_graph=not probing)
        if probing:
            descend(optimisers["phi"])
        else:
            encoded.backward(torch.autograd.grad(for_encoder, z)[0].to(encoded.dtype))
            descend(optimisers["phi"], optimisers["theta"])
        return {name: loss.detach() for name, loss in losses.items()}
