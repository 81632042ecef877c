"""Singing jobs find on the shared disk what the login node has fetched for them."""

import tarfile

import pytest
from loopback import Handler, Reply, serve
from projects import Project

from csi.corpus.sources.covers import midi
from csi.corpus.sources.singing.midi import fetch_files
from csi.planning import places
from csi.planning.jobs import Jobs
from csi.planning.plan import load_plan
from csi.settings import Source
from csi.storage.atomic import write_text

SINGING = {"datasets": {"lakh": {"kind": "midi"}}, "train": "lakh", "models": ["someone/speech"]}


def test_only_what_unfinished_jobs_need_is_fetched(tmp_path, monkeypatch):
    monkeypatch.chdir(Project(tmp_path, singing=SINGING).folder)
    jobs = Jobs(load_plan(None)).singing
    lakh, encoder = {"cache": places.cache("singing.lakh")}, {"encoder": "someone/speech"}
    assert jobs.fetches() == [("singing_midi", lakh), ("singing_encoder", encoder)]
    for finished in places.sung_catalogue("lakh", 16_000), *map(places.model, jobs.plan.runs):
        write_text(finished, "")
    assert jobs.fetches() == []


@pytest.mark.slow
def test_a_run_asks_for_the_encoder_before_its_first_job_and_a_dry_run_does_not(tmp_path, monkeypatch):
    project = Project(tmp_path, singing=SINGING | {"datasets": {"lakh": {"kind": "demo", "clips": 6}}})
    with serve() as hub:
        monkeypatch.setattr(Handler, "do_HEAD", Handler.do_GET, raising=False)
        monkeypatch.setenv("HF_ENDPOINT", hub.url(""))
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
        assert "cannot be loaded" not in project.run("--dry-run")
        output = project.run("--until", "singing_prepare")
    assert output.index("someone/speech cannot be loaded") < output.index("localrule singing_prepare")


def test_lakh_is_listed_with_no_network_once_it_is_fetched(tmp_path, monkeypatch):
    (tmp_path / "Tune.mid").write_bytes(b"MThd")
    with tarfile.open(tmp_path / "lakh.tar", "w") as archive:
        archive.add(tmp_path / "Tune.mid", "Tune.mid")
    with serve({"/lakh.tar": Reply((tmp_path / "lakh.tar").read_bytes())}) as server:
        monkeypatch.setattr(midi, "LAKH", server.url("/lakh.tar"))
        fetch_files(tmp_path / "cache")
    assert [track.track for track in midi.tracks(Source("midi"), tmp_path / "cache")] == ["Tune.mid"]
