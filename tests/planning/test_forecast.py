"""The estimates of `csi check`."""

import pytest
from projects import Project

from csi.errors import CsiError
from csi.planning.forecast import forecast
from csi.planning.plan import load_plan

AUDIO = {"name": "from-audio", "encoder": "ringnet", "objective": "contrastive"}
NOTES = AUDIO | {"name": "from-notes", "training": {"input": "notes"}}


@pytest.fixture
def estimate(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def of(*models):
        datasets = {"lakh": {"kind": "midi", "works": 100, "versions": 3}, "covers80": {"kind": "covers80"}}
        Project(tmp_path, datasets=datasets, train="lakh", test=["covers80"], models=list(models))
        return forecast(load_plan(None))

    return of


def test_trainings_from_notes_and_from_audio_add_up(estimate):
    audio, notes, both = (
        estimate(*each)["training"][0]["or_core_hours"] for each in ([AUDIO], [NOTES], [AUDIO, NOTES])
    )
    assert 0 < audio < notes
    assert both == pytest.approx(audio + notes, abs=0.02)


def test_a_set_that_gives_only_notes_is_listed(estimate):
    rows = {row["dataset"]: row for row in estimate(NOTES)["datasets"]}
    assert (rows["lakh"]["tracks"], rows["lakh"]["features"]) == (300, "notes")
    assert list(rows["lakh"]) == list(rows["covers80"])
    assert [row["dataset"] for row in estimate(AUDIO, NOTES)["datasets"]].count("lakh") == 1


@pytest.fixture
def sung(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def of(model, source=None, **singing):
        voices = {"kind": "demo", "clips": 24} | (source or {})
        Project(tmp_path, singing={"datasets": {"voices": voices}, "models": [model], "test": ["voices"]} | singing)
        return forecast(load_plan(None))

    return of


LIMITED = {"limit": {"train": 5, "val": 1, "test": 2}}


@pytest.mark.parametrize(
    ("model", "source", "singing", "counts"),
    [
        ("voice", LIMITED, {}, [None, None, 8]),
        ("voice", LIMITED, {"test": ["voices:test"]}, [None, None, 2]),
        ("voice", LIMITED | {"simulate": True}, {}, [None, None, 16]),
        ("compact", LIMITED, {"train": ["voices"]}, [5, 1, 2]),
        ("compact", LIMITED, {"train": ["voices"], "test": ["voices", "voices:all"]}, [5, 1, 8]),
        ("compact", LIMITED | {"simulate": True}, {"train": ["voices"]}, [10, 2, 4]),
    ],
)
def test_clips_are_counted_as_the_run_uses_them(sung, model, source, singing, counts):
    [row] = sung(model, source, **singing)["singing"]
    assert [row["train"], row["val"], row["test"]] == counts


@pytest.mark.parametrize(
    ("encoder", "files", "message"),
    [
        ("nets/mine", {}, "no config.json"),
        ("nets/mine", {"model.safetensors": ""}, "no config.json"),
        ("nets/mine", {"config.json": '{"model_type": "bert"}'}, "is a bert"),
        ("nets/mine", {"config.json": '{"model_type": "hubert"}'}, "no weights"),
        ("nets/mine", {"config.json": "[" * 5_000}, "nested too deeply"),
        ("nets/mien", {}, "nothing at"),
        ("elsewhere/mine.pt", {}, "nothing at"),
        ("nets/mine", {"config.json": '{"model_type": "hubert"}', "model.safetensors": ""}, None),
        ("someone/wav2vec2", {}, None),
    ],
)
def test_a_path_that_is_no_singing_encoder_is_named(sung, tmp_path, encoder, files, message):
    (tmp_path / "nets/mine").mkdir(parents=True)
    for name, text in files.items():
        (tmp_path / "nets/mine" / name).write_text(text)
    stops = [each["problem"] for each in sung(encoder, train=["voices"])["problems"] if each["stops_the_run"]]
    assert [message in text and encoder in text for text in stops] == ([True] if message else [])


def test_a_file_is_no_singing_encoder(sung, tmp_path):
    (tmp_path / "nets").mkdir()
    (tmp_path / "nets/mine").touch()
    with pytest.raises(CsiError, match=r"singing.models\[0\].encoder: nets/mine is a file"):
        sung("nets/mine", train=["voices"])
