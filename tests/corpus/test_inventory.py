import hashlib
from pathlib import Path

import pytest

from csi.corpus import inventory
from csi.corpus.tracks import read_catalogue
from csi.settings import Selection, Source

TEST = [Selection("official", "test")]


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    Path("a.wav").write_bytes(b"sound")


def take(rows, source=None):
    Path("m.csv").write_text("\n".join(["track,work,split,path,url,start,digest", *rows]))
    source = source or Source("manifest")
    inventory.take_inventory(Path("m.csv"), TEST, source, Path("audio"), Path("digests.json"), Path("c.jsonl"))
    return {entry.track.track: entry for entry in read_catalogue(Path("c.jsonl"))}


def test_every_listed_track_has_an_entry_and_only_bad_files_are_lost():
    Path("empty.wav").touch()
    rows = ["whole,w,test,a.wav", "span,w,test,a.wav,,5", "missing,w,test,b.wav", "empty,w,test,empty.wav"]
    entries = take([*rows, "link,w,test,,https://example.org/a", "unknown,w,test", "unwanted,w,train,b.wav"])
    assert entries["whole"].key == hashlib.sha256(b"sound").hexdigest()[:32] != entries["span"].key
    assert [name for name, entry in entries.items() if entry.key] == ["whole", "span"]
    assert [name for name, entry in entries.items() if entry.lost] == ["missing", "empty"]
    assert [name for name, entry in entries.items() if entry.problem] == ["missing", "empty", "link", "unknown"]
    assert entries["unwanted"].parts["official"] == "train"


def test_a_file_is_read_again_only_when_it_changes(tmp_path, monkeypatch):
    reads, digest = [], inventory.file_digest
    monkeypatch.setattr(inventory, "file_digest", lambda path: reads.append(path) or digest(path))
    first = take(["a,w,test,a.wav"])
    monkeypatch.chdir(Path.cwd().rename(tmp_path / "moved"))
    assert (take(["a,w,test,a.wav"]), len(reads)) == (first, 1)
    Path("digests.json").write_text('{"format": 1, "fi')
    assert take(["a,w,test,a.wav"]) == first
    Path("a.wav").write_bytes(b"another sound")
    assert take(["a,w,test,a.wav"])["a"].key != first["a"].key


@pytest.mark.parametrize(
    "name", ["-AAAAAAAAAA.m4a", "-A/-AAAAAAAAAA.MP4", "Song [-AAAAAAAAAA].webm", "7_1.mp3", "7/1.mp3"]
)
def test_the_users_own_downloads_are_found(name):
    Path("mine", name).parent.mkdir(parents=True)
    Path("mine", name).write_bytes(b"sound")
    entry = take(["7_1,7,test,,https://youtu.be/-AAAAAAAAAA"], Source("shs100k", audio=Path("mine")))["7_1"]
    assert (entry.track.path, bool(entry.key)) == (Path("mine", name), True)


def test_a_track_that_was_not_rendered_is_lost():
    rows, source = ["a,w,test,,,,1", "b,w,test,,,,2"], Source("demo")
    first = take(rows, source)["a"]
    assert first.lost
    first.track.path.parent.mkdir()
    first.track.path.write_bytes(b"sound")
    assert [(bool(entry.key), entry.lost) for entry in take(rows, source).values()] == [(True, False), (False, True)]
