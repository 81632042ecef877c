"""Each of DisCover's equations against a value worked by hand, or against torch.distributions."""

from math import exp, log, sqrt

import pytest
import torch
from torch import tensor
from torch.distributions import Normal

from csi.objectives.discover import gadm, kdm
from csi.training.pitch import f0_summary


def test_eq_3_by_hand():
    # Matched pairs have no error; each mean is 2 from the other factor: (0 + 4) / 2 / 2.
    assert kdm.information_bound(tensor([[0.0], [2.0]]), torch.zeros(2, 1), tensor([[0.0], [2.0]])) == 1


@pytest.mark.parametrize("seed", range(4))
def test_eq_3_4_and_6_against_the_gaussians_own_likelihood(seed):
    mean, log_variance, factor = torch.randn(3, 7, 5, generator=torch.Generator().manual_seed(seed)).double()
    likelihood = Normal(mean[:, None], (log_variance[:, None] / 2).exp()).log_prob(factor[None]).sum(2)
    matched = likelihood.diag()
    assert kdm.information_bound(mean, log_variance, factor) == pytest.approx((matched - likelihood.mean(1)).mean())
    assert kdm.estimator_loss(mean, log_variance, factor) == pytest.approx(-2 * matched.mean() - 5 * log(2 * torch.pi))


def test_eq_7_and_8():
    gate = torch.nn.Linear(4, 1)
    gate.load_state_dict({"weight": tensor([[log(3), 0, 0, 0]]), "bias": tensor([0.0])})  # a = 3 / 4
    assert kdm.fuse(tensor([[1.0, 2.0]]), tensor([[5.0, -2.0]]), gate)[0].tolist() == pytest.approx([2, 1])


@pytest.mark.parametrize(
    ("distance", "cost", "gradient"),
    [
        ("euclidean", sqrt(20), [2 / sqrt(20), 4 / sqrt(20)]),
        ("manhattan", 6, [1, 1]),
        ("cosine", 0.4, [-0.128, 0.096]),
    ],
)
def test_eq_10_and_11(distance, cost, gradient):
    one, other = tensor([[3.0, 4.0]]), tensor([[1.0, 0.0]])
    assert gadm.transition_cost(one, other, distance).item() == pytest.approx(cost)
    assert gadm.transition_gradient(one, other, distance)[0].tolist() == pytest.approx(gradient)


@pytest.mark.parametrize("distance", ["euclidean", "manhattan", "cosine"])
def test_equal_versions_have_a_finite_gradient(distance):
    assert gadm.transition_gradient(torch.ones(1, 3), torch.ones(1, 3), distance).isfinite().all()


def test_eq_12():
    gradient = tensor([[0.0, log(3), -5.0, -1.0]])
    assert gadm.transition_mask(gradient, 0.5)[0].tolist() == pytest.approx([0.75, 0.25, 1, 1])
    assert gadm.transition_mask(gradient, 0).tolist() == [[1, 1, 1, 1]]
    assert (gadm.transition_mask(torch.randn(2, 300), 0.01) < 1).sum(1).tolist() == [3, 3]


def test_eq_13_masks_both_halves_and_the_mask_is_constant():
    paired = tensor([[3.0, 1.0], [1.0, 2.0]], requires_grad=True)
    masked = gadm.decompose(paired, "euclidean", 0.5)
    assert masked.tolist() == [[0, 1], [1, 0]]
    masked.sum().backward()
    assert paired.grad.tolist() == [[0, 1], [1, 0]]


def test_eq_14_and_15():
    sure, doubtful = tensor([log(9)]), tensor([log(1 / 3)])  # D = 0.9 and 0.25
    assert gadm.discriminator_loss(sure, doubtful).item() == pytest.approx(-log(0.9) - log(0.75))
    assert exp(-gadm.alignment_loss(doubtful).item()) == pytest.approx(0.25)


def test_the_f0_summary():
    hertz = tensor([[160.0, 0, 320, 0], [80, 0, 160, 0], [0, 0, 0, 0]])
    summary = f0_summary(hertz)
    assert summary[0, :3].tolist() == pytest.approx([18 + 12 * log(160 / 150, 2), 6, 0.5])
    assert summary[0, 3:].nonzero().flatten().tolist() == [6, 12]
    assert not summary[2].any()
    blind = f0_summary(tensor([[160.0, 170, 320, 0], [80, 85, 160, 0]]), keep_register=False)
    assert torch.equal(blind[0], blind[1])
