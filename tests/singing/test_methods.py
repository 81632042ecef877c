"""Algorithm 1: what each update moves, and by which loss."""

import copy

import pytest
import torch
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits

from csi.singing import methods
from csi.singing.heads import Semitones
from csi.singing.methods import Learner, attribute_loss
from csi.singing.settings import ADVERSARIAL, SungRun, SungTraining
from csi.singing.transcriber import Transcriber

RATES = {"theta": 0.01, "phi": 0.02, "psi": 0.5}


def learner_for(method, weight=2.0):
    """With a linear encoder, and plain gradient descent as the algorithm prints it."""
    torch.manual_seed(0)
    model = Transcriber(SungRun("compact", method, training=SungTraining(width=1 / 8), lambda_=weight, eta3=0.5))
    model.encoder, model.heads = nn.Linear(5, 6), nn.ModuleList(Semitones(6) for _ in model.heads)
    model.encoder.size = 6
    learner = Learner(model, torch.device("cpu"))
    for name, optimiser in learner.optimisers.items():
        learner.optimisers[name] = torch.optim.SGD(optimiser.param_groups[0]["params"], RATES[name])
    return learner


def batch_of(groups):
    torch.manual_seed(1)
    shape = len(groups), 7
    labels = {"onset": (torch.rand(shape) < 0.2).float(), "pitch": 60.0 * (torch.rand(shape) < 0.8)}
    return labels | {"samples": torch.randn(*shape, 5), "group": torch.tensor(groups)}


def parts(learner):
    return {"theta": learner.model.encoder, "phi": learner.model.heads, "psi": learner.predictor}


def flat(module):
    return torch.cat([torch.zeros(0), *(each.detach().flatten() for each in module.parameters())])


def as_printed(method, theta, phi, psi, batch, probing):
    """The algorithm line by line, with a fresh pass for every derivative."""

    def losses():
        z = theta(batch["samples"])
        predicted, true = phi[0](z), phi[0].targets(batch["onset"], batch["pitch"])
        l_y = sum(phi[0].losses(predicted, true).values())
        if method == "erm":
            return l_y, 0
        guess = psi(z, *{"al": [], "ncal1": [true], "ncal2": [predicted]}[method])
        return l_y, binary_cross_entropy_with_logits(guess, batch["group"][:, None].expand_as(guess))

    def moved(name, module, loss):
        gradients = torch.autograd.grad(loss, list(module.parameters()))
        return flat(module) - RATES[name] * torch.cat([each.flatten() for each in gradients])

    if method != "erm":
        nn.utils.vector_to_parameters(moved("psi", psi, losses()[1]), psi.parameters())
    l_y, l_a = losses()
    new_theta = flat(theta) if probing else moved("theta", theta, l_y - 2 * l_a)
    return {"theta": new_theta, "phi": moved("phi", phi, losses()[0]), "psi": flat(psi)}


@pytest.mark.parametrize("probing", [True, False])
@pytest.mark.parametrize("method", ["erm", *ADVERSARIAL])
def test_two_steps_are_algorithm_1(method, probing, monkeypatch):
    monkeypatch.setattr(methods, "CLIP", 1e9)
    learner, batch = learner_for(method), batch_of([0.0, 1, 1])
    for _ in range(2):
        before = copy.deepcopy(parts(learner))
        start = {name: flat(module) for name, module in before.items()}
        expected = as_printed(method, *before.values(), batch, probing)
        learner.step(batch, probing)
        for name, module in parts(learner).items():
            assert torch.allclose(flat(module), expected[name], atol=1e-7), name
        moved = {name for name, module in parts(learner).items() if not torch.equal(flat(module), start[name])}
        assert moved == {"phi"} | ({"psi"} if method != "erm" else set()) | (set() if probing else {"theta"})


def test_the_gradient_is_clipped_at_five():
    learner, batch = learner_for("erm"), batch_of([0.0, 1])
    start = {name: flat(module) for name, module in parts(learner).items()}
    learner.step(batch | {"samples": 100 * batch["samples"]}, probing=False)
    steps = torch.cat([(flat(module) - start[name]) / RATES[name] for name, module in parts(learner).items()])
    assert steps.norm() == pytest.approx(5, abs=1e-3)


@pytest.mark.parametrize(("group", "moved"), [(0.0, [True, False]), (1.0, [False, True]), (0.5, [True, True])])
def test_dind_trains_the_head_of_a_pieces_group(group, moved):
    learner = learner_for("dind")
    start = list(map(flat, learner.model.heads))
    learner.step(batch_of([group] * 2), probing=False)
    assert [not torch.equal(flat(head), was) for head, was in zip(learner.model.heads, start, strict=True)] == moved


def test_a_piece_of_neither_group_adds_nothing_to_the_attribute_loss():
    logits = torch.tensor([[1.0, 2], [-1, 3], [9, 9]])
    assert attribute_loss(logits, torch.tensor([0, 1, 0.5])) == attribute_loss(logits[:2], torch.tensor([0.0, 1]))
