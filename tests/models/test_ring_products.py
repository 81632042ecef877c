"""RingNet's quicker way of embedding, against PyTorch's convolution."""

import pytest
import torch

from csi.models import ringnet
from csi.models.ringnet import RingConvolution


@pytest.fixture(autouse=True)
def at_any_size(monkeypatch):
    monkeypatch.setattr(ringnet, "LARGE", 0)
    torch.manual_seed(0)


def agrees(layer, rows):
    with torch.no_grad():
        quick = layer.eval()(rows)
    return layer._fused is not None and torch.allclose(quick, layer(rows), atol=1e-5)


@pytest.mark.parametrize("step", [1, 2, 3, 5])
@pytest.mark.parametrize(("stride", "frames"), [(1, 1), (1, 9), (2, 8), (2, 9)])
def test_fewer_products_give_the_same_maps(step, stride, frames):
    layer = RingConvolution(5, 7, step, stride)
    layer(3 * torch.randn(4, 5, 12, 9) + 1)  # gives its batch norm something to undo
    assert agrees(layer, torch.randn(1, 5, 12, frames))


def test_they_follow_the_weights_through_training_and_loading():
    layer, rows = RingConvolution(5, 7, 2), torch.randn(1, 5, 12, 9)
    assert agrees(layer, rows)
    layer.train()(rows).relu().sum().backward()
    torch.optim.Adam(layer.parameters(), 0.1, fused=True).step()
    assert agrees(layer, rows)
    layer.load_state_dict(RingConvolution(5, 7, 2).state_dict())
    assert agrees(layer, rows)


def test_a_layer_that_was_made_in_inference_mode_still_embeds():
    with torch.inference_mode():
        assert RingConvolution(5, 7, 2).eval()(torch.randn(1, 5, 12, 9)).shape == (1, 7, 12, 9)


def test_a_layer_of_another_precision_still_embeds():
    with torch.no_grad():
        assert RingConvolution(5, 7, 2).double().eval()(torch.randn(1, 5, 12, 9).double()).dtype == torch.float64
