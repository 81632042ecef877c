import math

import pytest
import torch

from csi.objectives.contrastive import info_nce


@pytest.mark.parametrize("segments", [1, 3])
def test_against_a_plain_loop(segments):
    vectors = torch.randn(6, segments, 5, generator=torch.Generator().manual_seed(0))
    works = [0, 1, 0, 0, 1, 0]  # two pairs share a work, and are no negatives to each other
    losses = []
    for crop in range(6):
        partner = (crop + 3) % 6
        for segment in vectors[crop]:
            weights = [math.exp(torch.cosine_similarity(segment, other, 1).max() / 0.2) for other in vectors]
            rivals = sum(weight for weight, work in zip(weights, works, strict=True) if work != works[crop])
            losses.append(-math.log(weights[partner] / (weights[partner] + rivals)))
    assert info_nce(vectors, torch.tensor(works), 0.2).item() == pytest.approx(sum(losses) / len(losses), rel=1e-4)
