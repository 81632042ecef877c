"""A library follows its files through moves, copies and new tags, and says what it changed."""

import logging
import random
import shutil
from pathlib import Path

import numpy as np
import pytest
from commands import as_json, command
from libraries import contents, happened, killed_before, tagged, without_torch
from songs import song, write

import csi
from csi.channels import reading, recordings
from csi.corpus.albums import is_album
from csi.library.folder import Folder


@pytest.fixture(autouse=True)
def library(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(reading, "IN_PROCESS", 99)
    for work in range(4):
        write(Path(f"music/w{work // 2}/{work}.wav"), song(work, 8))
    made = csi.Library("library", "2dfm")
    made.index("music")
    return made


@pytest.fixture
def heard(monkeypatch):
    """The names of the files that get embedded."""
    names, embed_files = [], recordings.embed_files

    def spy(model, tracks, *options):
        names.extend(track.path.name for track in tracks)
        return embed_files(model, tracks, *options)

    monkeypatch.setattr(recordings, "embed_files", spy)
    return names


def found(library, file, **options):
    return [str(Path(row["path"]).relative_to(Path.cwd())) for row in library.query(file, **options)]


@pytest.mark.parametrize("options", [[], ["--prune"]])
def test_a_moved_folder_is_followed_and_listed_without_torch(library, options):
    Path("music").rename("songs")
    assert all(row["missing"] for row in library.query("songs/w0/0.wav"))
    counts = without_torch("index", "library", "songs", *options)
    assert happened(counts) == {"model": "2dfm", "tracks": 4, "moved": 4}
    rows = without_torch("list", "library")
    assert rows == library.list()
    assert [(row["track"], row["missing"]) for row in rows] == [(f"songs/w{n // 2}/{n}.wav", False) for n in range(4)]


def test_a_hit_whose_file_is_gone_says_so(capsys):
    Path("music/w0/0.wav").rename("0.wav")
    assert [row["missing"] for row in as_json("query library 0.wav -k 2")] == [True, False]
    assert "0.wav is gone" in capsys.readouterr().err


def test_copies_are_both_known_and_embedded_once(library, heard):
    shutil.copy("music/w0/0.wav", "music/w1/copy.wav")
    shutil.copy(write(Path("music/w1/new.wav"), song(9, 8)), "music/w1/twin.wav")
    assert happened(library.index("music")) == {"tracks": 7, "added": 3, "copied": 2, "unchanged": 4}
    assert heard == ["new.wav"]
    assert set(found(library, "music/w0/0.wav", k=2)) == {"music/w0/0.wav", "music/w1/copy.wav"}
    assert found(library, "music/w0/0.wav", k=1, exclude_self=True) == ["music/w1/copy.wav"]
    assert len(as_json("query library music/w0/1.wav --exclude-self")) == 6


def test_any_reshuffling_of_files_gives_what_a_new_library_would_hold(library, heard):
    def held(folder):
        store = (opened := Folder(Path(folder))).store()
        listings = store.listings()
        tracks = store.described(opened.channels(store), list(listings))
        return {listings[number].track.track: track.channels["segments"] for number, track in tracks.items()}

    originals = {file.read_bytes(): held("library")[str(file)] for file in Path("music").rglob("*.wav")}
    places, chance = [Path(f"music/w{n // 2}/{n}.wav") for n in range(6)], random.Random(0)
    for _ in range(8):
        sounds = [*originals, *chance.choices([*originals, None], k=2)]
        chance.shuffle(sounds)
        for file, sound in zip(places, sounds, strict=True):
            file.parent.mkdir(exist_ok=True)
            file.write_bytes(sound) if sound else file.unlink(missing_ok=True)
        foreseen = library.index("music", prune=True, dry_run=True)
        assert library.index("music", prune=True) == foreseen
        now = held("library")
        assert sorted(now) == sorted(map(str, Path("music").rglob("*.wav")))
        for name, rows in now.items():
            np.testing.assert_allclose(rows, originals[Path(name).read_bytes()], atol=1e-6)
    assert not heard


def test_new_tags_and_labels_are_counted_and_cost_no_embedding(library, heard):
    file = tagged(Path("music/w2/a.mp3"), song(7, 8), title="Old", TSRC="gb-aye-65-00521")
    library.index("music")
    tagged(file, song(7, 8), title="=1+1", artist="Ann", composer="Bo", TSRC="GBAYE6500521")
    before = file.read_bytes()
    assert happened(library.index("music")) == {"tracks": 5, "unchanged": 4, "relabelled": 1}
    assert command("list library").splitlines()[-1].endswith(",'=1+1,Ann,,GBAYE6500521,Bo,False,,")
    Path("m.csv").write_text("work,path,title\nMine,music/w2/a.mp3,Right\n")
    assert happened(library.index("m.csv")) == {"tracks": 5, "relabelled": 1}
    assert happened(library.index("m.csv")) == {"tracks": 5, "unchanged": 1}
    file = file.rename("music/w0/b.mp3")
    assert happened(library.index("music")) == {"tracks": 5, "unchanged": 4, "moved": 1}
    assert heard == ["a.mp3"]
    [hit] = library.query(file, 1)
    assert (hit["work"], hit["title"], hit["artist"], hit["missing"]) == ("Mine", "Right", "Ann", False)
    assert file.read_bytes() == before


def test_two_bands_greatest_hits_are_not_one_song(library, caplog):
    caplog.set_level(logging.INFO)
    for number, (band, title) in enumerate([("A", "Intro"), ("A", "Rain"), ("B", "Intro")]):
        file = Path(f"albums/{band}/Greatest Hits/{title}.mp3")
        tagged(file, song(number, 6), title=title, artist=band, album="Greatest Hits")
    library.index(["albums", "music"])
    assert [row["work"] for row in library.list()] == ["w0", "w0", "w1", "w1", "A - Intro", "A - Rain", "B - Intro"]
    assert "folders of different songs: 2." in caplog.text
    assert "one song's versions: 2." in caplog.text


@pytest.mark.parametrize(
    ("folder", "files", "album"),
    [
        ("1999", [("Hits", "One"), ("Hits", "Two")], True),
        ("1965 - Help! (Remaster)", [("Help", "Yesterday")], True),
        ("CD 2", [("Live", "Yesterday")], True),
        ("Yesterday", [("Help!", "Yesterday"), ("Live", "Ayer")], False),
        ("Yesterday", [("Yesterday", "Yesterday (live)"), ("Yesterday", "YESTERDAY")], False),
        ("w17", [("Covers", "Yesterday"), ("Covers", "Yesterday")], False),
        ("w17", [("Help!", "Yesterday")], False),
    ],
)
def test_tags_tell_an_album_from_a_work(folder, files, album):
    assert is_album(folder, [{"album": name, "title": title} for name, title in files]) == album


def test_a_dry_run_names_what_would_be_dropped_and_changes_nothing(library, capsys):
    Path("music/w0/0.wav").unlink()
    write(Path("music/w0/1.wav"), np.zeros(50_000))
    before = contents(Path("library"))
    foreseen = as_json("index library music --prune --dry-run")
    assert [line[-5:] for line in capsys.readouterr().err.splitlines() if line.startswith("Would drop")] == [
        "0.wav",
        "1.wav",
    ]
    assert [row["track"] for row in as_json("remove library music/w1/2.wav --dry-run")] == ["music/w1/2.wav"]
    assert as_json("index new music/w1 --dry-run")["added"] == 2
    assert contents(Path("library")) == before
    assert not Path("new").exists()
    assert as_json("index library music --prune") == foreseen


def test_remove_takes_ids_and_paths_and_all_or_nothing(library):
    with pytest.raises(csi.CsiError, match=r"9\.wav is not in the library"):
        library.remove(["music/w0/0.wav", "9.wav"])
    assert len(library) == 4
    Path("music/w1/2.wav").unlink()
    command(f"remove library music/w0/0.wav {Path.cwd()}/music/w0/../w1/2.wav")
    assert sorted(found(library, "music/w0/0.wav")) == ["music/w0/1.wav", "music/w1/3.wav"]


def test_an_id_that_two_tracks_have_is_not_guessed_at(library):
    for number in range(2):
        Path(f"{number}.csv").write_text(f"track,path\n001,music/w0/{number}.wav\n")
        library.index(f"{number}.csv")
    with pytest.raises(csi.CsiError, match="2 tracks have the id '001'"):
        library.remove("001")
    assert library.remove("001#2")[0]["path"].endswith("1.wav")


@pytest.mark.parametrize("words", ["remove library music/w0/0.wav music/w1/2.wav", "decide library d.csv"])
def test_a_kill_leaves_the_library_as_it_was(words):
    Path("d.csv").write_text("a,b,decision\nmusic/w0/0.wav,music/w0/1.wav,same\nmusic/w0/0.wav,music/w1/2.wav,same\n")
    before = contents(Path("library"))
    killed_before("COMMIT", 1, *words.split())
    assert contents(Path("library")) == before
    with pytest.raises(AssertionError):  # all of it is in that one transaction
        killed_before("COMMIT", 2, *words.split())
    assert contents(Path("library")) != before
