"""Training on a set of short clips."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from projects import Project
from torch import nn

from csi.channels.vectors import embed_cqts
from csi.corpus.tracks import Entry, Track, write_catalogue
from csi.features.layout import FRAME_SECONDS, open_store
from csi.models.files import read_model
from csi.planning import places
from csi.planning.plan import load_plan
from csi.settings import Recipe, Run, Training
from csi.storage.atomic import write_json
from csi.storage.shards import shard_of
from csi.training.cover_task import CoverTask
from csi.training.covers import train

TRAINING = Training(epochs=1, batch_size=4, width=1 / 32)


class Unspoken(nn.Module):
    """It needs 11 frames, and does not say so."""

    def __init__(self):
        super().__init__()
        self.layer = nn.Conv1d(84, 4, 11)

    def forward(self, cqt):
        return self.layer(cqt).amax(2)


def clips(folder, seconds):
    """No frame of them is silent."""
    random, entries = np.random.default_rng(0), []
    with open_store(folder / "features", "cqt", Recipe()) as store:
        for key in map(str, range(8)):
            with store.extending(shard_of(key)) as writer:
                writer.add(key, {"cqt": random.uniform(0.1, 1, (int(seconds / FRAME_SECONDS), 84)).astype(np.float16)})
            entries.append(Entry(Track(key, f"w{int(key) // 2}"), {"unseen": "train" if key < "4" else "val"}, key))
    write_catalogue(folder / "catalogue.jsonl", entries)
    return {"catalogue": folder / "catalogue.jsonl", "features": folder / "features", "device": "cpu"}


@pytest.fixture
def crops(monkeypatch):
    """Those that training steps have had."""
    step, seen = CoverTask.step, []
    monkeypatch.setattr(CoverTask, "step", lambda task, batch: seen.append(batch["cqt"]) or step(task, batch))
    return seen


def padding(inputs):
    return float(torch.cat([(each == 0).all(1).flatten() for each in inputs]).float().mean())


def planned(folder, **training):
    datasets = {"mine": {"kind": "folder", "path": "."}}
    Project(folder, datasets=datasets, train="mine", models=["cqtnet"], training={"width": 1 / 32} | training)
    [(name, run)] = load_plan(folder / "config.yaml").runs.items()
    return places.run(name), replace(run, training=replace(run.training, epochs=1, batch_size=4))


@pytest.mark.parametrize(
    ("encoder", "lengths"),
    [
        ("cqtnet", [172] * 3),
        ("pickinet", [16, 16, 17]),
        ("ringnet", [16, 26, 34]),
        (f"{__name__}:Unspoken", [11, 13, 17]),
    ],
)
def test_default_crops_of_8_s_clips_hold_no_padding_nor_do_inputs_in_testing(tmp_path, crops, caplog, encoder, lengths):
    caplog.set_level("INFO")
    train(Run(encoder, train="mine", split="unseen", training=TRAINING), tmp_path, **clips(tmp_path, 8))
    assert padding(crops) == 0
    assert [each.shape[2] for each in crops] == lengths
    assert "the crops are [8, 13, 17] frames in place of [200, 300, 400]" in caplog.text

    model, heard = read_model(tmp_path), []
    model.encoder.register_forward_pre_hook(lambda _, given: heard.append(given[0]))
    for matching in ("track", "segments"):
        embed_cqts(model, [np.ones((34, 84), np.float16)], matching)
    assert padding(heard) == 0
    assert {each.shape[2] for each in heard} == {max(lengths)}


def test_a_set_of_ordinary_length_trains_as_its_run_says(tmp_path, crops):
    run = Run("tppnet", train="mine", split="unseen", training=TRAINING)
    train(run, tmp_path, **clips(tmp_path, 95))
    assert [each.shape[2] for each in crops] == [200, 300, 400]
    assert read_model(tmp_path).run == run


@pytest.mark.parametrize("given", [[200, 300, 400], [180]])
def test_crops_that_the_user_gave_are_obeyed_in_a_run_of_their_own(tmp_path, monkeypatch, crops, given):
    monkeypatch.chdir(tmp_path)
    folder, run = planned(tmp_path, crops=given)
    train(run, folder, **clips(tmp_path, 8))
    assert [each.shape[2] for each in crops] == given
    assert padding(crops) > 0.9
    assert read_model(folder).test_frames == given[0]
    assert planned(tmp_path)[0] != folder == planned(tmp_path, crops=given)[0]


@pytest.mark.parametrize("seconds", [8, 95])
def test_spelling_out_the_default_crops_makes_another_run_only_on_short_clips(tmp_path, monkeypatch, crops, seconds):
    monkeypatch.chdir(tmp_path)
    (folder, run), data = planned(tmp_path), clips(tmp_path, seconds)
    train(run, folder, **data)
    other, spelt = planned(tmp_path, crops=[200, 300, 400])
    train(spelt, other, **data)
    assert (other != folder, len(crops)) == ((True, 6) if seconds == 8 else (False, 3))
    assert planned(tmp_path)[0] == folder


@pytest.mark.parametrize("order", [1, -1])
def test_one_config_may_compare_fitted_crops_with_the_usual_ones(tmp_path, monkeypatch, order):
    monkeypatch.chdir(tmp_path)
    folder, run = planned(tmp_path)
    models = ["cqtnet", {"name": "usual", "encoder": "cqtnet", "training": {"crops": [200, 300, 400]}}][::order]
    datasets = {"mine": {"kind": "folder", "path": "."}}
    Project(tmp_path, datasets=datasets, train="mine", models=models, training={"width": 1 / 32})
    for _ in range(2):
        runs = load_plan(tmp_path / "config.yaml").runs
        assert sorted(each.fixed_crops for each in runs.values()) == [False, True]
        train(run, folder, **clips(tmp_path, 8))
    assert not runs[folder.name].fixed_crops


def test_a_run_that_is_not_to_be_fitted_keeps_its_name_and_its_crops(tmp_path, monkeypatch, crops):
    monkeypatch.chdir(tmp_path)
    folder, run = planned(tmp_path)
    write_json(folder / "lengths.json", {"fit": False})
    train(run, folder, **clips(tmp_path, 8))
    assert [each.shape[2] for each in crops] == [200, 300, 400]
    assert planned(tmp_path, crops=[200, 300, 400])[0] == folder


def test_a_fitted_run_continues_and_records_its_crops(tmp_path, crops):
    run, data = Run("pickinet", train="mine", split="unseen", training=TRAINING), clips(tmp_path, 8)
    for _ in range(2):
        train(run, tmp_path, **data)
    assert len(crops) == 3
    assert json.loads((tmp_path / "settings.json").read_text())["training"]["crops"] == [8, 13, 17]
