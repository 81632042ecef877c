"""Two solo voices or bare tunes are compared by their melodies, with no option."""

import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from libraries import happened
from pages import read
from songs import song, write
from tunes import RATE, midi, sung, tune, wav

import csi
from csi.channels.melody import solo_channel

TUNES = 3


@pytest.fixture(scope="module")
def made(once):
    def build(folder):
        for seed in range(TUNES):
            wav(folder / "music" / f"{seed}.wav", sung(tune(seed, 40)))
        midi(folder / "music" / "bare.mid", tune(7, 40))
        write(folder / "music" / "song.wav", song(0, 20))
        counts = csi.Library(folder / "library").index(folder / "music")
        assert happened(counts) == {"tracks": 5, "added": 5, "melodies": 4}

    return once("solos", build)


@pytest.fixture
def library(made, tmp_path):
    return csi.Library(shutil.copytree(made / "library", tmp_path / "library"))


def matches(rows):
    return [(row["path"].rpartition("/")[2], row["relation"]) for row in rows if row["match"]]


def another_singer(path, seed):
    """Three semitones lower and a tenth slower."""
    return wav(path, sung(tune(seed, 40), semitones=-3, speed=0.9, harmonics=4, off_key=0.2, lead=1))


def test_a_solo_matches_its_tune_and_its_copy_and_no_other_solo(made, library, tmp_path):
    rows = library.query(another_singer(tmp_path / "a.wav", 1), html=tmp_path / "page.html")
    assert matches(rows) == [("1.wav", "version")] and len(rows) == 5
    assert (rows[0]["semitones"], rows[0]["tempo_ratio"]) == pytest.approx((3, 1.11), abs=0.03)
    end = tune(1, 40)[-1, 1]
    times = [rows[0][key] for key in ("query_start", "query_end", "start", "end")]
    assert times == pytest.approx([1, 1 + end / 0.9, 0, end], abs=0.5)
    assert all(read(tmp_path / "page.html").cards[0]["clips"])
    assert matches(library.query(another_singer(tmp_path / "b.wav", 7))) == [("bare.mid", "version")]
    assert not matches(library.query(another_singer(tmp_path / "c.wav", 8)))
    copy = wav(tmp_path / "copy.flac", 0.5 * sung(tune(2, 40))[RATE:])
    assert matches(library.query(copy)) == [("2.wav", "same-recording")]


def test_compare_agrees_in_either_order(made, tmp_path, starter):
    one, other = another_singer(tmp_path / "a.wav", 1), made / "music" / "1.wav"
    forth, back = csi.compare(one, other, starter, plot=tmp_path / "a.png"), csi.compare(other, one, starter)
    assert forth["match"] and forth["score"] == back["score"]
    assert (forth["semitones"], back["semitones"], len(forth["passages"])) == (3, -3, 1)
    assert not csi.compare(one, made / "music" / "2.wav", starter)["match"]


def test_two_written_tunes_need_a_higher_score(library, tmp_path, monkeypatch):
    query = midi(tmp_path / "a.mid", tune(7, 16) * [1.2, 1.2, 1])
    [held] = library.query(query, 1)
    monkeypatch.setattr(solo_channel, "WRITTEN", 0)
    assert matches([held]) == [("bare.mid", "version")] and held["score"] < library.query(query, 1)[0]["score"]


def test_groups_and_set_lists(library, tmp_path):
    concert = np.concatenate([sung(tune(seed, 40), semitones=2, speed=0.9, off_key=0.2) for seed in (9, 2)])
    [row] = library.setlist(wav(tmp_path / "concert.wav", concert))
    assert row["path"].endswith("2.wav") and row["query_end"] == pytest.approx(len(concert) / RATE, abs=1)
    assert row["query_start"] == pytest.approx(tune(9, 40)[-1, 1] / 0.9, abs=4)

    library.index(another_singer(tmp_path / "again.wav", 0))
    rows = library.groups()
    assert {row["path"].rpartition("/")[2] for row in rows[:2]} == {"0.wav", "again.wav"}
    assert len({row["work"] for row in rows}) == len(rows) - 1


def test_solos_that_lack_their_melodies_match_nothing_until_they_are_indexed(library, tmp_path):
    with closing(sqlite3.connect(tmp_path / "library" / "library.sqlite")) as database, database:
        database.execute("DELETE FROM descriptors WHERE channel = 'melody'")
    query = another_singer(tmp_path / "a.wav", 1)
    assert not matches(library.query(query))
    assert library.index()["melodies"] == 4
    assert matches(library.query(query)) == [("1.wav", "version")]
