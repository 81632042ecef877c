"""Singing jobs find on the shared disk what the login node has fetched for them."""

import tarfile

import pytest
from loopback import Handler, Reply, serve
from projects import Project

from csi.corpus.sources.covers import midi
from csi.corpus.sources.singing.midi import fetch_files
from csi.planning import places
from csi.planning.jobs.job import STEPS
from csi.planning.plan import load_plan
from csi.planning.runner import jobs_for
from csi.settings import Source
from csi.storage.atomic import write_text

SINGING = {"datasets": {"lakh": {"kind": "midi"}}, "train": "lakh", "models": ["someone/speech"]}


def test_only_what_unfinished_jobs_need_is_fetched(tmp_path, monkeypatch):
    monkeypatch.chdir(Project(tmp_path, singing=SINGING).folder)
    plan = load_plan(None)
    fetched = {job.step: job.arguments for job in jobs_for(plan) if STEPS[job.step].is_local}
    lakh = {"source": plan.config.singing.datasets["lakh"], "cache": places.cache("singing.lakh")}
    assert fetched == {"singing_midi": lakh, "pretrained": {"model": "someone/speech"}}
    for finished in places.sung_catalogue("lakh", 16_000), *map(places.model, plan.singing.runs):
        write_text(finished, "")
    assert not any(STEPS[job.step].is_local for job in jobs_for(plan))


@pytest.mark.slow
def test_a_run_asks_for_the_encoder_before_it_trains_and_a_dry_run_does_not(tmp_path, monkeypatch):
    project = Project(tmp_path, singing=SINGING | {"datasets": {"lakh": {"kind": "demo", "clips": 6}}})
    with serve() as hub:
        monkeypatch.setattr(Handler, "do_HEAD", Handler.do_GET, raising=False)
        monkeypatch.setenv("HF_ENDPOINT", hub.url(""))
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
        assert "cannot be loaded" not in project.run("--dry-run")
        output = project.run(fails=True)
    assert "someone/speech cannot be loaded" in output
    assert "Error in rule pretrained" in output and "rule singing_train" not in output


def test_lakh_is_listed_with_no_network_once_it_is_fetched(tmp_path, monkeypatch):
    (tmp_path / "Tune.mid").write_bytes(b"MThd")
    with tarfile.open(tmp_path / "lakh.tar", "w") as archive:
        archive.add(tmp_path / "Tune.mid", "Tune.mid")
    with serve({"/lakh.tar": Reply((tmp_path / "lakh.tar").read_bytes())}) as server:
        monkeypatch.setattr(midi, "LAKH", server.url("/lakh.tar"))
        fetch_files(tmp_path / "cache")
    assert [track.track for track in midi.tracks(Source("midi"), tmp_path / "cache")] == ["Tune.mid"]
