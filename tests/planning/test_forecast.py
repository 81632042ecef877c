"""The estimates of `csi check`."""

import pytest
from projects import Project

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
