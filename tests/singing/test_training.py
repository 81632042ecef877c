import json
import os
import signal
import subprocess
import sys

import numpy as np
import pytest
import torch
from voices import TUNE, tiny_encoder, write_clip

from csi.corpus.clips import SungSource
from csi.errors import CsiError
from csi.settings import to_json
from csi.singing.catalogue import stored_clips
from csi.singing.methods import Learner
from csi.singing.pieces import Pieces
from csi.singing.preparation import prepare
from csi.singing.settings import SungRun, SungTraining
from csi.singing.training import SingingTask, train
from csi.singing.transcriber import Transcriber, load_transcriber

SMALL = {"steps": 2, "batch_size": 2, "seconds": 0.5, "width": 0.125, "augment": True}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Clips whose labels are 30 cents sharp."""
    folder, rows = tmp_path_factory.mktemp("sung"), ["audio,notes,group,split"]
    for number, split in enumerate(["train", "train", "val", "test"]):
        write_clip(folder / f"{number}.wav", notes=TUNE + np.array([0, 0, number]))
        np.savetxt(folder / f"{number}.txt", TUNE + np.array([0, 0, number + 0.3]))
        rows.append(f"{number}.wav,{number}.txt,{'ab'[number % 2]},{split}")
    (folder / "clips.csv").write_text("\n".join(rows))
    prepare(SungSource("manifest", folder / "clips.csv"), folder, folder, folder, 16_000, 0, folder / "list.json")
    return folder / "list.json", folder


@pytest.mark.parametrize("shift", [0, 7])
def test_a_pieces_labels_are_what_it_sounds_even_when_shifted(data, shift):
    model = Transcriber(SungRun("compact", training=SungTraining(seconds=2, batch_size=12), pitch_shift=shift))
    batch = Pieces(model, stored_clips(*data, 16_000, "train"), ("a", "b")).batch(0, 0)
    for samples, pitch in zip(batch["samples"], batch["pitch"], strict=True):
        for frame in (at for at in range(3, len(pitch) - 3, 5) if len(set(pitch[at - 3 : at + 4])) == 1):
            window = samples[model.encoder.context + 320 * frame - 400 :][:800]
            hertz = np.abs(np.fft.rfft(window * np.hanning(800), 32_000)).argmax() / 2
            assert abs(69 + 12 * np.log2(hertz / 440) - pitch[frame]) < 0.1 if pitch[frame] else window.std() < 0.05
    assert (batch["pitch"].max() > 66) == bool(shift) and set(batch["group"]) == {0, 1}


def test_rebalancing_draws_a_scarce_group_half_the_time(data):
    common, scarce = stored_clips(*data, 16_000, "train")
    for rebalance, share in (False, 1 / 18), (True, 1 / 2):
        model = Transcriber(SungRun("compact", training=SungTraining(seconds=0.1, batch_size=400), rebalance=rebalance))
        drawn = Pieces(model, [common] * 17 + [scarce], ("a", "b")).batch(0, 0)["group"]
        assert drawn.mean() == pytest.approx(share, abs=0.06)


def test_probing_leaves_a_pretrained_encoder_alone_and_fine_tuning_moves_it(data, tmp_path):
    encoder = tiny_encoder(tmp_path / "encoder")
    start = Transcriber(SungRun(encoder)).encoder.state_dict()
    for epochs in (0, 1):
        run = SungRun(encoder, "ncal2", ("set",), training=SungTraining(1, epochs, **SMALL), lambda_=1, eta3=0.1)
        train(run, tmp_path / str(epochs), *([each] for each in data))
        weights = load_transcriber(tmp_path / str(epochs)).encoder.state_dict()
        assert all(torch.equal(weights[name], start[name]) for name in start) == (epochs == 0)
    history = json.loads((tmp_path / "1" / "training.json").read_text())["history"]
    assert [row["validation"] is None for row in history] == [True, False]


def test_a_stopped_training_ends_as_one_that_was_not(data, tmp_path, monkeypatch):
    training = SungTraining(0, 2, schedule="cosine", learning_rate=1e-2, **SMALL)
    run = SungRun("compact", "ncal2", ("set",), training=training, lambda_=1, eta3=1, pitch_shift=3)
    train(run, tmp_path / "whole", *([each] for each in data))
    step = Learner.step
    with monkeypatch.context() as patched, pytest.raises(CsiError, match="Stopped by a signal"):
        patched.setattr(Learner, "step", lambda *given: os.kill(os.getpid(), signal.SIGUSR1) or step(*given))
        train(run, tmp_path / "stopped", *([each] for each in data))
    train(run, tmp_path / "stopped", *([each] for each in data))
    assert len({(tmp_path / name / "model.safetensors").read_bytes() for name in ("whole", "stopped")}) == 1


def test_averaging_gives_the_mean_of_two_epochs_even_across_a_stop(data, tmp_path, monkeypatch):
    def trained(name, epochs, **more):
        run = SungRun("compact", train=("set",), training=SungTraining(0, epochs, learning_rate=1e-2, **SMALL, **more))
        train(run, tmp_path / name, *([each] for each in data))
        return torch.nn.utils.parameters_to_vector(load_transcriber(tmp_path / name).parameters())

    monkeypatch.setattr(SingingTask, "validate", lambda _: None)  # so the last epoch is the best
    first, third = trained("first", 1), trained("third", 3)
    with monkeypatch.context() as patched, pytest.raises(CsiError, match="Stopped by a signal"):
        patched.setattr(SingingTask, "validate", lambda _: os.kill(os.getpid(), signal.SIGUSR1))
        trained("mean", 3, average_with=1)
    assert torch.allclose(trained("mean", 3, average_with=1), (first + third) / 2) and not torch.allclose(first, third)
    with pytest.raises(ValueError, match="one of the 3 epochs"):
        SungTraining(1, 2, average_with=4)


def test_batches_that_other_threads_cut_ahead_of_a_gpu_are_the_same(data):
    model = Transcriber(SungRun("compact", training=SungTraining(**SMALL | {"steps": 20}), pitch_shift=2))
    task = SingingTask(model, Pieces(model, stored_clips(*data, 16_000, "train"), ()), [], torch.device("cpu"))
    task.device = torch.device("cuda")
    for step, batch in zip(range(3, 20), task._cut(1, 3), strict=True):
        np.testing.assert_equal(batch, task.pieces.batch(1, step))


@pytest.mark.parametrize(("precision", "mixed"), [("bf16", True), ("float32", False)])
def test_a_transcriber_trains_in_the_precision_that_is_asked_for(data, tmp_path, monkeypatch, precision, mixed):
    step, seen = Learner.step, set()
    monkeypatch.setattr(Learner, "step", lambda *given: seen.add(torch.is_autocast_enabled("cpu")) or step(*given))
    run = SungRun("compact", train=("set",), training=SungTraining(0, 1, precision=precision, **SMALL))
    train(run, tmp_path, *([each] for each in data))
    assert seen == {mixed}


def test_a_fair_method_names_the_groups_that_it_found(data, tmp_path):
    run = SungRun("compact", "dind", ("set",), training=SungTraining(**SMALL), compare=("female", "male"))
    with pytest.raises(CsiError, match="dind on set needs two groups, and its clips have: a, b"):
        train(run, tmp_path, *([each] for each in data))


def test_training_needs_only_the_shards(data, tmp_path):
    blocked = "faiss librosa av symusic pydantic snakemake soxr parselmouth soundfile yt_dlp transformers"
    script = f"import sys; sys.modules.update(dict.fromkeys({blocked.split()})); from csi.cli.step import main; main()"
    run = SungRun("compact", train=("set",), training=SungTraining(0, 1, **SMALL))
    arguments = {"run": run, "folder": tmp_path, "catalogues": data[:1], "features": data[1:]}
    call = to_json({"function": "csi.singing.training:train", "arguments": arguments})
    subprocess.run([sys.executable, "-c", script, call], check=True)
    assert load_transcriber(tmp_path).run == run


def test_a_full_gpu_is_explained_as_it_is_for_covers(tmp_path, data, monkeypatch):
    def full(*_):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(Learner, "step", full)
    run = SungRun("compact", train=("sung",), training=SungTraining(**SMALL))
    with pytest.raises(CsiError, match=r"ran out of memory\. Lower singing\.training\.batch_size, now 2"):
        train(run, tmp_path, [data[0]], [data[1]], "cpu")
