"""MIDI files and solo recordings in a library, and hums as queries."""

import io
import json
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
import soundfile
import soxr
from libraries import contents, happened, killed_before, without_torch
from pages import SCRIPT, read, saved
from projects import Project
from songs import song, write
from tunes import RATE, SCALE, midi, sung, tune, wav

import csi
from csi import notes
from csi.channels.frames import channel as frames
from csi.channels.melody import plain_tunes, search
from csi.channels.melody.contours import contour_of
from csi.channels.normalisation import Neighbourhood
from csi.errors import CsiError, Damaged
from csi.library.columns import HIT

BASS = tune(20) - np.array([0, 0, 24])


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("humming")
    for seed in range(6):
        midi(folder / "music" / f"{seed}.mid", tune(seed))
    midi(folder / "music" / "band.MIDI", tune(21), (BASS, 33, ""), (tune(22), 73, SCRIPT), drums=tune(23))
    write(folder / "music" / "song.wav", song(0, 20))
    counts = csi.Library(folder / "library").index(folder / "music")
    assert happened(counts) == {"tracks": 8, "added": 8, "melodies": 7}
    return folder


@pytest.fixture(scope="module")
def shared(made):
    """For tests that change nothing."""
    return csi.Library(made / "library")


@pytest.fixture
def library(made, tmp_path):
    return csi.Library(shutil.copytree(made / "library", tmp_path / "library"))


def named(row):
    return row["path"].rpartition("/")[2]


@pytest.mark.parametrize(
    ("start", "semitones", "speed", "harmonics"),
    [(0, 0, 1, 6), (7.1, -15, 0.7, 6), (12.4, 2, 1.6, 6), (16, 25, 1.1, 1)],
    ids=["as written", "a slow bass", "fast", "whistled"],
)
def test_a_hum_is_found_and_placed_in_any_key_and_tempo(shared, tmp_path, start, semitones, speed, harmonics):
    samples = sung(tune(3), start, 7, semitones, speed, harmonics, off_key=0.25, lead=1)
    best, *others = shared.query(wav(tmp_path / "hum.wav", samples), hum=True)
    assert list(best) == [*HIT, "part", "part_name"]
    assert (named(best), best["match"], best["relation"], best["part"]) == ("3.mid", True, "version", 1)
    assert [best[key] for key in ("query_start", "query_end", "start", "end")] == pytest.approx(
        [1, 8, start, start + 7 * speed], abs=0.3
    )
    assert (best["semitones"] + semitones) % 12 == 0
    assert best["tempo_ratio"] == pytest.approx(1 / speed, rel=0.04)
    assert others and not any(row["match"] for row in others)
    assert [row["score"] for row in others] == sorted((row["score"] for row in others), reverse=True)


def test_the_tune_may_lie_in_any_part_but_the_drums(shared, tmp_path):
    hums = [wav(tmp_path / f"{seed}.wav", sung(tune(seed), 5, 7)) for seed in (21, 20, 22, 23)]
    *parts, drums = shared.query(hums, 1, hum=True)
    assert [(named(row), row["part"], row["part_name"]) for row in parts] == [
        ("band.MIDI", 1, "piano"),
        ("band.MIDI", 2, "bass"),
        ("band.MIDI", 3, SCRIPT),
    ]
    assert not drums["match"]


def test_a_hum_that_wanders_off_is_placed_by_the_part_that_matches(shared, tmp_path):
    samples = np.append(sung(tune(40), seconds=3), sung(tune(2), 10, 7))
    [row] = shared.query(wav(tmp_path / "hum.wav", samples), 1, hum=True)
    assert named(row) == "2.mid" and row["start"] - row["query_start"] == pytest.approx(7, abs=0.4)


