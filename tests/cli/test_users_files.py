"""Commands lose no file of the user's, and take whatever names an old disk holds."""

import csv
import io
import os
import shutil

import numpy as np
import pytest
from commands import command
from songs import RATE, song, write

import csi
from csi.corpus.manifest import read_manifest
from csi.corpus.sources import list_tracks
from csi.settings import Source

MANIFEST = "Work;Path\nYesterday;music/a/0.wav\n"


@pytest.fixture(autouse=True)
def music(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for work, album in enumerate("ab"):
        for version in range(2):
            write(tmp_path / "music" / album / f"{version}.wav", song(work, 6, version))
    return tmp_path / "music"


def refused(line, path):
    before = path.read_bytes()
    command(line, status=1)
    assert path.read_bytes() == before
    command(f"{line} --force")
    assert path.read_bytes() != before


def test_embed_replaces_the_manifest_beside_it_only_if_it_is_as_we_wrote_it(tmp_path):
    line, beside = "embed music -o mine.npy --model 2dfm", tmp_path / "mine.csv"
    np.save("mine.npy", np.eye(2))
    beside.write_text(MANIFEST)
    refused(line, beside)
    (tmp_path / "labels.csv").write_text(MANIFEST)
    command("embed labels.csv -o mine.npy --model 2dfm")
    command(line)
    beside.write_text(beside.read_text().replace(",a,", ",Yesterday,"))
    refused(line, beside)


@pytest.mark.parametrize(
    ("line", "content"),
    [
        ("transcribe music/a/0.wav -o out.csv", MANIFEST.encode()),
        ("transcribe music/a/0.wav -o out.csv", MANIFEST.encode("utf-16")),
        ("transcribe music/a/0.wav -o out.csv", b"work,path\nHello, Goodbye,a,b\n"),
        ("transcribe music/a/0.wav -o out.csv", b"a.MP3,Yesterday\n"),
        ("transcribe music/a/0.wav -o out.mid", "recording"),
        ("compare music/a/0.wav music/b/0.wav --model 2dfm --plot out.svg", MANIFEST.encode()),
        ("embed music/a/0.wav --model 2dfm -o out.npy", "recording"),
    ],
)
def test_a_manifest_or_a_recording_is_replaced_only_by_force_and_an_earlier_result_freely(music, line, content):
    path = music.parent / line.split()[-1]
    path.write_bytes((music / "b/1.wav").read_bytes() if content == "recording" else content)
    refused(line, path)
    command(line)


def test_embeddings_do_not_replace_the_cqt_that_they_come_from(tmp_path):
    np.save("song.npy", np.random.default_rng(0).random((84, 90)))
    refused("embed song.npy -o song.npy --model 2dfm", tmp_path / "song.npy")


@pytest.mark.parametrize("named", ["music", "list.csv", "music/a/0.wav music/a/1.wav music/b/0.wav music/b/1.wav"])
@pytest.mark.parametrize("unplugged", [False, True])
def test_pruning_stops_at_a_missing_folder(music, named, unplugged):
    (music.parent / "list.csv").write_text("path\n" + "".join(f"{path}\n" for path in music.rglob("*.wav")))
    library = csi.Library("library", "2dfm")
    for name in named.split():
        library.index(name)
    music.rename("moved")
    if unplugged:
        music.mkdir()
    with pytest.raises(csi.CsiError, match="is missing or empty, so nothing was pruned"):
        library.index(prune=True)
    assert len(library) == 4
    command("index library --prune --force")
    assert len(library) == 0


@pytest.mark.parametrize("named", ["music", "list.csv", "music/a music", "music/a/0.wav music/a/1.wav music/b/0.wav"])
def test_a_deleted_album_is_pruned(music, named):
    (music.parent / "list.csv").write_text("path\nmusic/a/0.wav\nmusic/a/1.wav\nmusic/b/0.wav\n")
    library = csi.Library("library", "2dfm")
    for name in named.split():
        library.index(name)
    shutil.rmtree(music / "a")
    assert library.index(prune=True)["dropped"] == 2


@pytest.mark.parametrize(
    "attempt",
    [
        lambda: csi.Library("library").index(""),
        lambda: csi.Library("").index("music"),
        lambda: csi.embed(["music", ""]),
        lambda: csi.evaluate(""),
    ],
)
def test_an_empty_name_is_not_the_current_folder(attempt):
    with pytest.raises(csi.CsiError, match="name is empty"):
        attempt()


def test_names_that_are_no_line_of_utf8_are_used(music, tmp_path):
    odd = [music / os.fsdecode(b"caf\xe9/=100%AB\xff.wav"), music / os.fsdecode(b"caf\xe9/two\nlines\r.wav")]
    (music / "a").rename(odd[0].parent)
    for version, path in enumerate(odd):
        path.with_name(f"{version}.wav").rename(path)
    (music / "b/0.wav").rename(music / "b/100%E9.wav")
    files = set(music.rglob("*.wav"))
    command("embed music -o all.npy --model 2dfm")
    list_tracks(Source("folder", music), tmp_path, [], tmp_path / "listed.csv")
    library = csi.Library(os.fsdecode(b"\xe9/library"))
    library.index(odd)
    library.index(music / "b")
    (tmp_path / "library").symlink_to(os.fsdecode(b"\xe9/library"))
    command("groups library -o groups.csv")
    for manifest in "all.csv", "listed.csv", "groups.csv":
        assert {track.path for track in read_manifest(tmp_path / manifest)} == files
    assert library.query(odd[0], 1)[0]["path"] == str(odd[0])
    assert len(list(csv.reader(io.StringIO(command("query library music -k 1").encode().decode())))) == 5
    assert csi.compare(*odd, plot="odd.svg")["score"] > 0.5


def test_score_warns_of_rows_that_name_one_file(tmp_path, caplog):
    (tmp_path / "m.csv").write_text("track,work,path\n1,a,music/a/0.wav\n2,a,music/a/0.wav\n3,b,music/b/0.wav\n")
    csi.score(np.eye(3, 5), "m.csv")
    assert "one recording" in caplog.text


def test_an_excerpts_source_and_copies_are_reported_and_songs_of_a_concert_are_not(tmp_path, caplog):
    whole = song(7, 40)
    write(tmp_path / "whole.wav", whole)
    write(tmp_path / "excerpt.mp3", 0.3 * whole[round(11.3 * RATE) : 31 * RATE])
    write(tmp_path / "quiet.flac", 0.5 * whole)
    write(tmp_path / "copy.flac", song(0, 6))
    write(tmp_path / "concert.wav", np.concatenate([song(8, 10), song(9, 10)]))
    clean = (
        "work,path,start,end\na,music/a/0.wav\na,music/a/1.wav\nw,whole.wav\nx,concert.wav,0,10\ny,concert.wav,10,20\n"
    )
    for row, pairs in (
        ("", 0),
        ("w,./whole.wav,5,7", 1),
        ("w,excerpt.mp3", 1),
        ("a,copy.flac", 1),
        ("z,whole.wav,0,9", 1),
        ("z,quiet.flac", 1),
    ):
        (tmp_path / "m.csv").write_text(clean + row)
        caplog.clear()
        assert csi.evaluate("m.csv", "2dfm")["same_recordings"] == pairs
        assert ("one recording" in caplog.text) == bool(pairs)
