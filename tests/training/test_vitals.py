import pytest
import torch
from sklearn.metrics.pairwise import cosine_similarity

from csi.training.vitals import batch_cosine, gradient_shares


@pytest.mark.parametrize("offset", [0, 1, 100])
def test_the_cosine_is_the_mean_over_pairs(offset):
    rows = torch.randn(9, 5, generator=torch.Generator().manual_seed(offset)) + offset
    assert batch_cosine(rows).item() == pytest.approx((cosine_similarity(rows).sum() - 9) / (9 * 8), abs=1e-6)


def test_rows_of_zeros_count_as_all_alike():
    assert batch_cosine(torch.zeros(4, 3)) == 1


def test_shares_by_hand():
    embedding, head = torch.ones(1, 2, requires_grad=True), torch.ones((), requires_grad=True)
    losses = {"long": 9 * embedding[0, 0] + 12 * embedding[0, 1], "short": -5 * embedding[0, 0], "apart": 2 * head}
    shares = {name: share.item() for name, share in gradient_shares(losses, embedding).items()}
    assert shares == {"share_long": 0.75, "share_short": 0.25, "share_apart": 0}
    assert embedding.grad is None
