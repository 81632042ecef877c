import numpy as np
import torch
from torch import nn

from csi.models.centring import MOMENTUM, WINDOW, Centring


@torch.no_grad()
def test_a_full_batch_is_batch_normalised():
    torch.manual_seed(0)
    ours, theirs = Centring(6), nn.BatchNorm1d(6, affine=False, momentum=MOMENTUM)
    for _ in range(50):
        batch = 5 + 3 * torch.randn(8 * WINDOW, 6)
        np.testing.assert_allclose(ours(batch), theirs(batch), rtol=1.3e-6, atol=1e-5)
    np.testing.assert_allclose(ours.eval()(batch), theirs.eval()(batch), rtol=0.01, atol=1e-3)


def test_a_batch_of_one_work_keeps_what_its_versions_share():
    torch.manual_seed(0)
    centring, offset = Centring(200), 50 * torch.randn(200)
    for _ in range(40):
        pair = centring(offset + torch.randn(200) + 0.1 * torch.randn(2, 200))
    assert torch.cosine_similarity(pair[0], pair[1], dim=0) > 0.9
    assert torch.cosine_similarity(pair[0], offset, dim=0).abs() < 0.3
