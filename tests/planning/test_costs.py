"""Estimates against PyTorch's own count of operations, and against worked examples."""

import os
from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch
from projects import Project
from stand_ins import listing, stand_in_driver
from torch.utils.flop_counter import FlopCounterMode

from csi.models.encoders import ENCODERS
from csi.models.model import build_encoder
from csi.planning import costs
from csi.planning.card_speeds import ASSUMED, kind_named
from csi.planning.cluster.requests import Requests
from csi.planning.jobs.training import train
from csi.planning.plan import load_plan
from csi.settings import Run, Training
from csi.singing.settings import TRANSCRIBERS, SungRun, SungTraining
from csi.singing.transcriber import Transcriber


def counted_gflop(network, batch):
    """For one item of the batch, forwards and backwards."""
    with FlopCounterMode(display=False) as counter:
        network.train()(batch).sum().backward()
    return counter.get_total_flops() / len(batch) / 1e9


@pytest.mark.parametrize("width", [1, 0.5])
@pytest.mark.parametrize("name", [name for name, spec in ENCODERS.items() if spec.trainable])
def test_each_encoders_operations_are_those_that_pytorch_counts(name, width):
    with torch.device("meta"):
        encoder = build_encoder(name, width)
        batch = torch.rand(2, 84, 1393 if name == "clewsnet" else 600 // getattr(encoder, "pool", 2))  # 139 s
    linear, square = ENCODERS[name].gflop
    assert linear * width + square * width**2 == pytest.approx(counted_gflop(encoder, batch), rel=0.02)


@pytest.mark.parametrize("name", ["compact", "compact2", "efficientnet"])
def test_each_transcribers_operations_are_those_that_pytorch_counts(name):
    training = SungTraining(**TRANSCRIBERS[name].training)
    model = Transcriber(SungRun(name, training=training))
    batch = torch.rand(1, model.span(max(1, round(training.seconds * model.frame_rate))))
    assert TRANSCRIBERS[name].gflop == pytest.approx(counted_gflop(model.encoder, batch) / training.seconds, rel=0.05)


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("Tesla V100-SXM2-16GB", "V100"),
        ("gpu:v100s:1", "V100"),
        ("NVIDIA A100 80GB PCIe", "A100"),
        ("NVIDIA A10", "A10"),
        ("NVIDIA RTX A4000", "A4000"),
        ("gpu:rtxa6000:1", "A6000"),
        ("NVIDIA RTX 6000 Ada Generation", "6000 Ada"),
        ("NVIDIA L40S", "L40S"),
        ("NVIDIA L4", "L4"),
        ("NVIDIA H100 PCIe", "H100 PCIe"),
        ("gpu:rtx2080ti:1", "2080"),
        ("a100|t4", "T4"),
        ("gpu-a100,gpu-v100", "V100"),
        ("gpu-short4", ASSUMED.name),
    ],
)
def test_a_card_is_known_by_its_drivers_or_its_clusters_name(text, kind):
    assert kind_named(text).name == kind


def test_worked_examples_of_a_cover_models_hours():
    run, tracks = Run("cqtnet"), 84_000
    crops = 100 * 3 * tracks

    def rate(run, card):
        return crops / 3600 / costs.gpu_hours(run, tracks, kind_named(card))

    plain = replace(run, training=Training(precision="float32"))
    assert (rate(run, "H200"), rate(plain, "H200")) == pytest.approx((4_001, 1_561), rel=0.01)  # as in the manual
    assert rate(plain, "T4") == pytest.approx(8.1e3 / 2 / 44.3)
    assert rate(run, "P100") == rate(plain, "P100") < rate(run, "T4") < rate(run, "V100") < rate(run, "A100")
    assert rate(Run("tppnet"), "V100") / rate(run, "V100") == pytest.approx(44.3 / 5.7)
    assert rate(Run("ki-cnn"), "H200") == pytest.approx(costs.MOST_CROPS)
    assert crops / 3600 / costs.core_hours(run, tracks) == pytest.approx(2, rel=0.01)


def test_a_transcriber_is_no_faster_than_its_batches_are_cut():
    speeds = {name: costs.sung_gpu_speed(SungRun(name), kind_named("H200")) for name in ("compact", "efficientnet")}
    assert speeds == {"compact": 1_370, "efficientnet": 90}
    assert costs.sung_gpu_speed(SungRun("facebook/wav2vec2"), kind_named("T4")) == pytest.approx(8.1e3 / 2 / 124)


def test_the_card_is_this_machines_or_else_the_profiles(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", {"PATH": ""})
    assert costs.expected_card() == ASSUMED
    costs.SLURM_PROFILE.parent.mkdir(parents=True)
    for text in ("default-resources: {gpu_gres: 'gpu:l40s:1'}", "default-resources: [gpu_partition=l40s]"):
        costs.SLURM_PROFILE.write_text(text)
        assert costs.expected_card().name == "L40S"
    os.environ["PATH"] = stand_in_driver(tmp_path / "bin", listing(2, "Tesla T4"))
    assert costs.expected_card().name == "T4"


def test_slurm_is_asked_for_the_time_that_the_encoder_takes_on_the_profiles_card(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Project(tmp_path, train="shs100k", models=["cqtnet", "tppnet"])
    plan = load_plan(tmp_path / "config.yaml")

    def hours(card):
        profile = {"gpu_gres": SimpleNamespace(raw=f"gpu:{card}:1")}
        ask = Requests(SimpleNamespace(resource_settings=SimpleNamespace(default_resources=profile)))
        runtime = ask.resources(lambda run: train(plan, run).need())["runtime"]
        return [runtime(run, 4, 1) / 60 for run in plan.runs]

    (cqtnet, tppnet), (on_t4, _) = hours("a100"), hours("t4")
    assert 5 * tppnet < cqtnet < on_t4 / 4
    assert on_t4 > 39  # what a T4 needs at its peak in float32
