"""Features that a config names: what they are known by, what they cost, and their mistakes."""

import shutil
import sys

import pytest
from projects import Project
from toys import tune_folder

from csi.errors import CsiError
from csi.planning.forecast import forecast
from csi.planning.jobs.job import STEPS
from csi.planning.plan import load_plan
from csi.planning.runner import jobs_for

FUNCTION = (
    "def feature(samples, rate, size=500):\n    return samples[: len(samples) // size * size].reshape(-1, size)\n"
)
WHISPER = {"pretrained": "openai/whisper-tiny"}


@pytest.fixture
def plan(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "own_feature.py").write_text(FUNCTION)

    def planned(feature, key="mine", model=(), **config):
        head = {"encoder": "frames", "feature": key, **dict(model)}
        Project(tmp_path, **{"train": "demo", "features": {key: feature}, "models": [head]} | config)
        return load_plan(None)

    yield planned
    sys.modules.pop("own_feature", None)


def test_a_run_changes_with_its_features_values_alone(plan, tmp_path):
    def run(*feature):
        [name] = plan(*feature).runs
        return name

    function = {"function": "own_feature:feature"}
    first = run("own_feature:feature")
    assert first == run(function, "Renamed") == run(function | {"gpu": True, "sample_rate": 16_000})
    others = [run(function | more) for more in ({"frame_rate": 9}, {"sample_rate": 8_000}, {"args": {"size": 4}})]
    (tmp_path / "own_feature.py").write_text(FUNCTION.replace("500", "400"))
    others += [run(function), run(WHISPER), run(WHISPER | {"layer": 0}), run("waveform")]
    assert len({first, *others}) == 8 and run(WHISPER | {"layer": -1}) in others

    (tmp_path / "a/net").mkdir(parents=True)
    (tmp_path / "a/net/model.safetensors").write_text("one")
    before = run({"pretrained": "a/net"})
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    (tmp_path / "a/net/model.safetensors").write_text("other")
    assert run({"pretrained": "b/net"}) == before != run({"pretrained": "a/net"})


@pytest.mark.parametrize(
    ("feature", "model", "message"),
    [
        ("fast", {}, "features.mine is not a setting"),
        ("absent:feature", {}, "features.mine: there is no module absent"),
        ({"function": "wavefrom"}, {}, "Did you mean waveform"),
        ({"function": "waveform", "frame_rate": 5}, {}, "takes no frame_rate"),
        ({"pretrained": "whisper"}, {}, "no folder, nor owner/model"),
        (WHISPER | {"layers": 1}, {}, "features.mine.layers is not a setting. Did you mean layer"),
        (WHISPER | {"function": "own_feature:feature"}, {}, "not both"),
        (WHISPER | {"frame_rate": 0}, {}, "frame_rate must be from"),
        (WHISPER, {"feature": "mien"}, r"models\[0\].feature: .* Did you mean mine"),
        (WHISPER, {"encoder": "cqtnet"}, "cqtnet reads cqt"),
        (WHISPER, {"encoder": "starter"}, "starter reads cqt"),
        (WHISPER, {"training": {"augment": True}}, "masks silence bands of the CQT"),
    ],
)
def test_a_mistake_is_named_before_any_job(plan, feature, model, message):
    with pytest.raises(CsiError, match=message):
        plan(feature, model=model)


def test_a_set_without_audio_is_refused(plan, tmp_path):
    with pytest.raises(CsiError, match="made from audio, and theirs has none"):
        plan(WHISPER, datasets={"theirs": {"kind": "npy", "path": "."}}, test="theirs")


def test_check_measures_a_function_and_names_its_line(plan, tmp_path):
    tune_folder(tmp_path / "songs", range(10), seconds=1)
    data = {"datasets": {"songs": {"kind": "folder", "path": "songs"}}, "train": "songs"}
    found = forecast(plan({"function": "own_feature:feature", "frame_rate": 100}, **data))
    assert found["datasets"][0]["features_gb"] == pytest.approx(20 * 240 * 100 * 500 * 2 / 1e9, abs=0.011)
    assert not found["problems"]
    [fault] = forecast(plan({"function": "own_feature:feature", "args": {"size": 0}}, **data))["problems"]
    assert "ZeroDivisionError" in fault["problem"] and "(own_feature.py, line 2)" in fault["problem"]


def test_a_pretrained_model_is_fetched_first_and_asks_for_a_gpu(plan):
    jobs = {job.step: job for job in jobs_for(plan(WHISPER))}
    assert STEPS["pretrained"].is_local and jobs["pretrained"].outputs[0] in jobs["extract"].awaited
    assert jobs["extract"].need().gpu and jobs["extract"].workers_device == "auto"
    on_cpu = STEPS["extract"](plan(WHISPER, training={"device": "cpu"}), "demo", "0").need()
    assert not on_cpu.gpu and on_cpu.core_seconds > 10 * jobs["extract"].need().core_seconds
    assert not STEPS["extract"](plan("waveform"), "demo", "0").need().gpu
