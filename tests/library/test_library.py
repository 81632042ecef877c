import os
import signal
import sqlite3
import time

import numpy as np
import pytest
from libraries import happened
from projects import Project
from songs import RATE, noise, song, write

import csi
from csi.channels.segments import index
from csi.corpus.manifest import read_manifest
from csi.errors import Damaged
from csi.storage.tables import write_csv


@pytest.fixture
def music(indexed):
    return indexed / "music"


@pytest.fixture
def library(shared_library):
    return shared_library


def test_an_excerpt_in_another_key_is_found_and_placed(library, tmp_path):
    excerpt = song(3, 60, semitones=2, aimless=True)[28 * RATE : 48 * RATE]
    first, second = library.query(write(tmp_path / "q.wav", excerpt), 2)
    assert (first["work"], first["rank"], first["match"], second["match"]) == ("w3", 1, True, False)
    assert [first[key] for key in ("query_start", "query_end", "start", "end")] == pytest.approx([0, 20, 28, 48], abs=6)


def test_other_songs_noise_and_silence_get_no_match(library, tmp_path):
    sounds = {"song": song(99), "noise": noise(0), "silence": np.zeros(30 * RATE)}
    rows = library.query([write(tmp_path / f"{name}.wav", samples) for name, samples in sounds.items()], 1)
    assert [(row["match"], row["rank"]) for row in rows] == [(False, 1), (False, None), (False, None)]


def test_a_library_in_one_idiom_asks_more_of_a_query(tmp_path, monkeypatch):
    files = [write(tmp_path / f"{work}.wav", song(work, 45, aimless=True)) for work in range(22)]
    library = csi.Library(tmp_path / "library")
    library.index(files[:20])
    [found] = library.query(write(tmp_path / "cover.wav", song(3, 45, semitones=2, speed=1.1, aimless=True)), 1)
    assert (found["match"], found["path"]) == (True, str(files[3]))

    def strangers_match():
        return [library.query(file, 1, rate=0.1)[0]["match"] for file in files[20:]]

    assert not any(strangers_match())
    monkeypatch.setattr("csi.channels.normalisation.Neighbourhood.usual", np.inf)
    assert any(strangers_match())


@pytest.mark.parametrize(("as_if", "held"), [(6, 6), (60, 6), (1_000_000, 0)])
def test_faiss_finds_what_exhaustive_matching_does(indexed, library, tmp_path, monkeypatch, as_if, held):
    monkeypatch.setattr("csi.library.library.HELD", held)
    pick = index.candidates
    monkeypatch.setattr(index, "candidates", lambda *given: pick(*given[:3], as_if, *given[4:]))
    query = write(tmp_path / "q.wav", song(4, semitones=-3, speed=1.1))
    [exhaustive] = library.query(query, 1)
    monkeypatch.setattr(index, "SAMPLE", 0)
    monkeypatch.setattr(index, "CANDIDATES", 2)
    [found] = csi.Library(indexed / "library").query(query, 1)
    assert (found["work"], found["score"]) == ("w4", exhaustive["score"])


def test_indexing_again_adds_refreshes_and_prunes(tmp_path, monkeypatch):
    files = [write(tmp_path / "audio" / f"{work}.wav", song(work, 20)) for work in range(2)]
    library = csi.Library(tmp_path / "library", "2dfm")
    library.index(tmp_path / "audio")
    write(files[0], song(5, 21))
    files[1].unlink()
    write(tmp_path / "audio" / "new.wav", song(2, 20))
    monkeypatch.chdir(tmp_path)
    counts = csi.Library("library").index("audio")
    assert happened(counts) == {"tracks": 3, "added": 1, "refreshed": 1, "melodies": 1}  # one is a solo
    files[0].rename("kept.wav")
    files[0].write_text("not audio any more")
    assert library.index("audio")["skipped"] == 1
    best = library.query("kept.wav")[0]
    assert (best["path"], best["score"], best["match"]) == (str(files[0]), 1, True)  # solos need no calibration
    counts = library.index("audio", prune=True)
    assert happened(counts) == {"tracks": 1, "unchanged": 1, "dropped": 2, "skipped": 1}
    with pytest.raises(csi.CsiError, match="another model"):
        csi.Library("library", "starter").index("audio")


