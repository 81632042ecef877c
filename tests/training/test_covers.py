import json
import math
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from toys import Tiny, toy_shards

from csi.corpus.tracks import write_catalogue
from csi.errors import CsiError, Damaged
from csi.models.devices import cpu_has_bf16
from csi.models.files import read_model
from csi.objectives import with_settings
from csi.objectives.discover import Settings
from csi.settings import Run, Training, to_json
from csi.training.cover_task import CoverTask
from csi.training.covers import train

TRAINING = Training(epochs=4, batch_size=8, learning_rate=0.01, crops=(8, 12), augment=True)
RUN = with_settings(Run("toys:Tiny", "discover", "toy", "unseen", 0, TRAINING), Settings(mask_ratio=0.03))
STEPS = 6  # in an epoch


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("toy")
    toy_shards(folder)
    arguments = {"catalogue": folder / "catalogue.jsonl", "features": folder / "features"}
    fit = {
        "catalogue": arguments["catalogue"],
        "split": "unseen",
        "recipe": RUN.recipe,
        "clusters": 3,
        "folder": folder / "features",
    }
    call = {"function": "csi.features.clusters:fit_clusters", "arguments": fit | {"output": folder / "clusters.h5"}}
    subprocess.run([sys.executable, "-m", "csi.cli.step", to_json(call)], check=True)
    return arguments | {"clusters": folder / "clusters.h5", "device": "cpu"}


def trained(folder, data, run=RUN):
    train(run, folder, **data)
    return (folder / "model.safetensors").read_bytes(), json.loads((folder / "training.json").read_bytes())


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory, data):
    return trained(tmp_path_factory.mktemp("run"), data)


def at_step(monkeypatch, number, action):
    """Do something during one step, and count them all."""
    step, calls = CoverTask.step, []

    def counted(task, batch):
        calls.append(1)
        if len(calls) == number:
            action(batch)
        return step(task, batch)

    monkeypatch.setattr(CoverTask, "step", counted)
    return calls


@pytest.mark.parametrize("objective", ["classification", "discover", "contrastive"])
def test_it_learns_what_carries_over_to_unseen_works(tmp_path, objective):
    toy_shards(tmp_path, works=64, versions=6)
    training = replace(TRAINING, epochs=20, batch_size=32, crops=(8,), augment=False, width=8)
    args = RUN.objective_args | {"factors": ["f0"]} if objective == "discover" else None
    run = replace(RUN, objective=objective, training=training, objective_args=args)
    data = {"catalogue": tmp_path / "catalogue.jsonl", "features": tmp_path / "features"}
    history = trained(tmp_path, data, run)[1]["history"]
    assert history[-1]["task"] < history[0]["task"] / 2
    assert history[-1]["validation"] > history[0]["validation"] + 0.2
    assert len(EventAccumulator(str(tmp_path / "tensorboard")).Reload().Scalars("validation")) == 20


def test_the_seed_decides_the_result(tmp_path, data, undisturbed):
    assert trained(tmp_path / "same", data) == undisturbed
    assert trained(tmp_path / "other", data, replace(RUN, seed=1))[1]["history"] != undisturbed[1]["history"]


def test_the_best_epoch_on_validation_is_kept(tmp_path, data, monkeypatch):
    weights, scores = [], iter([0.2, 0.9, 0.5, 0.4])

    def validate(task):
        weights.append(task.model.encoder.projection.weight.clone())
        return next(scores)

    monkeypatch.setattr(CoverTask, "validate", validate)
    assert trained(tmp_path, data)[1]["best_epoch"] == 2
    assert [torch.equal(read_model(tmp_path).encoder.projection.weight, each) for each in weights] == [0, 1, 0, 0]


def test_a_signal_saves_and_no_step_is_repeated(tmp_path, data, undisturbed, monkeypatch):
    calls = at_step(monkeypatch, STEPS + 2, lambda _: signal.raise_signal(signal.SIGTERM))
    with pytest.raises(CsiError, match="Stopped by a signal in epoch 2"):
        trained(tmp_path, data)
    assert trained(tmp_path, data) == undisturbed
    assert trained(tmp_path, data) == undisturbed
    assert len(calls) == 4 * STEPS


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda batch: batch["cqt"].fill_(torch.nan), "NaN in epoch 3.*last good state"),
        (lambda _: (_ for _ in ()).throw(torch.OutOfMemoryError()), "training.batch_size"),
    ],
)
def test_a_fault_costs_only_its_epoch(tmp_path, data, undisturbed, monkeypatch, fault, message):
    calls = at_step(monkeypatch, 3 * STEPS, fault)
    with pytest.raises(CsiError, match=message):
        trained(tmp_path, data)
    assert trained(tmp_path, data) == undisturbed
    assert len(calls) == 5 * STEPS


