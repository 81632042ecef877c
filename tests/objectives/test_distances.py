"""The triplet and CLEWS losses, against values worked out by hand and against plain loops."""

import itertools
import json
import math

import numpy as np
import pytest
import torch
from toys import toy_shards

from csi.models.files import read_model
from csi.models.model import Model
from csi.objectives import as_args, normalisation_of
from csi.objectives.clews import best_pairs, clews_loss
from csi.objectives.discover import Settings
from csi.objectives.objective import Sizes, build_objective, partners
from csi.objectives.triplet import hard_triplet_loss
from csi.settings import Component, Run, Training
from csi.training.cover_task import embed_crops
from csi.training.covers import train
from csi.training.sampling import Sampler


def test_the_triplet_loss_by_hand():
    """On a line, in two equal dimensions, so that a distance is a squared difference.

    anchor   farthest version   nearest stranger   loss at a margin of 1
    0        9                  16                 0
    1        4                  9                  0
    3        9                  1                  9
    4        4                  1                  4
    6        4                  9                  0
    """
    embedding = torch.tensor([0.0, 1, 3, 4, 6])[:, None].expand(5, 2)
    works = torch.tensor([0, 0, 0, 1, 1])
    assert hard_triplet_loss(embedding, works, 1).item() == pytest.approx(13 / 5)
    assert hard_triplet_loss(embedding, works, 6).item() == pytest.approx((0 + 1 + 14 + 9 + 1) / 5)


def test_best_pairs_are_taken_without_replacement():
    distances = torch.tensor([[1.0, 2, 8], [3, 9, 7], [6, 5, 4]])
    assert [best_pairs(distances, pairs).item() for pairs in (1, 2, 3, 5)] == pytest.approx([1, 2.5, 14 / 3, 14 / 3])


def test_the_clews_loss_by_hand():
    """Crops A = (0, 4) and B = (1, 2) are versions, and C = (4.5, 9) is a stranger.

    A to B: the best pair is 0 and 1, which leaves 4 and 2, so the mean is (1 + 4) / 2.
    The closest segments of A and C are 0.25 apart, and those of B and C 6.25.
    """
    segments = torch.tensor([[0, 4], [1, 2], [4.5, 9]])[:, :, None].expand(3, 2, 3)
    expected = 2.5 + math.log(0.01 + (math.exp(-2 * 0.25) + math.exp(-2 * 6.25)) / 2)
    assert clews_loss(segments, torch.tensor([7, 7, 8]), 5, 2, 0.01).item() == pytest.approx(expected, rel=1e-5)


def plain_clews(segments, works, pairs, gamma, epsilon):
    near, far = [], []
    for one, other in itertools.permutations(range(len(works)), 2):
        cells = itertools.product(enumerate(segments[one]), enumerate(segments[other]))
        cells = sorted((((a - b).square().mean(), row, column) for (row, a), (column, b) in cells), key=lambda c: c[0])
        if works[one] != works[other]:
            far.append(torch.exp(-gamma * cells[0][0]))
            continue
        taken = []
        for cell in cells:
            if len(taken) < pairs and all(cell[1] != row and cell[2] != column for _, row, column in taken):
                taken.append(cell)
        near.append(sum(cell[0] for cell in taken) / len(taken))
    return sum(near) / len(near) + torch.log(epsilon + sum(far) / len(far))


@pytest.mark.parametrize("seed", range(4))
def test_the_clews_loss_and_its_gradient_are_those_of_plain_loops(seed):
    torch.manual_seed(seed)
    segments, works = torch.randn(6, 1 + 2 * seed, 4, dtype=torch.float64, requires_grad=True), [0, 1, 2, 0, 1, 0]
    found, expected = clews_loss(segments, torch.tensor(works), 5, 5, 1e-6), plain_clews(segments, works, 5, 5, 1e-6)
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(torch.autograd.grad(found, segments), torch.autograd.grad(expected, segments))


def test_a_batch_of_one_work_gives_finite_gradients():
    segments, works = torch.randn(4, 2, 3, requires_grad=True), torch.zeros(4)
    loss = clews_loss(segments, works, 5, 5, 1e-6) + hard_triplet_loss(segments[:, 0], works, 1)
    assert loss.isfinite() and torch.autograd.grad(loss, segments)[0].isfinite().all()


