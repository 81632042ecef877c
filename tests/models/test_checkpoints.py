"""Published checkpoints, by files of the same layout. The real ones are not tested."""

import os
import sys
from collections import defaultdict
from types import ModuleType
from typing import Any

import numpy as np
import pytest
import torch
from projects import Project
from published_files import plainly, save, state_of
from songs import song, write
from toys import tune_folder

import csi
from csi.channels.segments import vectors
from csi.errors import CsiError
from csi.features import cqt16k
from csi.features.inputs import WithFeature
from csi.models.files import read_model
from csi.models.published import leak_warning
from csi.planning.plan import load_plan
from csi.settings import Run, Selection


@pytest.mark.parametrize("kind", ["cqtnet", "vinet", "mirex", "clews"])
def test_each_layout_gives_what_its_layers_give_in_plain_functions(tmp_path, kind):
    state, cqt = state_of(kind), torch.rand(2, 84, 200) ** 4
    model = read_model(save(tmp_path / "any.name", kind, state, mAP=np.float64(0.4)))
    torch.testing.assert_close(model(cqt), plainly(kind, state, cqt), rtol=1e-3, atol=1e-4)
    assert (model.matching, model.run.feature) == (("best-pairs", "cqt16k") if kind == "clews" else ("track", "cqt"))


def test_clews_has_nnaudios_cqt_and_its_last_segment_wraps_round(tmp_path, monkeypatch):
    from nnAudio.features import CQT1992v2

    monkeypatch.setattr(cqt16k, "CHUNK", 25)
    samples = torch.randn(16_000, generator=torch.Generator().manual_seed(0))
    expected = torch.nn.AvgPool1d(5)(CQT1992v2(16_000, 320, verbose=False)(samples))[0].T
    np.testing.assert_allclose(cqt16k.cqt16k(samples.numpy(), 16_000), expected / expected.max(), atol=1e-5)

    monkeypatch.setattr(vectors, "music_in", lambda cqt: [(0, len(cqt))])
    state, values = state_of("clews"), torch.rand(270, 84) ** 4
    model = read_model(save(tmp_path / "best.ckpt", "clews", state))
    found = vectors.segments_and_maps(model, WithFeature(np.ones((116, 84)), values.numpy(), 10), raw=True)[0]
    segments = torch.cat([values, values[:30]]).unfold(0, 200, 50)
    np.testing.assert_allclose(found, plainly("clews", state, segments), rtol=1e-3, atol=1e-4)


def test_the_settings_that_clews_pickles_are_skipped_unbuilt(tmp_path, monkeypatch):
    def build(self, state):
        raise AssertionError("It was built.")

    for name in ("omegaconf", "omegaconf.dictconfig"):
        monkeypatch.setitem(sys.modules, name, module := ModuleType(name))
    module.DictConfig = type("DictConfig", (), {"__module__": module.__name__, "__setstate__": build})
    conf = module.DictConfig()
    conf.types, conf.cache, conf.parent = (Any, dict, int), defaultdict(dict, a={}), conf
    assert read_model(save(tmp_path / "best.ckpt", "clews", state_of("clews"), conf=conf)).size == 48


@pytest.mark.parametrize("kind", ["cqtnet", "clews"])
def test_a_checkpoint_that_would_run_code_is_refused(tmp_path, kind):
    class Maker:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    with pytest.raises(CsiError, match=r"would run code: \w+\.mkdir"):
        read_model(save(tmp_path / "best.pth", kind, state_of(kind) | {"extra": Maker()}))
    assert not (tmp_path / "made").exists()


def test_a_wrong_or_damaged_checkpoint_is_explained(tmp_path):
    state, path = state_of("vinet"), tmp_path / "best.pth"
    state |= {"pool.p": state.pop("features.8.bias"), "proj.0.weight": torch.ones(7, 64)}
    with pytest.raises(CsiError, match=r"Missing: features.8.bias\. Unexpected: pool.p\. .*proj.0.weight is \[7, 64\]"):
        read_model(save(path, "vinet", state))
    with pytest.raises(CsiError, match=r"no checkpoint of .* keys are: weight, bias"):
        read_model(save(path, "cqtnet", torch.nn.Linear(2, 2).state_dict()))
    path.write_bytes(save(path, "vinet", state).read_bytes()[:-900])
    with pytest.raises(CsiError, match="is damaged"):
        read_model(path)


def test_a_checkpoint_that_learnt_the_test_works_is_warned_of(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {"wide": save(tmp_path / "a.pth", "mirex", state_of("mirex", 40))}
    files["narrow"] = save(tmp_path / "b.pth", "mirex", state_of("mirex"))
    models = [{"name": name, "init": str(path), "training": {"epochs": 0}} for name, path in files.items()]
    Project(tmp_path, datasets={"vi": {"kind": "discogs-vi"}}, test=["vi"], models=models)
    plan = load_plan(tmp_path / "config.yaml")
    [warning], none = (plan.learnt_tests([cell]) for cell in plan.scores)
    assert "MIREX was trained on the test works" in warning and not none

    run = Run("cqtnet", published="cqtnet")
    assert "official training part of SHS100K" in leak_warning(run, "shs100k", Selection("unseen", "test"))
    assert not leak_warning(run, "shs100k", Selection("official", "test")) and not leak_warning(run)
    assert not leak_warning(run, "covers80", Selection("official", "all"))


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["cqtnet", "vinet", "clews"])
def test_each_layout_evaluates_is_calibrated_and_searches(tmp_path, kind):
    path, songs = save(tmp_path / "best.pth", kind, state_of(kind, 2 + 2 * (kind == "clews"))), tmp_path / "songs"
    for work in range(8):
        (songs / str(work)).mkdir(parents=True)
        for version in range(1 + (work < 2)):
            write(songs / str(work) / f"{version}.wav", song(work, 12, semitones=version))
    assert csi.evaluate(songs, path)["coverage"] == 1
    assert csi.calibrate(path, songs, output=tmp_path / "searching.safetensors").calibrations
    for name, model in ("plain", path), ("calibrated", tmp_path / "searching.safetensors"):
        csi.Library(tmp_path / name, model).index(songs / "0")
        assert csi.Library(tmp_path / name, model).query(songs / "1" / "0.wav")


@pytest.mark.slow
def test_init_scores_the_weights_as_they_are_or_fine_tunes_them(tmp_path):
    tune_folder(tmp_path / "tunes", range(10), seconds=4)
    files = {kind: save(tmp_path / f"{kind}.pth", kind, state_of(kind)) for kind in ("cqtnet", "vinet", "clews")}
    models = [{"name": kind, "init": path.name, "training": {"epochs": 0}} for kind, path in files.items()]
    models.append({"name": "tuned", "init": "clews.pth", "training": {"epochs": 1, "batch_size": 8, "crops": [43]}})
    datasets = {"tunes": {"kind": "folder", "path": "tunes"}}
    Project(tmp_path, datasets=datasets, train="tunes", models=models, training={"threads": 1}).make()
    cqt, runs = torch.rand(1, 84, 200), [read_model(each.parent) for each in tmp_path.glob("results/runs/*/model.*")]
    assert len(runs) == 4
    for model in runs:
        start = read_model(files[model.run.published])
        assert torch.allclose(model(cqt), start(cqt)) != model.run.trains and model.matching == start.matching
