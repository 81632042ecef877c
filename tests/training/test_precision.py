"""What training does on each kind of card. The cards' answers are replayed, and the numbers come from the CPU."""

import json
import signal
from dataclasses import replace
from functools import partial

import pytest
import torch
from toys import Tiny, toy_shards

from csi.errors import CsiError
from csi.objectives import with_settings
from csi.objectives.discover import Settings
from csi.settings import Run, Training
from csi.training.cover_task import CoverTask, descend
from csi.training.covers import train
from csi.training.precision import number_type
from csi.training.schedule import follow_capture
from csi.training.state import random_state, restore_random

GPU = torch.device("cuda")
CARDS = {"A100": (8, 0), "T4": (7, 5), "V100": (7, 0), "P100": (6, 0)}
TRAINING = Training(epochs=3, batch_size=8, learning_rate=0.01, crops=(8, 12))
RUN = with_settings(Run("toys:Tiny", "discover", "toy", "unseen", 0, TRAINING), Settings(factors=("f0",)))


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("toy")
    toy_shards(folder)
    return {"catalogue": folder / "catalogue.jsonl", "features": folder / "features", "device": "cpu"}


def history(folder, data):
    train(RUN, folder, **data)
    return json.loads((folder / "training.json").read_bytes())["history"]


@pytest.mark.parametrize(
    ("card", "asked", "scales_loss", "said"),
    [
        ("A100", "auto", True, "bfloat16."),
        ("A100", "float32", True, "float32."),
        ("T4", "auto", True, "float16 with loss scaling, since this GPU has no bfloat16."),
        ("V100", "fastest", True, "float16 with loss scaling, since"),
        ("V100", "auto", False, "float32, since this GPU has no bfloat16."),
        ("V100", "float32", True, "float32."),
        ("P100", "auto", True, "float32, since"),
    ],
)
def test_the_type_follows_the_card_and_is_logged(monkeypatch, caplog, card, asked, scales_loss, said):
    caplog.set_level("INFO")
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda _: card)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: CARDS[card])
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: CARDS[card] >= (8, 0))
    assert number_type(asked, GPU, scales_loss) == getattr(torch, said.split()[0].strip(".,"))
    assert f"Training on {card} in {said}" in caplog.text


def test_scaling_keeps_a_gradient_that_float16_would_lose_and_skips_one_that_overflows():
    def moved(factor, scaler):
        layer = torch.nn.Linear(1, 1, bias=False)
        torch.nn.init.zeros_(layer.weight)
        with torch.autocast("cpu", torch.float16):
            output = layer(torch.ones(1, 1))
        descend(torch.optim.SGD(layer.parameters(), 1), {"task": factor * output.float().sum()}, scaler)
        return -layer.weight.item()

    assert moved(1e-8, None) == 0
    assert moved(1e-8, torch.amp.GradScaler("cpu")) == pytest.approx(1e-8, rel=1e-3)
    assert moved(10, torch.amp.GradScaler("cpu")) == 0


def test_a_run_in_float16_learns_and_continues_exactly(tmp_path, data, monkeypatch):
    monkeypatch.setattr("csi.training.cover_task.number_type", lambda *_, **__: torch.float16)
    monkeypatch.setattr(torch.amp, "GradScaler", partial(torch.amp.GradScaler, init_scale=2.0**22))
    whole, step, calls = history(tmp_path / "whole", data), CoverTask.step, []
    assert whole[-1]["task"] < whole[0]["task"]

    def interrupted(task, batch):
        calls.append(task.scaler.get_scale())
        if len(calls) == 8:
            signal.raise_signal(signal.SIGTERM)
        return step(task, batch)

    monkeypatch.setattr(CoverTask, "step", interrupted)
    with pytest.raises(CsiError, match="Stopped"):
        history(tmp_path / "halted", data)
    assert history(tmp_path / "halted", data) == whole
    assert calls[8] <= calls[7] < calls[0]  # the first steps overflowed, and the lower scale was kept


@pytest.mark.parametrize(("asked", "dtype"), [("bf16", torch.bfloat16), ("float32", torch.float32)])
def test_steps_and_validation_take_the_precision_but_only_steps_are_tuned(tmp_path, data, monkeypatch, asked, dtype):
    forward, seen = Tiny.forward, set()

    def watched(self, cqt):
        output = forward(self, cqt)
        seen.add((self.training, torch.backends.cudnn.benchmark, output.dtype))
        return output

    monkeypatch.setattr(Tiny, "forward", watched)
    train(replace(RUN, training=replace(TRAINING, epochs=1, precision=asked)), tmp_path, **data)
    assert seen == {(True, True, dtype), (False, False, dtype), (False, False, torch.float32)}  # the last finishes


def test_a_cards_own_generator_is_saved_and_a_state_moves_between_devices(monkeypatch):
    card, cpu = torch.Generator(), torch.device("cpu")
    monkeypatch.setattr(torch.cuda, "get_rng_state", lambda _: card.get_state())
    monkeypatch.setattr(torch.cuda, "set_rng_state", lambda state, _: card.set_state(state))
    state, mask = random_state(GPU), torch.rand(9, generator=card)
    restore_random(state, GPU)
    restore_random(random_state(cpu), GPU)
    restore_random(state, cpu)
    assert torch.equal(torch.rand(9, generator=card), mask)


def test_adam_is_capturable_only_while_it_is_captured(monkeypatch):
    optimiser = torch.optim.Adam([torch.zeros(1)], fused=True)
    optimiser.register_step_pre_hook(follow_capture)
    for capturing in (False, True, False):
        monkeypatch.setattr(torch.cuda, "is_current_stream_capturing", lambda capturing=capturing: capturing)
        optimiser.step()
        assert optimiser.param_groups[0]["capturable"] == capturing