@pytest.mark.parametrize("versions", [2, 4, 6])
def test_a_batch_holds_as_many_different_versions_as_each_work_has(versions):
    works = np.repeat(np.arange(7), np.arange(1, 8))
    sampler = Sampler(works, np.full(len(works), 50), [8], Training(batch_size=25), seed=0)
    for draw in sampler.draws(0, 0, versions):
        for group in draw.tracks.reshape(versions, 25 // versions).T:
            [work] = set(works[group])
            assert len(set(group)) == min(versions, work + 1)
        others = partners(torch.from_numpy(draw.tracks)).numpy()
        assert (works[others] == works[draw.tracks]).all()
        assert ((others != draw.tracks) | (works[others] == 0)).all()


def test_an_encoder_without_segments_embeds_each_window_alone():
    run = Run("toys:Tiny", "clews")
    model, cqt = Model(run, normalisation_of(run)), torch.rand(3, 84, 100)
    found = embed_crops(model, cqt, build_objective(run, Sizes(12, 3)))
    windows = torch.stack([model(cqt[:, :, start : start + 43]) for start in (0, 28, 57)], 1)  # 43 frames are 20 s
    torch.testing.assert_close(found, torch.cat([windows.mean(1, keepdim=True), windows], 1))


@pytest.mark.parametrize("task", ["contrastive", "triplet", "clews"])
def test_discover_adds_its_terms_to_the_tasks_own_loss(task):
    sizes, batch = Sizes(6, 2), {"work": torch.tensor([0, 1] * 4)}
    plain = build_objective(Run("ringnet", task), sizes)
    embedding = torch.randn(8, 6) if plain.reads == "crops" else torch.randn(8, 4, 6)

    def losses(**settings):
        run = Run("ringnet", "discover", objective_args=as_args(Settings(factors=(), **settings)), task=Component(task))
        objective = build_objective(run, sizes)
        assert objective.versions == plain.versions
        return objective.losses(embedding, batch)

    alone, unmasked = plain.losses(embedding, batch), losses(mask_ratio=0)
    assert unmasked.keys() - alone.keys() == {"transition", "alignment"}
    torch.testing.assert_close({name: unmasked[name] for name in alone}, alone)
    assert losses(mask_ratio=0.3)["task"] != alone["task"]


@pytest.mark.parametrize("encoder", ["toys:Tiny", "ringnet"])
@pytest.mark.parametrize("task", ["triplet", "clews"])
def test_under_mixed_precision_an_objective_still_gets_float32(encoder, task):
    run = Run(encoder, task, training=Training(width=1 / 8))
    model = Model(run, normalisation_of(run))
    with torch.autocast("cpu", torch.bfloat16):
        assert embed_crops(model, torch.rand(2, 84, 16), build_objective(run, Sizes(8, 2))).dtype == torch.float32


@pytest.mark.parametrize("added", [False, pytest.param(True, marks=pytest.mark.slow)])
@pytest.mark.parametrize(("task", "matching"), [("triplet", "track"), ("clews", "best-pairs")])
def test_they_learn_and_their_models_load(tmp_path, task, matching, added):
    toy_shards(tmp_path, works=64, versions=6)
    epochs = 40 if task == "clews" else 20  # CLEWS learns more slowly
    training = Training(epochs=epochs, batch_size=32, crops=(8,), learning_rate=0.01, width=8)
    run = Run("toys:Tiny", task, "toy", "unseen", training=training)
    if added:
        run = Run(
            "toys:Tiny", "discover", "toy", "unseen", 0, training, as_args(Settings(("f0",))), task=Component(task)
        )
    train(run, tmp_path / "run", tmp_path / "catalogue.jsonl", tmp_path / "features")
    history = json.loads((tmp_path / "run/training.json").read_text())["history"]
    assert history[-1]["validation"] > history[0]["validation"] + 0.2
    assert ("information_f0" in history[0]) == added
    model = read_model(tmp_path / "run")
    assert (model.run, model.matching, model.normalisation) == (run, matching, normalisation_of(run))
