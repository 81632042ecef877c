import numpy as np
import pytest
import torch

import csi
from csi.errors import CsiError
from csi.models.encoders import ENCODERS
from csi.models.model import Model, build_encoder
from csi.settings import Run, Training


def encoder(name, width=1.0):
    torch.manual_seed(0)
    return build_encoder(name, width).eval()


def layer_shapes(module, kinds):
    """Each such layer, with the shape of what it gives for 400 frames. An empty batch costs nothing."""
    shapes = {}
    for layer in module.modules():
        if isinstance(layer, kinds):
            layer.register_forward_hook(lambda layer, _, output: shapes.update({layer: tuple(output.shape[1:])}))
    assert module(torch.empty(0, 84, 400)).shape == (0, 300)
    return shapes


def convolution_shapes(module):
    return list(layer_shapes(module, torch.nn.Conv2d).values())


def test_cqtnet_is_the_published_network():
    module = encoder("cqtnet")
    assert sum(each.numel() for each in module.parameters()) == 5_080_428
    shapes = convolution_shapes(module)
    assert [shapes[n] for n in (0, 2, 4, 6, 8, 9)] == [
        *((32, 85, 398), (64, 61, 196), (128, 57, 95), (256, 53, 44), (512, 49, 19), (512, 47, 15))
    ]


def test_tppnet_is_the_published_network():
    module = encoder("tppnet")
    assert sum(each.numel() for each in module.parameters()) == 3_010_796
    expected = [(32, 49, 361), (64, 38, 180), (128, 36, 89), (256, 1, 44), (512, 1, 21), (512, 1, 10)]
    assert convolution_shapes(module) == expected


@pytest.mark.parametrize("name", [name for name, spec in ENCODERS.items() if spec.embeds])
def test_the_stated_shortest_input_is_the_shortest(name):
    module, frames = encoder(name, 0.1), ENCODERS[name].min_frames
    assert module(torch.rand(2, 84, frames)).isfinite().all()
    with pytest.raises(RuntimeError):
        module(torch.rand(2, 84, frames - 1))


@pytest.mark.parametrize("name", ["2dfm", "ki-cnn", "pickinet"])
@pytest.mark.parametrize("semitones", [1, 5, -7])
def test_key_invariance(name, semitones):
    module, cqt = encoder(name, 0.25), torch.rand(1, 84, 140) ** 8
    with torch.no_grad():
        original = module(cqt)
        transposed, scrambled = module(cqt.roll(semitones, 1)), module(cqt[:, torch.randperm(84)])
    assert (transposed - original).norm() < 1e-3 * (scrambled - original).norm()


def test_pickinet_is_cheaper_than_cqtnet():
    def operations(name):
        shapes = layer_shapes(encoder(name), torch.nn.Conv2d | torch.nn.Linear)
        return sum(np.prod(shape) * layer.weight[0].numel() for layer, shape in shapes.items())

    assert operations("pickinet") < operations("cqtnet") / 2


def test_2dfm_against_a_plain_loop():
    cqt = np.random.default_rng(0).random((84, 90))
    chroma = sum(cqt[octave * 12 : octave * 12 + 12] for octave in range(7))
    chroma /= chroma.max(0)
    for column in chroma.T:
        length = np.linalg.norm(column)
        column[:] = (column / length) ** 1.96
        column *= length / np.linalg.norm(column)
    median = np.median([np.abs(np.fft.fft2(chroma[:, at : at + 75])).ravel() for at in range(16)], axis=0)
    found = encoder("2dfm")(torch.tensor(cqt[None]))[0]
    np.testing.assert_allclose(found, median / np.linalg.norm(median), atol=1e-9)


def test_input_is_pooled_in_pairs_and_divided_by_the_maximum():
    stored = np.array([0.1, 0.3, 0.2, 0.6, 1.0], np.float16)[:, None].repeat(84, 1)
    np.testing.assert_allclose(Model(Run("2dfm")).prepare(stored)[:, 0], [0.5, 1], atol=1e-3)


@pytest.mark.parametrize(
    ("name", "message"),
    [("absent:Net", "cannot be imported"), ("os:getcwd", "subclass"), ("torch.nn:Identity", "must turn")],
)
def test_a_users_faulty_encoder_is_named(name, message):
    with pytest.raises(CsiError, match=message):
        Model(Run(name))


@pytest.mark.parametrize("name", ENCODERS)
def test_the_table_knows_the_matching_that_a_model_names(name):
    model = Model(Run(name, training=Training(width=1 / 32)))
    if model.has_frames:
        assert model.matching == "segments"
        model.calibrations = csi.load_model().calibrations
    assert model.matching == ENCODERS[name].matching


@pytest.mark.parametrize("name", [name for name, spec in ENCODERS.items() if spec.embeds])
def test_the_encoders_marked_as_reading_chroma_are_those_that_ignore_octaves(name):
    torch.manual_seed(0)
    module, cqt = encoder(name, 0.1), torch.rand(1, 7, 12, 200) * torch.rand(1, 7, 1, 1) ** 3
    with torch.no_grad():
        one, other = (module.eval()(each.flatten(1, 2)) for each in (cqt, cqt[:, [3, 0, 6, 1, 5, 2, 4]]))
    assert torch.allclose(one, other, rtol=1e-5, atol=1e-7) == ENCODERS[name].chroma
