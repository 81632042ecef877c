from types import SimpleNamespace

import pytest
import torch
from torch.nn.functional import log_softmax, normalize

from csi.models.model import Model
from csi.objectives import with_settings
from csi.objectives.discover import Settings, gadm
from csi.objectives.objective import Sizes
from csi.settings import Run, Training
from csi.training.cover_task import CoverTask, descend


def make(**settings):
    torch.manual_seed(0)
    settings = Settings(**settings)
    run = with_settings(Run("toys:Tiny", "discover", training=Training(weight_decay=0)), settings)
    sizes = Sizes(12, 2, 3 if settings.timbre_clusters else 0, {n: {"f0": 5, "timbre": 7}[n] for n in settings.factors})
    works = torch.tensor([0, 1, 0, 1])
    data = SimpleNamespace(sizes=sizes, steps=1)
    batch = {"cqt": torch.rand(4, 84, 9), "work": works, "f0": torch.randn(4, 5), "timbre": torch.randn(4, 7)}
    return CoverTask(Model(run, settings.normalisation), data, torch.device("cpu")), batch | {
        "cluster": torch.tensor([0, 1, 2, 2])
    }


def moved(task, action):
    groups = {"encoder": task.model}
    groups |= {f"head {name}": module for name, module in task.objective.heads.items()}
    groups |= {f"critic {name}": module for name, module in task.objective.critics.items()}
    before = {name: [each.clone() for each in module.parameters()] for name, module in groups.items()}
    action()
    return {name for name, module in groups.items() if not all(map(torch.equal, before[name], module.parameters()))}


@pytest.mark.parametrize(
    ("knowledge", "critic", "term", "expected"),
    [
        ("fixed", False, "task", {"encoder", "head task", "head gate"}),
        ("learned", False, "task", {"encoder", "head task", "head f0", "head gate"}),
        ("fixed", True, "prediction", {"critic prediction"}),
        *(("fixed", False, term, {"encoder"}) for term in ("information_f0", "information_timbre")),
        *(("fixed", False, term, {"encoder"}) for term in ("transition", "alignment")),
        ("fixed", True, "estimator_f0", {"critic f0"}),
        ("fixed", True, "estimator_timbre", {"critic timbre"}),
        ("fixed", True, "cluster", {"critic timbre", "critic cluster"}),
        ("fixed", True, "discriminator", {"critic discriminator"}),
        ("learned", False, "cluster", {"head timbre", "head cluster"}),
        ("learned", False, "information_timbre", {"encoder"}),
        ("learned", True, "estimator_timbre", {"critic timbre"}),
    ],
)
def test_each_loss_moves_only_its_parameters(knowledge, critic, term, expected):
    task, batch = make(knowledge=knowledge)
    terms = (task.objective.critic_losses if critic else task.objective.losses)(task.model(batch["cqt"]), batch)
    assert moved(task, lambda: descend(task.optimisers[critic], {term: terms[term]})) == expected
    assert all(each.grad is None for each in task.optimisers[not critic].param_groups[0]["params"])


@pytest.mark.parametrize(
    ("settings", "terms"),
    [
        ({"factors": ()}, "task transition alignment discriminator"),
        ({"factors": (), "alignment_weight": 0}, "task transition"),
        ({"gadm": False, "factors": ("f0",)}, "task information_f0 estimator_f0 prediction"),
        ({"gadm": False, "factors": ("timbre",)}, "task information_timbre estimator_timbre cluster"),
        ({"gadm": False, "factors": ("timbre",), "tradeoff": False}, "task information_timbre estimator_timbre"),
    ],
)
def test_ablations_have_only_their_terms(settings, terms):
    task, batch = make(**settings)
    logged = {name for name in task.step(batch) if name != "cosine" and not name.startswith("share_")}
    assert logged == set(terms.split())


def test_eq_9_16_17_and_the_weights_of_eq_18():
    task, batch = make(reading="literal", transition_weight=0.5, mask_ratio=0.25)
    objective, embedding = task.objective, torch.randn(4, 12)
    terms = objective.losses(embedding, batch)
    masked, known = gadm.decompose(embedding, "euclidean", 0.25), objective.critics["prediction"](batch["f0"])
    share = objective.heads["gate"](torch.cat([masked, known], 1)).sigmoid()
    logits = objective.heads["task"].heads["classifier"](share * masked + (1 - share) * known)
    assert terms["task"].item() == pytest.approx(-log_softmax(logits, 1)[range(4), batch["work"]].mean().item())
    assert terms["transition"].item() == pytest.approx((masked[:2] - masked[2:]).square().sum(1).sqrt().mean() / 2)
    labels = log_softmax(objective.critics["cluster"](objective.critics["timbre"].mean(embedding)), 1)
    expected = -labels[range(4), batch["cluster"]].mean().item()
    assert objective.critic_losses(embedding, batch)["cluster"].item() == pytest.approx(expected)
    unweighted = make(reading="literal", information_weight=1)[0].objective.losses(embedding, batch)["information_f0"]
    assert terms["information_f0"].item() == pytest.approx(0.05 * unweighted.item(), rel=1e-5)