def test_a_library_whose_model_has_no_calibration_fits_its_own_when_it_is_large_enough(tmp_path, monkeypatch):
    monkeypatch.setattr(index, "ENOUGH_TRACKS", 12)
    files = [write(tmp_path / f"{work}" / "a.wav", song(work, 10)) for work in range(13)]
    library = csi.Library(tmp_path / "library", "2dfm")
    library.index(files[:11])
    assert library.query(files[12], 1)[0]["match"] is None
    library.index(files[11])
    assert [row["match"] for row in library.query([files[0], files[12]], 1)] == [True, False]


def test_a_manifest_gives_spans_and_labels_and_groups_keep_them(tmp_path):
    write(tmp_path / "concert.wav", np.concatenate([song(1, 30), song(2, 30), song(1, 30, semitones=3)]))
    rows = [["a", "concert.wav", 0, 30], ["b", "concert.wav", 30, 60], ["c", "concert.wav", 60, 90]]
    write_csv(tmp_path / "m.csv", ["work", "path", "start", "end"], rows)
    library = csi.Library(tmp_path / "library")
    library.index(tmp_path / "m.csv")
    best = library.query(write(tmp_path / "q.wav", song(2, 30)))[0]
    assert (best["work"], best["start"], best["end"]) == ("b", 30, 60)

    groups = library.groups()
    write_csv(tmp_path / "groups.csv", list(groups[0]), groups)
    one, other, alone = read_manifest(tmp_path / "groups.csv")
    assert (one.end, other.start, alone.columns["listed_work"]) == (30, 60, "b")
    assert one.work == other.work != alone.work

    write_csv(tmp_path / "m.csv", ["work", "path", "start", "end"], [["renamed", *rows[1][1:]]])
    assert library.index(tmp_path / "m.csv", prune=True)["dropped"] == 2
    assert [row["work"] for row in library.query(tmp_path / "q.wav")] == ["renamed"]


def test_a_killed_writer_and_two_at_once_lose_nothing(tmp_path):
    for work in range(24):
        write(tmp_path / "audio" / f"{work}.wav", song(work, 20))
    project, library = Project(tmp_path), csi.Library(tmp_path / "library")
    with project.start("index", "library", "audio", "--model", "2dfm") as process:
        while process.poll() is None and not len(library):
            time.sleep(0.005)
        os.kill(process.pid, signal.SIGKILL)
    kept = len(library)
    with project.start("index", "library", "audio") as other:
        added = library.index(tmp_path / "audio")["added"]
        added += int(other.communicate()[0].splitlines()[-1].split(",")[2])
    assert (kept + added, len(library)) == (24, 24)
    assert kept


@pytest.mark.parametrize(
    ("harm", "error", "message"),
    [
        ("UPDATE descriptors SET bytes = zeroblob(length(bytes))", Damaged, r"library\.sqlite is damaged"),
        ("UPDATE tracks SET listing = replace(listing, 'a.wav', 'b.wav')", Damaged, r"library\.sqlite is damaged"),
        ("PRAGMA user_version = 99", csi.CsiError, "Upgrade"),
        ("library.sqlite", Damaged, r"library\.sqlite is damaged"),
        ("model.safetensors", Damaged, r"model\.safetensors is missing or damaged"),
    ],
)
def test_damage_is_named(music, tmp_path, harm, error, message):
    audio = music / "w0" / "a.wav"
    csi.Library(tmp_path, "2dfm").index(audio)
    if (tmp_path / harm).exists():
        os.truncate(tmp_path / harm, (tmp_path / harm).stat().st_size // 2)
    else:
        database = sqlite3.connect(tmp_path / "library.sqlite", isolation_level=None)
        database.execute(harm)
        database.close()
    with pytest.raises(error, match=message):
        csi.Library(tmp_path).query(audio)


def test_a_folder_of_music_is_not_made_a_library(music):
    with pytest.raises(csi.CsiError, match="is no library"):
        csi.Library(music).index(music / "w0")
    assert not list(music.glob("*.*"))
