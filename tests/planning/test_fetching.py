"""Singing jobs find on the shared disk what a local rule has fetched, and fetching repeats no finished job."""

import re
import tarfile

from loopback import Reply, serve
from projects import Project

from csi.corpus.sources import midi
from csi.settings import Source
from csi.singing.sources.midi import fetch_files

SINGING = {"datasets": {"lakh": {"kind": "midi"}}, "train": "lakh", "models": ["someone/speech"]}


def test_only_unfinished_jobs_wait_for_a_fetch(tmp_path):
    project = Project(tmp_path, singing=SINGING)
    output = project.run("--dry-run")
    assert re.search(r"rule singing_prepare:\n +input: .*fetched/midi/lakh", output)
    assert re.search(r"rule singing_train:\n +input: .*fetched/encoders/someone/speech", output)
    for name in re.findall(r"results/(?:runs/[^/]+/model.safetensors|data/[^/]+/16000.json)", output):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert "fetched" not in project.run("--dry-run")


def test_lakh_is_listed_with_no_network_once_it_is_fetched(tmp_path, monkeypatch):
    (tmp_path / "Tune.mid").write_bytes(b"MThd")
    with tarfile.open(tmp_path / "lakh.tar", "w") as archive:
        archive.add(tmp_path / "Tune.mid", "Tune.mid")
    with serve({"/lakh.tar": Reply((tmp_path / "lakh.tar").read_bytes())}) as server:
        monkeypatch.setattr(midi, "LAKH", server.url("/lakh.tar"))
        fetch_files(tmp_path / "cache")
    assert [track.track for track in midi.tracks(Source("midi"), tmp_path / "cache")] == ["Tune.mid"]