@pytest.mark.parametrize(("knowledge", "elements"), [("fixed", 7), ("learned", 12)])
def test_the_balanced_reading_rescales_the_literal_terms(knowledge, elements):
    (task, batch), embedding = make(knowledge=knowledge, mask_ratio=0), normalize(torch.randn(4, 12))
    literal = make(knowledge=knowledge, mask_ratio=0, reading="literal")[0].objective.losses(embedding, batch)
    balanced = task.objective.losses(embedding, batch)
    ratios = {"task": 1, "transition": 1 / 8, "alignment": 1 / 32, "information_timbre": 300 / elements / 32}
    assert {name: (balanced[name] / literal[name]).item() for name in ratios} == pytest.approx(ratios, rel=1e-4)


@pytest.mark.parametrize("distance", ["euclidean", "manhattan", "cosine"])
def test_the_transition_loss_depends_on_neither_length_nor_size(distance):
    objective, masked = make(distance=distance)[0].objective, torch.randn(4, 12)
    assert objective.transition(9 * masked.repeat(1, 25)).item() == pytest.approx(objective.transition(masked).item())


@pytest.mark.parametrize(("reading", "ratio"), [("literal", 0), ("balanced", 1)])
def test_only_the_literal_reading_rewards_a_vector_that_all_tracks_share(reading, ratio):
    task, _ = make(reading=reading, mask_ratio=0)
    rows, shared = torch.randn(16, 12), 1000 * torch.randn(12)
    apart, together = (task.objective.transition(task.model.norm.train()(each)) for each in (rows, rows + shared))
    assert (together / apart).item() == pytest.approx(ratio, abs=0.01)


@pytest.mark.parametrize(("done", "share"), [(0, 0), (0.2, 0), (0.3, 0.5), (0.4, 1), (0.9, 1)])
def test_the_warm_up_holds_back_all_but_the_task(done, share):
    (task, batch), embedding = make(warm_up=0.4), torch.randn(4, 12)
    full = make()[0].objective.losses(embedding, batch)
    task.objective.advance(done)
    for name, loss in task.objective.losses(embedding, batch).items():
        assert loss.item() == pytest.approx(full[name].item() * (1 if name == "task" else share), rel=1e-5)


def test_the_bound_grows_only_when_the_embedding_holds_the_factor():
    def bound(leak):
        task, _ = make(factors=("f0",), gadm=False, information_weight=1, reading="literal")
        task.optimisers[1].param_groups[0]["lr"].fill_(3e-3)
        for _ in range(60):
            batch = {"f0": torch.randn(256, 5), "work": torch.zeros(256, dtype=torch.long)}
            embedding = torch.randn(256, 12) + leak * torch.nn.functional.pad(batch["f0"], (0, 7))
            descend(task.optimisers[1], task.objective.critic_losses(embedding, batch))
        return task.objective.losses(embedding, batch)["information_f0"].item()

    assert abs(bound(0)) < 0.3 < 5 < bound(3)


def test_given_the_work_the_bound_spares_an_embedding_that_holds_only_the_work():
    def bound(given_work, leak):
        task, _ = make(factors=("f0",), gadm=False, information_weight=1, reading="literal", given_work=given_work)
        assert task.objective.versions == (2 if given_work else 1)
        task.optimisers[1].param_groups[0]["lr"].fill_(3e-3)
        for _ in range(60):
            work, version = torch.randn(128, 12).repeat(2, 1), torch.randn(256, 5)
            batch = {"f0": work[:, :5] + version}  # the factor goes partly with the work
            embedding = work + leak * torch.nn.functional.pad(version, (7, 0))
            descend(task.optimisers[1], task.objective.critic_losses(embedding, batch))
        return task.objective.information("f0", embedding, batch).item()

    assert bound(given_work=False, leak=0) > 2
    assert bound(given_work=True, leak=0) == pytest.approx(0, abs=1e-4)
    assert bound(given_work=True, leak=1) > 2
