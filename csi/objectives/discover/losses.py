"""DisCover's two objectives, which training steps in turn: `losses` is Eq. 18 and `critic_losses` is Eq. 19.

The paper leaves the scale of each term open. Under `reading: literal` each is as large as it comes out, which collapses
the embedding. Under `balanced` the embedding is centred (`models.centring`), and the terms have the scales below,
whatever the sizes of the embedding, the factors and the batch. docs/reference/discover.md gives the reasons.

The paper does not say what trains q(z) in Eq. 8. With `knowledge: fixed` Eq. 19 does, like the rest of the estimator.
With `learned` the task does, and on a small set it can then name the works from F0 alone and starve the encoder.

The task of Eq. 17 may be any objective. If it reads segments, the added terms see each crop's own embedding, and the
segments get their crop's mask and knowledge.
"""

from typing import cast

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, mse_loss

from csi.objectives import factor_key, settings_of, task_of
from csi.objectives.discover import Settings, gadm, kdm
from csi.objectives.objective import Batch, Losses, Objective, Sizes, build_objective, perceptron
from csi.settings import Run

# Eq. 17 sums the task over the paper's batch, where the other terms are means. Our task is a mean, so they shrink.
PAPER_BATCH, PAPER_SIZE = 32, 300
INFORMATION_SCALE = PAPER_SIZE / PAPER_BATCH  # of the bound for one element of the factor
ALIGNMENT_SCALE = 1 / PAPER_BATCH
TRANSITION_SCALE = 4 / PAPER_BATCH  # of the cost between unit vectors. Chosen on validation data: more drowns KDM


class DisCover(Objective):
    def __init__(self, run: Run, sizes: Sizes) -> None:
        super().__init__(run, sizes)
        settings: Settings = settings_of(run)
        self.settings, self.factors = settings, list(map(factor_key, settings.factors))
        self.with_network = [factor_key(factor) for factor in settings.factors if settings.has_network(factor)]
        self.heads["task"] = task = build_objective(task_of(run), sizes)
        self.versions = max(task.versions, 2 if settings.gadm or settings.given_work else 1)
        self.reads, self.decoupled = task.reads, task.decoupled
        self.guessing, self.capturable = task.guessing, task.capturable
        self.balanced = settings.reading == "balanced"
        self.learned = settings.knowledge == "learned"
        if self.balanced:
            self.remedy = "Lower discover.transition_weight and discover.information_weight, or training.learning_rate."
        else:
            self.remedy = "Remove `reading: literal` from discover, or lower discover.transition_weight."
        self.strength = nn.Buffer(torch.ones(()), persistent=False)  # a tensor, so that a CUDA graph sees it change
        size = sizes.embedding
        for name, raw in sizes.factors.items():
            if name in self.with_network:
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

    def observed(self, name: str, embedding: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
        """x, and z as a constant. Given the work, they are taken within it."""
        factor = self.heads[name](batch[name]).detach() if self.learned else batch[name]
        if self.settings.given_work:
            return kdm.within_work(embedding), kdm.within_work(factor)
        return embedding, factor

    def information(self, name: str, embedding: Tensor, batch: Batch) -> Tensor:
        """Eq. 3 or 4."""
        embedding, factor = self.observed(name, embedding, batch)
        if name in self.with_network:
            mean, log_variance = self.critics[name](embedding)
            bound = kdm.information_bound(mean, log_variance, factor)
        else:
            bound = kdm.linear_bound(embedding, factor, batch["work"])
        return INFORMATION_SCALE * bound / factor.shape[1] if self.balanced else bound

    def transition(self, masked: Tensor) -> Tensor:
        """Eq. 16."""
        distance = self.settings.distance
        one, other = (gadm.unit_length(masked, distance) if self.balanced else masked).chunk(2)
        cost = gadm.transition_cost(one, other, distance).mean()
        return TRANSITION_SCALE * cost if self.balanced else cost

    def alignment(self, embedding: Tensor) -> Tensor:
        """Eq. 15."""
        loss = gadm.alignment_loss(self.critics["discriminator"](embedding))
        return ALIGNMENT_SCALE * loss if self.balanced else loss

    def task_losses(self, masked: Tensor, batch: Batch) -> Losses:
        """Eq. 17, of the masked embedding fused with what is known of F0."""
        if "gate" in self.heads:
            project = self.heads["f0"] if self.learned else self.critics["prediction"]
            masked = kdm.fuse(masked, self.for_segments(project(batch["f0"])).expand_as(masked), self.heads["gate"])
        return cast(Objective, self.heads["task"]).losses(masked, batch)

    def of_crops(self, embedding: Tensor) -> Tensor:
        return embedding if self.reads == "crops" else embedding[:, 0]

    def for_segments(self, of_crops: Tensor) -> Tensor:
        return of_crops if self.reads == "crops" else of_crops[:, None]

    def losses(self, embedding: Tensor, batch: Batch) -> Losses:
        settings, masked = self.settings, embedding
        embedding = self.of_crops(embedding)
        if settings.gadm:
            masked = masked * self.for_segments(gadm.pair_masks(embedding, settings.distance, settings.mask_ratio))
        terms = self.task_losses(masked, batch)
        for name in self.factors:
            bound = self.information(name, embedding, batch)
            terms[f"information_{name}"] = self.strength * settings.information_weight * bound
        if "cluster" in self.heads:  # Eq. 9 shapes q(z)
            logits = self.heads["cluster"](self.heads["timbre"](batch["timbre"]))
            terms["cluster"] = cross_entropy(logits, batch["cluster"])
        if settings.gadm:
            terms["transition"] = self.strength * settings.transition_weight * self.transition(self.of_crops(masked))
        if "discriminator" in self.critics:
            terms["alignment"] = self.strength * settings.alignment_weight * self.alignment(embedding)
        return terms

    def critic_losses(self, embedding: Tensor, batch: Batch) -> Losses:
        embedding = self.of_crops(embedding.detach())
        terms = {}
        for name in self.with_network:
            seen, factor = self.observed(name, embedding, batch)
            mean, log_variance = self.critics[name](seen)
            terms[f"estimator_{name}"] = kdm.estimator_loss(mean, log_variance, factor)
            if name == "timbre" and "cluster" in self.critics:  # Eq. 9 supervises the estimator
                of_work = batch["timbre"] - factor  # zero unless the work is given
                terms["cluster"] = cross_entropy(self.critics["cluster"](of_work + mean), batch["cluster"])
        if "prediction" in self.critics:  # Eq. 6 as printed, q(x | z), with unit variance
            terms["prediction"] = mse_loss(self.critics["prediction"](batch["f0"]), embedding)
        if "discriminator" in self.critics:
            judge = self.critics["discriminator"]
            masked = gadm.decompose(embedding, self.settings.distance, self.settings.mask_ratio)
            terms["discriminator"] = gadm.discriminator_loss(judge(masked), judge(embedding))
        return terms