def test_many_blocks_of_codes_give_the_same_answer(shared, tmp_path, monkeypatch):
    hum = wav(tmp_path / "hum.wav", sung(tune(4), 3, 6))
    whole = shared.query(hum, 1, hum=True)
    for name, value in {"SAMPLE": 60, "AT_ONCE": 70, "EXACT": 5}.items():
        monkeypatch.setattr(search, name, value)
    monkeypatch.setattr(shared._searches["hum"].indexes["melody"].melodies, "_effort", search.Effort(neighbours=20))
    [row] = shared.query(hum, 1, hum=True)
    assert (named(row), row["match"], row["start"]) == ("4.mid", True, whole[0]["start"])


def test_a_hummed_scale_is_weak_evidence(tmp_path, monkeypatch):
    steps, times = np.abs(np.arange(16) - 8), np.arange(16) / 2
    scale = np.column_stack([times, times + 0.5, 60 + 12 * (steps // 7) + SCALE[steps % 7]])
    midi(tmp_path / "a.mid", np.vstack([scale, tune(0) + np.array([8, 8, 0])]))
    (library := csi.Library(tmp_path / "library")).index(tmp_path / "a.mid")
    hum = wav(tmp_path / "hum.wav", sung(scale, off_key=0.2))
    [held] = library.query(hum, hum=True)
    monkeypatch.setattr(plain_tunes, "plainness", lambda *_: 0)
    [free] = library.query(hum, hum=True)
    assert (1 - held["score"]) ** 10 > 100 * (1 - free["score"]) ** 10  # their chances


def test_solo_recordings_keep_their_melody_through_changes(library, tmp_path, monkeypatch):
    monkeypatch.setattr("csi.channels.channel.sounds_solo", lambda *_: False)  # as in a noisy room
    file, hum = tmp_path / "tapes" / "a.wav", wav(tmp_path / "hum.wav", sung(tune(30), 9, 7, -10, 1.2))
    wav(file, sung(tune(30), semitones=7))
    library.index(file.parent)
    assert not library.query(hum, 1, hum=True)[0]["match"]
    before = contents(tmp_path / "library")
    expected = {"tracks": 9, "unchanged": 1, "melodies": 1}
    assert happened(library.index(file.parent, solo=True, dry_run=True)) == expected
    assert contents(tmp_path / "library") == before
    assert happened(csi.Library(tmp_path / "library").index(file.parent, solo=True)) == expected
    [row] = library.query(hum, 1, hum=True, html=tmp_path / "page.html")
    assert (named(row), row["match"], row["part"], row["semitones"]) == ("a.wav", True, None, 5)
    assert row["start"] == pytest.approx(9, abs=0.3) and all(read(tmp_path / "page.html").cards[0]["clips"])
    assert named(library.query(file, 1, hum=True)[0]) == "a.wav"
    assert not library.query(file, 1, hum=True, exclude_self=True)[0]["match"]

    wav(file, sung(tune(31)))
    assert happened(library.index(file.parent)) == {"tracks": 9, "refreshed": 1, "melodies": 1}
    assert not library.query(hum, 1, hum=True)[0]["match"]
    wav(hum, sung(tune(31), 4, 7))
    assert happened(library.index(file.rename(file.with_name("b.wav")))) == {"tracks": 9, "moved": 1}
    assert named(library.query(hum, 1, hum=True)[0]) == "b.wav"
    library.remove(file.with_name("b.wav"))
    assert "b.wav" not in map(named, library.query(hum, hum=True))


def test_spans_of_a_manifest_are_placed_in_their_files(tmp_path):
    midi(tmp_path / "two.mid", np.vstack([tune(1), tune(2) + np.array([40, 40, 0])]))
    wav(tmp_path / "hum.wav", sung(tune(2), 6, 7, lead=70))
    (tmp_path / "tracks.csv").write_text("track,path,start,end\nfirst,two.mid,0,39\nsecond,two.mid,39,\n")
    (tmp_path / "hums.csv").write_text("path,start\nhum.wav,65\n")
    (library := csi.Library(tmp_path / "library")).index(tmp_path / "tracks.csv")
    [row] = library.query(tmp_path / "hums.csv", 1, hum=True)
    assert row["track"] == "second" and (row["query_start"], row["start"]) == pytest.approx((70, 46), abs=0.3)


def test_broken_midi_files_are_named_and_skipped(made, library, tmp_path, caplog):
    whole = (made / "music" / "0.mid").read_bytes()
    broken = {
        "text.mid": b"no notes here",
        "empty.kar": b"",
        "cut.mid": whole[:20],
        "huge.mid": whole + bytes(8_000_000),
    }
    midi(tmp_path / "new" / "drums.mid", drums=tune(0))
    midi(tmp_path / "new" / "endless.mid", tune(0) + np.array([7 * 3600, 7 * 3600, 0]))
    midi(tmp_path / "new" / "chord.mid", np.array([[0, 9, 60], [0, 9, 64]]))
    for name, content in broken.items():
        (tmp_path / "new" / name).write_bytes(content)
    midi(tmp_path / "new" / "sound.mid", tune(9))
    assert happened(library.index(tmp_path / "new")) == {"tracks": 10, "added": 2, "skipped": 6, "melodies": 1}
    for words in (
        *(f"{name}: unreadable: damaged, or not a standard MIDI" for name in ("text.mid", "empty.kar")),
        *("cut.mid: ", "huge.mid: larger than 8 MB", "drums.mid: it has no notes", "endless.mid: longer than 6 hours"),
        f"No tune was found in {tmp_path}/new/chord.mid",
    ):
        assert words in caplog.text


def test_a_note_that_never_ends_is_cut_short(tmp_path):
    found = notes.read_track(midi(tmp_path / "a.mid", np.array([[1, 9000, 60]])))
    assert found["offset"].tolist() == [1 + notes.HELD]


def test_what_cannot_be_answered_is_said(made, library, tmp_path, caplog):
    hum, errors = wav(tmp_path / "hum.wav", sung(tune(1), 0, 8)), []
    (tmp_path / "bad.wav").write_text("no audio")
    queries = [tmp_path / "bad.wav", made / "music" / "1.mid", wav(tmp_path / "silence.wav", np.zeros(RATE * 3))]
    [row] = library.query(queries, hum=True, on_error=errors.append)
    assert (row["rank"], row["match"], row["part"]) == (None, False, None) and "No tune is heard in" in caplog.text
    assert "unreadable" in str(errors[0]) and str(errors[1]).endswith("a MIDI file, and this needs a recording")
    (tmp_path / "midi.wav").write_bytes((made / "music" / "1.mid").read_bytes())
    with pytest.raises(csi.CsiError, match=r"must end in \.mid"):
        library.query(tmp_path / "midi.wav")

    library.query([made / "music" / "song.wav", made / "music" / "1.mid"])
    assert "--hum" not in caplog.text
    library.query(hum)
    assert "add --hum" in caplog.text
    library.index(write(tmp_path / "band.wav", song(0, 20) + song(1, 20, semitones=3)), solo=True)
    assert "band.wav is named as a solo, but" in caplog.text

    library.remove([row["path"] for row in library if named(row) != "song.wav"])
    with pytest.raises(CsiError, match="holds no melody to search"):
        library.query(hum, hum=True)


def test_the_page_plays_and_draws_both_and_its_decisions_count(library, tmp_path):
    hum, html = wav(tmp_path / "hum.wav", sung(tune(22), 6, 7, -9, lead=1)), tmp_path / "page.html"
    rows = library.query(hum, 3, hum=True, html=html)
    page = read(html)
    assert f"part 3, {SCRIPT}" in page.cards[0]["text"] and "img" not in page.tags
    assert html.read_text().count('class="note"') > 30

    route = np.array(page.cards[0]["route"])
    a, b = (contour_of(soxr.resample(*soundfile.read(io.BytesIO(each)), RATE)).pitch for each in page.cards[0]["clips"])
    middles = (100 * (route[1:-2] + route[2:-1]) / 2).astype(int)
    assert len(middles) > 10 and np.nanmedian(np.abs(a[middles[:, 0]] - b[middles[:, 1]])) < 0.2

    library.decide(saved(page, tmp_path / "saved.csv", ["different", "", "same"]))
    [row] = library.query(hum, 1, hum=True)
    assert (row["path"], row["match"], row["decided"]) == (rows[2]["path"], True, "same")


def test_the_commands(made, tmp_path):
    project = Project(tmp_path)
    wav(tmp_path / "tape.wav", sung(tune(8)))
    wav(tmp_path / "hum.wav", sung(tune(8), 11, 6, -4))
    killed_before(
        "INSERT INTO descriptors VALUES (1, 'melody'", 1, "index", tmp_path / "library", "--solo", tmp_path / "tape.wav"
    )
    assert "holds no melody" in project.csi("query", "library", "hum.wav", "--hum", fails=True)
    assert json.loads(project.csi("index", "library", "--json"))["melodies"] == 1
    [row] = without_torch("query", tmp_path / "library", tmp_path / "hum.wav", "--hum")
    assert (named(row), row["match"], row["semitones"]) == ("tape.wav", True, 4)


@pytest.mark.parametrize("damage", ["substr(bytes, 13)", "NULL"])
def test_damaged_melodies_are_noticed(library, tmp_path, damage):
    with closing(sqlite3.connect(tmp_path / "library" / "library.sqlite")) as database, database:
        database.execute(f"UPDATE descriptors SET bytes = {damage} WHERE channel = 'melody'")
    with pytest.raises(Damaged):
        library.query(wav(tmp_path / "hum.wav", sung(tune(1), 2, 6)), hum=True)


def test_a_recording_and_its_score_find_each_other(tmp_path, monkeypatch, starter):
    def parts(seed):
        chords = tune(seed + 50, 12) * [5, 5, 1]
        return tune(seed), chords - np.array([0, 0, 12]), chords - np.array([0, 0, 5])

    scores = [midi(tmp_path / "scores" / f"{seed}.mid", *parts(seed)) for seed in range(4)]
    played = [sum(sung(rows, 0, 21, 3, 1.1, harmonics=3) for rows in parts(seed)) / 2 for seed in range(4)]
    recordings = [wav(tmp_path / "played" / f"{seed}.wav", samples) for seed, samples in enumerate(played)]
    for folder, queries, shift in ("scores", recordings, -3), ("played", scores, 3):
        (library := csi.Library(tmp_path / f"{folder}-library")).index(tmp_path / folder)
        rows = library.query(queries[0].parent, 1, html=tmp_path / "page.html")
        assert [(named(row)[0], row["relation"], row["semitones"]) for row in rows] == [
            (str(seed), "version", shift) for seed in range(4)
        ]
        assert all(clip for card in read(tmp_path / "page.html").cards for clip in card["clips"])
    result = csi.compare(scores[1], recordings[1], starter)
    assert result["match"] and result["tempo_ratio"] == pytest.approx(1.1, abs=0.04)
    assert csi.compare(scores[1], recordings[2], starter)["score"] < result["score"]

    monkeypatch.setattr(Neighbourhood, "usual", np.inf)  # sine tones have a surplus, which would hide the handicap
    pairs = (scores[1], recordings[1]), (recordings[1], scores[1]), (recordings[0], recordings[1])
    held_back = [csi.compare(*pair, starter)["score"] for pair in pairs]
    monkeypatch.setattr(frames, "HANDICAP", 0)
    assert [csi.compare(*pair, starter)["score"] > then for pair, then in zip(pairs, held_back, strict=True)] == [
        True,
        True,
        False,
    ]


@pytest.mark.slow
def test_real_hums_find_their_tunes(real_data, tmp_path):
    (library := csi.Library(tmp_path / "library")).index(real_data / "hums" / "tunes")
    queries = sorted((real_data / "hums" / "queries").glob("*/*.wav"))[::7]
    rows = library.query(queries, 1, hum=True)
    right = [named(row) == f"{query.stem}.mid" for row, query in zip(rows, queries, strict=True) if row["rank"]]
    assert sum(right) > 0.85 * len(queries)
