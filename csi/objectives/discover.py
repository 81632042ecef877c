"""DisCover's two objectives, which training steps in turn: `losses` is Eq. 18 and `critic_losses` is Eq. 19.

The paper does not say what trains q(z) in Eq. 8. With `knowledge: fixed` Eq. 19 does, like the rest of the estimator.
With `learned` the task does, and on a small set it can then name the works from F0 alone and starve the encoder.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, mse_loss

from csi.objectives import gadm, kdm
from csi.objectives.classification import Classification
from csi.objectives.objective import Batch, Losses, Sizes, perceptron
from csi.settings import Discover, Run


class DisCover(Classification):
    def __init__(self, run: Run, sizes: Sizes) -> None:
        super().__init__(run, sizes)
        self.settings = settings = run.discover or Discover()
        self.paired = settings.gadm
        self.learned = settings.knowledge == "learned"
        self.strength = nn.Buffer(torch.ones(()), persistent=False)  # a tensor, so that a CUDA graph sees it change
        size = sizes.embedding
        for name, raw in sizes.factors.items():
            self.critics[name] = kdm.Estimator(size, size if self.learned else raw)
            if self.learned:  # q(z), on the scale of the embedding
                self.heads[name] = perceptron(raw, size).append(nn.LayerNorm(size, elementwise_affine=False))
        if settings.tradeoff and "f0" in sizes.factors:
            self.heads["gate"] = kdm.Gate(size)
            if not self.learned:
                self.critics["prediction"] = perceptron(sizes.factors["f0"], size)
        if sizes.clusters and self.learned:
            self.heads["cluster"] = nn.Linear(size, sizes.clusters)
        elif sizes.clusters:
            self.critics["cluster"] = nn.Linear(sizes.factors["timbre"], sizes.clusters)
        if settings.gadm and settings.alignment_weight:
            self.critics["discriminator"] = perceptron(size, 1)

    def advance(self, done: float) -> None:
        """Nothing in the first half of the warm-up, then a straight rise."""
        if warm_up := self.settings.warm_up:
            self.strength.fill_(min(1, max(0, 2 * done / warm_up - 1)))

    def factor(self, name: str, batch: Batch) -> Tensor:
        """z, as a constant."""
        return self.heads[name](batch[name]).detach() if self.learned else batch[name]

    def masked(self, embedding: Tensor) -> Tensor:
        settings = self.settings
        return gadm.decompose(embedding, settings.distance, settings.mask_ratio) if settings.gadm else embedding

    def losses(self, embedding: Tensor, batch: Batch) -> Losses:
        settings = self.settings
        fused = masked = self.masked(embedding)
        if "gate" in self.heads:
            project = self.heads["f0"] if self.learned else self.critics["prediction"]
            fused = kdm.fuse(masked, project(batch["f0"]), self.heads["gate"])
        terms = super().losses(fused, batch)
        for name in settings.factors:
            mean, log_variance = self.critics[name](embedding)
            bound = kdm.information_bound(mean, log_variance, self.factor(name, batch))
            terms[f"information_{name}"] = self.strength * settings.information_weight * bound
        if "cluster" in self.heads:  # Eq. 9 shapes q(z)
            logits = self.heads["cluster"](self.heads["timbre"](batch["timbre"]))
            terms["cluster"] = cross_entropy(logits, batch["cluster"])
        if settings.gadm:
            one, other = masked.chunk(2)
            cost = gadm.transition_cost(one, other, settings.distance).mean()
            terms["transition"] = self.strength * settings.transition_weight * cost
        if "discriminator" in self.critics:
            logits = self.critics["discriminator"](embedding)
            terms["alignment"] = self.strength * settings.alignment_weight * gadm.alignment_loss(logits)
        return terms

    def critic_losses(self, embedding: Tensor, batch: Batch) -> Losses:
        embedding = embedding.detach()
        terms = {}
        for name in self.settings.factors:
            mean, log_variance = self.critics[name](embedding)
            terms[f"estimator_{name}"] = kdm.estimator_loss(mean, log_variance, self.factor(name, batch))
            if name == "timbre" and "cluster" in self.critics:  # Eq. 9 supervises the estimator
                terms["cluster"] = cross_entropy(self.critics["cluster"](mean), batch["cluster"])
        if "prediction" in self.critics:  # Eq. 6 as printed, q(x | z), with unit variance
            terms["prediction"] = mse_loss(self.critics["prediction"](batch["f0"]), embedding)
        if "discriminator" in self.critics:
            judge = self.critics["discriminator"]
            terms["discriminator"] = gadm.discriminator_loss(judge(self.masked(embedding)), judge(embedding))
        return terms