def test_a_state_is_never_used_for_other_data_or_when_damaged(tmp_path, data):
    plain = replace(RUN, objective="classification", objective_args=None, training=replace(TRAINING, epochs=2))
    trained(tmp_path / "run", data, plain)
    write_catalogue(tmp_path / "fewer.jsonl", toy_shards(tmp_path)[1:])
    fewer = data | {"catalogue": tmp_path / "fewer.jsonl"}
    assert trained(tmp_path / "run", fewer, plain) == trained(tmp_path / "fresh", fewer, plain)
    state = tmp_path / "run" / "state.pt"
    weight = read_model(tmp_path / "run").encoder.projection.weight.detach().numpy().tobytes()
    state.write_bytes(state.read_bytes().replace(weight, weight[::-1]))
    with pytest.raises(Damaged, match=r"state\.pt"):
        trained(tmp_path / "run", fewer, plain)


def test_a_second_call_finishes_the_model_again(tmp_path, data, monkeypatch):
    finished, run = [], replace(RUN, training=replace(TRAINING, epochs=1))
    monkeypatch.setattr("csi.training.covers.finish", lambda *_: finished.append(1))
    model = trained(tmp_path, data, run)
    assert (trained(tmp_path, data, run), len(finished)) == (model, 2)


def test_training_needs_only_the_shards(tmp_path, data, undisturbed):
    blocked = "faiss librosa av symusic pydantic snakemake soxr parselmouth soundfile yt_dlp music21 resemblyzer"
    script = (
        f"import sys; sys.modules.update(dict.fromkeys({blocked.split()}));"
        f"sys.path.append({str(Path(__file__).parents[1])!r});"
        "import types; sys.modules['soundfile'] = types.ModuleType('only toys imports this');"
        "from csi.cli.step import main; main()"
    )
    call = to_json({"function": "csi.training.covers:train", "arguments": data | {"run": RUN, "folder": tmp_path}})
    subprocess.run([sys.executable, "-c", script, call], check=True)
    assert (tmp_path / "model.safetensors").read_bytes() == undisturbed[0]


def test_each_term_and_its_share_of_the_gradient_are_recorded(undisturbed):
    facts = undisturbed[1]
    terms = ["task", "information_f0", "information_timbre", "transition", "alignment"]
    assert facts["guessing"] == pytest.approx(math.log(8))
    for epoch in facts["history"]:
        assert epoch.keys() >= {"cosine", *terms}
        assert sum(epoch[f"share_{term}"] for term in terms) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize(
    ("run", "remedy"),
    [
        (replace(RUN, objective="classification", objective_args=None), "training.learning_rate"),
        (with_settings(RUN, Settings(reading="literal")), "reading: literal"),
    ],
)
def test_a_collapse_is_named_in_the_epoch_that_shows_it(tmp_path, data, monkeypatch, caplog, run, remedy):
    run = replace(run, training=replace(TRAINING, epochs=1, learning_rate=1e-4))
    trained(tmp_path / "healthy", data, run)
    assert "collapsing" not in caplog.text
    forward = Tiny.forward
    monkeypatch.setattr(Tiny, "forward", lambda self, cqt: forward(self, cqt) + 1000 * torch.arange(12))
    trained(tmp_path / "collapsed", data, run)
    assert "collapsing" in caplog.text and remedy in caplog.text


def test_fine_tuning_starts_from_the_centring_too(tmp_path, data, undisturbed):
    start = tmp_path / "start.safetensors"
    start.write_bytes(undisturbed[0])
    train(replace(RUN, training=replace(TRAINING, epochs=0)), tmp_path / "second", init=start)
    cqt = torch.rand(2, 84, 9)
    assert torch.equal(read_model(tmp_path / "second")(cqt), read_model(start)(cqt))


def test_pytorch_agrees_on_whether_the_cpu_has_bfloat16():
    assert cpu_has_bf16() == bool(torch.cpu.get_capabilities().get("avx512_bf16"))


@pytest.mark.parametrize(("capable", "same_as"), [(False, "auto"), (True, "bf16")])
def test_the_fastest_precision_follows_the_cpu(tmp_path, data, monkeypatch, capable, same_as):
    monkeypatch.setattr("csi.training.precision.cpu_has_bf16", lambda: capable)
    runs = [replace(RUN, training=replace(TRAINING, epochs=1, precision=each)) for each in ("fastest", same_as)]
    fastest, expected = (trained(tmp_path / run.training.precision, data, run)[1]["history"] for run in runs)
    assert fastest == expected


def test_a_collapse_that_only_validation_shows_is_named_too(tmp_path, data, monkeypatch, caplog):
    forward = Tiny.forward
    monkeypatch.setattr(Tiny, "forward", lambda self, cqt: forward(self, cqt) + (0 if self.training else 1e3))
    trained(tmp_path, data, replace(RUN, training=replace(TRAINING, epochs=1)))
    assert "validation tracks get the same" in caplog.text and "discover.transition_weight" in caplog.text
